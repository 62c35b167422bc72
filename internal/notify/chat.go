package notify

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/damperhq/damper/internal/api"
	"github.com/damperhq/damper/internal/report"
)

// A chat would split a longer message, and with it the block that keeps users' text inert.
const mostLines, longestLine = 10, 300

var headlines = map[api.EventKind]string{
	api.Applying: "is being applied", api.Applied: "is applied", api.Drift: "has drifted", api.Repaired: "is repaired",
	api.AwaitsApproval: "waits for approval", api.Approved: "is approved", api.Denied: "is denied by policy",
	api.Invalid: "is invalid", api.Blocked: "is blocked", api.Failed: "has failed", api.Recovered: "is in sync again",
	api.Suspended: "is suspended", api.Resumed: "is resumed", api.SyncRequested: "is asked to sync", api.Removed: "is removed",
}

// inert disarms what works even within code: Slack's <links>, the end of the code, and mentions in some chats.
var inert = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;", "`", "'", "@", "@\u2060")

// chatMessage keeps to what Slack and the chats that copy its webhooks share. All of users' text stands in code.
func chatMessage(event api.Event) map[string]any {
	var lines []string
	for _, line := range details(event) {
		lines = append(lines, quote(line))
	}
	if len(lines) > mostLines || event.Omitted > 0 {
		kept := min(len(lines), mostLines)
		lines = append(lines[:kept], fmt.Sprintf("and %d more", len(lines)-kept+event.Omitted))
	}
	headline := fmt.Sprintf("Stack `%s` %s", quote(event.Stack), cmp.Or(headlines[event.Kind], "has news"))
	if event.Stack == "" {
		headline = "From Damper"
	}
	return map[string]any{"text": headline + "\n```\n" + strings.Join(lines, "\n") + "\n```", "unfurl_links": false, "unfurl_media": false}
}

func details(event api.Event) []string {
	lines := []string{event.Message}
	if event.Actor != "" {
		lines = append(lines, "by "+event.Actor)
	}
	if commit := event.Commit; commit.ID != "" {
		line := strings.TrimSpace(fmt.Sprintf("commit %.8s %s", commit.ID, commit.Subject))
		if commit.Author != "" {
			line += " (" + commit.Author + ")"
		}
		lines = append(lines, line)
	}
	for _, problem := range event.Problems {
		if problem != event.Message {
			lines = append(lines, problem)
		}
	}
	for _, change := range event.Changes {
		lines = append(lines, describe(change))
	}
	return lines
}

// describe names a change's fields, and leaves their values to those who may see the plan.
func describe(change api.Change) string {
	line := change.Action + " " + change.Address
	if change.Destructive {
		line += " (destroys data)"
	}
	if change.Action != "update" && change.Action != "replace" {
		return line
	}
	separator := ": "
	for _, field := range change.Fields {
		line, separator = line+separator+field.Name, ", "
	}
	return line
}

func quote(text string) string {
	var out strings.Builder
	for _, r := range report.Printable(text) {
		if out.Len() >= longestLine {
			return out.String() + "…"
		}
		out.WriteString(inert.Replace(string(r)))
	}
	return out.String()
}
