package report

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/damperhq/damper/internal/state"
	"github.com/damperhq/damper/internal/value"
	"github.com/fatih/color"
)

// mostListed is the number of lines of one sort shown for a stack, without Verbose.
const mostListed = 10

var conditionStyles = map[state.Condition]color.Attribute{
	state.InSync: green, state.Applying: cyan, state.OutOfSync: yellow, state.AwaitsApproval: yellow, state.Blocked: yellow, state.Suspended: yellow,
	state.Denied: red, state.InvalidTemplate: red, state.Failed: red,
}

// Statuses writes a table of stacks, and then what there is to say about each.
func (p *Printer) Statuses(statuses []*state.Board, now time.Time) {
	width := len("STACK")
	for _, status := range statuses {
		width = max(width, len(status.Stack))
	}
	const columns = "%-10s%-10s%-11s%-9s%s"
	p.Heading(pad("STACK", width+2) + pad("CONDITION", 19) + fmt.Sprintf(columns, "REVISION", "APPLIED", "RESOURCES", "SINCE", "LAST DRIFT"))
	for _, status := range statuses {
		drift := "-"
		if status.LastDrift != nil {
			drift = age(now, status.LastDrift.At) + " ago"
		}
		p.line(p.paint(plain, pad(status.Stack, width+2)), p.paint(conditionStyles[status.Condition], pad(string(status.Condition), 19)),
			fmt.Sprintf(columns, revision(status.Revision), revision(status.Applied), fmt.Sprint(status.Resources), age(now, status.Since), drift))
	}
	for _, status := range statuses {
		if len(status.Problems)+len(status.Violations)+len(status.Pending)+len(status.Notices) == 0 && status.LastDrift == nil && status.Suspension == nil {
			continue
		}
		p.line()
		p.Heading(status.Stack)
		if status.Suspension != nil {
			p.line("  ", p.paint(yellow, status.Suspension.String()))
		} else if status.Hold != "" {
			p.list(yellow, "held", []string{status.Hold}, false)
		}
		p.list(red, "problem", status.Problems, false)
		p.list(red, "policy", status.Violations, false)
		p.list(yellow, "pending", status.Pending, status.Request != nil) // nobody should approve what they were not shown
		p.list(yellow, "notice", status.Notices, false)
		if status.LastDrift != nil {
			p.list(faint, "last drift", status.LastDrift.Changes, false)
		}
		if status.Request != nil {
			p.Say("  To go ahead: damper approve --stack %s --plan %s", status.Stack, status.Request.Plan)
		}
	}
}

// Source writes what is wrong with the source that a daemon follows, if anything is.
func (p *Printer) Source(status *state.SourceStatus) {
	if len(status.Problems) > 0 {
		p.line()
		p.Heading("source " + status.Origin)
		p.list(red, "problem", status.Problems, false)
	}
}

func (p *Printer) list(style color.Attribute, title string, items []string, whole bool) {
	for i, item := range items {
		if i == mostListed && !whole && !p.Verbose {
			p.Say("  and %d more; see --verbose", len(items)-i)
			return
		}
		p.line("  ", p.paint(style, title+": "), p.paint(plain, item))
	}
}

func revision(id string) string { return cmp.Or(id[:min(len(id), 8)], "-") }

func age(now, then time.Time) string {
	switch d := now.Sub(then); {
	case d < time.Minute:
		return fmt.Sprintf("%ds", int(d.Seconds()))
	case d < time.Hour:
		return fmt.Sprintf("%dm", int(d.Minutes()))
	case d < 48*time.Hour:
		return fmt.Sprintf("%dh", int(d.Hours()))
	default:
		return fmt.Sprintf("%dd", int(d.Hours())/24)
	}
}

// Outputs writes a line for each output. Text of several lines goes below its name.
func (p *Printer) Outputs(outputs value.Value) {
	width := 0
	for _, name := range outputs.Keys() {
		width = max(width, len(name))
	}
	for _, output := range outputs.Entries() {
		text := output.Value.String()
		if output.Value.Kind() == value.KindString {
			text = output.Value.Text()
		}
		if !strings.Contains(text, "\n") {
			p.line(p.paint(bold, pad(output.Key, width)), " = ", p.paint(plain, text))
			continue
		}
		p.line(p.paint(bold, pad(output.Key, width)), " =")
		for line := range strings.Lines(text) {
			p.line("  ", p.paint(plain, strings.TrimSuffix(line, "\n")))
		}
	}
}
