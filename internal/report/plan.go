package report

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/damperhq/damper/reconcile"
	"github.com/damperhq/damper/reconcile/plan"
	"github.com/fatih/color"
)

// look is how an action shows.
type look struct {
	sign       string
	style      color.Attribute
	todo, done string
}

var looks = map[plan.Action]look{
	plan.Create:  {"+", green, "to create", "created"},
	plan.Update:  {"~", yellow, "to update", "updated"},
	plan.Replace: {"±", purple, "to replace", "replaced"},
	plan.Delete:  {"-", red, "to delete", "deleted"},
	plan.Retain:  {"○", cyan, "to let go of", "let go of"},
	plan.Wait:    {"…", cyan, "under way", "finished"},
	plan.Defer:   {"?", cyan, "to be planned later", "expanded"},
}

var actionOrder = []plan.Action{plan.Create, plan.Update, plan.Replace, plan.Delete, plan.Retain, plan.Wait, plan.Defer}

var memberIndex = regexp.MustCompile(`\[\d+\]`)

const (
	// smallestFold is the number of group members from which equal changes share a row.
	smallestFold = 3
	// widestAddress keeps one long address from pushing all other rows aside.
	widestAddress = 48
)

// row is one change, or the same change to several members of a group.
type row struct {
	changes []*plan.Change
	details []detail
}

// Plans writes the changes of each stack that could be planned, and then their sum.
func (p *Printer) Plans(results []*reconcile.Result) {
	var all []*plan.Change
	for _, result := range results {
		if result.Plan == nil || len(result.Plan.Visible()) == 0 {
			continue
		}
		all = append(all, result.Plan.Visible()...)
		p.Plan(result.Stack, result.Plan)
		p.line()
	}
	switch {
	case len(all) > 0:
		p.sum(all)
	case !slices.ContainsFunc(results, func(r *reconcile.Result) bool { return r.Plan == nil }):
		p.line(p.paint(green, "No changes."), " The cloud matches the templates.")
	}
}

// Plan writes the changes of one stack.
func (p *Printer) Plan(stack string, changes *plan.Plan) {
	p.changes("stack "+stack, changes, changes.Visible())
}

func (p *Printer) changes(heading string, names plan.Labeler, changes []*plan.Change) {
	p.Heading(heading)
	rows := p.fold(names, changes)
	addressWidth, typeWidth := widths(rows)
	for _, r := range rows {
		c, shown := r.changes[0], looks[r.changes[0].Action]
		p.line("  ", p.paint(shown.style, shown.sign+" "+pad(r.address(), addressWidth)), "  ", p.paint(faint, pad(c.Type, typeWidth)), p.remarks(names, r))
		for _, d := range r.details {
			p.line("      ", p.paint(d.style, d.text), p.paint(red, d.remark))
		}
	}
}

func widths(rows []row) (address, kind int) {
	for _, r := range rows {
		address, kind = max(address, min(len(r.address()), widestAddress)), max(kind, len(r.changes[0].Type))
	}
	return address, kind
}

func (p *Printer) fold(names plan.Labeler, visible []*plan.Change) []row {
	keys, details := make([]string, len(visible)), make([][]detail, len(visible))
	members := map[string][]*plan.Change{}
	for i, c := range visible {
		details[i] = p.details(names, c)
		keys[i] = fmt.Sprint(memberIndex.ReplaceAllString(string(c.Address), "[]"), c.Action, c.Type, c.Drift, c.Destructive, c.Reason, details[i])
		members[keys[i]] = append(members[keys[i]], c)
	}
	var rows []row
	for i, c := range visible {
		switch alike := members[keys[i]]; {
		case len(alike) < smallestFold || p.Verbose:
			rows = append(rows, row{[]*plan.Change{c}, details[i]})
		case alike[0] == c:
			rows = append(rows, row{alike, details[i]})
		}
	}
	return rows
}

// address names the members of a folded row: "nodes[0-4,7]/port".
func (r row) address() string {
	first, position := string(r.changes[0].Address), -1
	return memberIndex.ReplaceAllStringFunc(first, func(string) string {
		position++
		var indices []int
		for _, c := range r.changes {
			var index int
			_, _ = fmt.Sscanf(memberIndex.FindAllString(string(c.Address), -1)[position], "[%d]", &index) // the pattern holds digits
			indices = append(indices, index)
		}
		return "[" + ranges(slices.Compact(slices.Sorted(slices.Values(indices)))) + "]"
	})
}

func ranges(sorted []int) string {
	var spans []string
	for start, end := 0, 0; start < len(sorted); start = end + 1 {
		end = start
		for end+1 < len(sorted) && sorted[end+1] == sorted[end]+1 {
			end++
		}
		span := fmt.Sprint(sorted[start])
		if end > start {
			span += fmt.Sprint("-", sorted[end])
		}
		spans = append(spans, span)
	}
	return strings.Join(spans, ",")
}

func (p *Printer) remarks(names plan.Labeler, r row) string {
	c := r.changes[0]
	var remarks []string
	add := func(when bool, style color.Attribute, text string) {
		if when && text != "" {
			remarks = append(remarks, "  "+p.paint(style, text))
		}
	}
	add(len(r.changes) > 1, bold, fmt.Sprint("×", len(r.changes)))
	add(c.Drift, yellow, "drift")
	add(c.Destructive && c.Action != plan.Create, red, "destroys data")
	add(c.Destructive && c.Action == plan.Create, red, "data is lost")
	add(true, plain, c.Reason)
	add(c.Action == plan.Defer, plain, "its shape is known after apply")
	add(c.Action == plan.Create && !p.Verbose, plain, outline(names, r.changes))
	return strings.Join(remarks, "")
}

func (p *Printer) tally(changes []*plan.Change, word func(look) string) string {
	var parts []string
	for _, action := range actionOrder {
		if n := len(slices.DeleteFunc(slices.Clone(changes), func(c *plan.Change) bool { return c.Action != action })); n > 0 {
			parts = append(parts, p.paint(looks[action].style, fmt.Sprintf("%d %s", n, word(looks[action]))))
		}
	}
	return strings.Join(parts, ", ")
}

// todo counts the changes that are yet to be made.
func (p *Printer) todo(changes []*plan.Change) string {
	return p.tally(changes, func(l look) string { return l.todo })
}

// sum writes the line that ends a plan.
func (p *Printer) sum(changes []*plan.Change) {
	p.line(p.paint(bold, "Plan: "), p.todo(changes), ".", p.warning(changes))
}

func (p *Printer) warning(changes []*plan.Change) string {
	n := len(destructive(changes))
	if n == 0 {
		return ""
	}
	return p.paint(red, fmt.Sprintf(" Destructive: %d.", n))
}

// Outcome sums up an apply.
func (p *Printer) Outcome(results []*reconcile.Result) {
	var made, pending []*plan.Change
	for _, result := range results {
		made, pending = append(made, result.Made...), append(pending, result.Pending...)
	}
	summary := "nothing changed"
	if len(made) > 0 {
		summary = p.tally(made, func(l look) string { return l.done })
	}
	if len(pending) > 0 {
		p.line(p.paint(bold, "Stopped: "), summary, "; still ", p.todo(pending), ".")
	} else {
		p.line(p.paint(bold, "Done: "), summary, ".")
	}
}
