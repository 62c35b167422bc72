package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/damperhq/damper/internal/api"
	"github.com/fatih/color"
)

// longestShown is the length of a value in the history, without Verbose.
const longestShown = 80

var eventStyles = map[api.EventKind]color.Attribute{
	api.Applying: cyan, api.Applied: green, api.Repaired: green, api.Recovered: green, api.Denied: red, api.Invalid: red, api.Failed: red,
	api.Drift: yellow, api.AwaitsApproval: yellow, api.Blocked: yellow, api.Suspended: yellow,
}

// History writes events, which are given newest first, in the order in which they happened.
func (p *Printer) History(events []api.Event) {
	width := len("(all)")
	for _, event := range events {
		width = max(width, len(event.Stack))
	}
	for _, event := range slices.Backward(events) {
		p.line(p.paint(faint, fmt.Sprintf("%-6d%s  ", event.ID, event.At.Local().Format(time.DateTime))), p.paint(bold, pad(cmp.Or(event.Stack, "(all)"), width+2)),
			p.paint(eventStyles[event.Kind], pad(string(event.Kind), 19)), p.paint(plain, event.Message))
		for _, line := range p.eventDetails(event) {
			p.line("      ", p.paint(faint, line))
		}
	}
	if len(events) == 0 {
		p.Say("The history has nothing.")
	}
}

func (p *Printer) eventDetails(event api.Event) (lines []string) {
	if event.Actor != "" && !strings.Contains(event.Message, event.Actor) {
		lines = append(lines, "by "+event.Actor)
	}
	if commit := event.Commit; commit.Author != "" {
		lines = append(lines, fmt.Sprintf("commit %s by %s: %s", revision(commit.ID), commit.Author, commit.Subject))
	}
	if len(event.Problems) > 1 {
		lines = append(lines, event.Problems[1:]...)
	}
	for _, change := range event.Changes {
		if p.Verbose || event.Kind == api.Drift {
			lines = append(lines, p.changeDetails(change, event.Kind == api.Drift)...)
		}
	}
	if len(lines) > mostListed && !p.Verbose {
		return append(lines[:mostListed], "and more; see --verbose")
	}
	if event.Omitted > 0 {
		lines = append(lines, fmt.Sprintf("and %d more, which the history has not kept", event.Omitted))
	}
	return lines
}

func (p *Printer) changeDetails(change api.Change, drift bool) (lines []string) {
	if drift && change.Action == "create" {
		return []string{change.Address + ": found gone"}
	}
	if !drift {
		lines = append(lines, change.Action+" "+change.Address)
	}
	for _, field := range change.Fields {
		old, now := string(field.Old), string(field.New)
		if !p.Verbose {
			old, now = api.Shorten(old, longestShown), api.Shorten(now, longestShown)
		}
		switch {
		case drift:
			lines = append(lines, fmt.Sprintf("%s.%s: found %s, wanted %s", change.Address, field.Name, old, now))
		case change.Action == "create":
			lines = append(lines, fmt.Sprintf("  %s: %s", field.Name, now))
		default:
			lines = append(lines, fmt.Sprintf("  %s: %s → %s", field.Name, old, now))
		}
	}
	return lines
}
