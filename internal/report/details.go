package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/damperhq/damper/internal/value"
	"github.com/damperhq/damper/providers"
	"github.com/damperhq/damper/reconcile/plan"
	"github.com/fatih/color"
	"github.com/rogpeppe/go-internal/diff"
)

// Without Verbose, a plan is cut to what a person will read.
const (
	longestValue = 100
	longestDiff  = 24
)

// outlined are the fields that tell at a glance what a new object is.
var outlined = []string{"name", "flavor", "image", "size", "cidr", "floating_network", "protocol", "protocol_port"}

var costRemarks = map[providers.Cost]string{
	providers.Disrupt: "  (interrupts service)",
	providers.Rebuild: "  (rebuilds it)",
	providers.Replace: "  (forces replacement)",
}

// detail is a line under a change.
type detail struct {
	style        color.Attribute
	text, remark string
}

// outline describes new objects on one line, by the fields that they have in common.
func outline(names plan.Labeler, alike []*plan.Change) string {
	var parts []string
	for _, name := range outlined {
		v := wanted(alike[0], name)
		if v.IsNull() || !v.IsKnown() || slices.ContainsFunc(alike, func(c *plan.Change) bool { return !wanted(c, name).Equal(v) }) {
			continue
		}
		parts = append(parts, name+"="+shorten(plan.Labelled(names, v).PythonText().Text()))
	}
	return strings.Join(parts, " ")
}

func wanted(c *plan.Change, field string) value.Value {
	if i := slices.Index(c.FieldNames(), field); i >= 0 {
		return c.Fields[i].New
	}
	return value.Null
}

func (p *Printer) details(names plan.Labeler, c *plan.Change) []detail {
	var details []detail
	for _, d := range slices.Concat(c.Fields, c.Parting()) {
		if c.Action == plan.Create && !p.Verbose && !d.Field.Reviewed && d.Field.Name != "rules" { // a firewall is what reviewers read
			continue
		}
		lines := p.difference(names, d)
		if len(lines) > longestDiff && !p.Verbose {
			lines = append(lines[:longestDiff:longestDiff], detail{style: faint, text: fmt.Sprintf("  and %d more lines; see --verbose", len(lines)-longestDiff)})
		}
		if c.Action != plan.Create && c.Action != plan.Delete {
			lines[0].remark = costRemarks[d.Cost]
		}
		if d.Drift && !c.Drift {
			lines[0].text += "  (drift)"
		}
		details = append(details, lines...)
	}
	return details
}

// difference returns at least one line.
func (p *Printer) difference(names plan.Labeler, d plan.Difference) []detail {
	name := d.Field.Name
	show := func(field *providers.Field, v value.Value) string { return p.show(names, field, v) }
	shaped := func(kind value.Kind) bool {
		fits := func(v value.Value) bool { return v.IsNull() || v.Kind() == kind && !v.IsSecret() }
		return fits(d.Old) && fits(d.New)
	}
	var lines []detail
	switch {
	case name == providers.MarkField:
		return []detail{{text: "its ownership mark was removed"}}
	case d.Field.Unordered && shaped(value.KindList):
		missing, extra := d.Field.Unmatched(d.New, d.Old, d.Live)
		for _, item := range extra {
			lines = append(lines, detail{style: red, text: "  - " + show(d.Field.Item, item)})
		}
		for _, item := range missing {
			lines = append(lines, detail{style: green, text: "  + " + show(d.Field.Item, item)})
		}
	case d.Field.Describe == nil && shaped(value.KindMap):
		for _, key := range d.Old.Merge(d.New).Keys() {
			switch before, after := d.Old.Get(key), d.New.Get(key); {
			case before.Equal(after):
			case after.IsNull():
				lines = append(lines, detail{style: red, text: "  - " + key + ": " + show(nil, before)})
			case before.IsNull():
				lines = append(lines, detail{style: green, text: "  + " + key + ": " + show(nil, after)})
			default:
				lines = append(lines, detail{style: yellow, text: "  ~ " + key + ": " + show(nil, before) + " → " + show(nil, after)})
			}
		}
	case d.Field.Describe == nil && strings.Contains(d.Old.Text()+d.New.Text(), "\n"):
		lines = textDiff(d.Old.Text(), d.New.Text())
	}
	switch {
	case len(lines) > 0:
		return append([]detail{{text: name + ":"}}, lines...)
	case d.Old.IsNull():
		return []detail{{text: name + ": " + show(d.Field, d.New)}}
	case d.New.HasSecret() && d.Old.String() == d.New.String():
		return []detail{{text: name + ": a secret in it changes"}}
	}
	if show(d.Field, d.Old) == show(d.Field, d.New) && !d.New.IsKnown() {
		return []detail{{text: name + ": what it is computed from changes"}}
	}
	return []detail{{text: name + ": " + show(d.Field, d.Old) + " → " + show(d.Field, d.New)}}
}

func textDiff(before, after string) []detail {
	terminated := func(text string) []byte {
		if text == "" {
			return nil
		}
		return []byte(strings.TrimSuffix(text, "\n") + "\n")
	}
	var lines []detail
	_, hunks, _ := strings.Cut(string(diff.Diff("", terminated(before), "", terminated(after))), "\n@@")
	for _, line := range strings.Split(strings.TrimSuffix(hunks, "\n"), "\n")[1:] {
		style := map[byte]color.Attribute{'+': green, '-': red, ' ': faint, '@': faint}[line[0]]
		if line[0] == '@' {
			line = " …"
		}
		lines = append(lines, detail{style: style, text: "  " + line[:1] + " " + strings.ReplaceAll(line[1:], "\t", "    ")})
	}
	return lines
}

func (p *Printer) show(names plan.Labeler, field *providers.Field, v value.Value) string {
	var text string
	switch v = plan.Labelled(names, v); {
	case v.IsNull():
		text = "(unset)"
	case field != nil && field.Describe != nil && !v.HasSecret() && !v.IsUnknown():
		text = field.Describe(v)
	case v.IsUnknown():
		text = value.Concat(v).Text()
	default:
		text = v.String()
	}
	if p.Verbose {
		return text
	}
	return shorten(text)
}

func shorten(text string) string {
	if letters := []rune(text); len(letters) > longestValue {
		return string(letters[:longestValue]) + "…"
	}
	return text
}
