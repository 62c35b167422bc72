package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/damperhq/damper/policy"
	"github.com/damperhq/damper/reconcile"
	"github.com/damperhq/damper/reconcile/plan"
)

// digest is a review, sorted into what every format tells.
type digest struct {
	*reconcile.Review
	fresh, old []reconcile.Finding
	changes    []*plan.Change
	changed    []*reconcile.StackReview
	refused    []*reconcile.StackReview
	unplanned  int
}

func digestOf(review *reconcile.Review) *digest {
	d := &digest{Review: review}
	for _, finding := range review.Findings {
		if finding.Old {
			d.old = append(d.old, finding)
		} else {
			d.fresh = append(d.fresh, finding)
		}
	}
	for _, stack := range review.Stacks {
		if d.changes = append(d.changes, stack.Changes...); len(stack.Changes) > 0 || stack.Plan != nil && (stack.Added || stack.Removed) {
			d.changed = append(d.changed, stack)
		}
		if stack.Refusal != "" {
			d.refused = append(d.refused, stack)
		}
		if stack.Plan == nil {
			d.unplanned++
		}
	}
	return d
}

// Summary sums a review up in at most 140 bytes, none of which come from users.
func Summary(review *reconcile.Review) string {
	const longest = 140 // GitHub's limit for a status
	d := digestOf(review)
	summary := d.verdict()
	for _, part := range []string{d.destruction(), d.effects()} {
		if part != "" && len(summary+"; "+part) <= longest {
			summary += "; " + part
		}
	}
	return summary
}

// verdict is the first thing that a reviewer should know.
func (d *digest) verdict() string {
	adjective := ""
	if d.Compared {
		adjective = "new "
	}
	tally := map[string]int{}
	for _, finding := range d.fresh {
		tally[verdictOf(finding.Finding)]++
	}
	var parts []string
	for _, each := range [][2]string{{"error", "error"}, {"deny", "denial"}, {"warn", "warning"}} {
		if n := tally[each[0]]; n > 0 {
			parts = append(parts, count(n, adjective+each[1]))
		}
	}
	verdict := cmp.Or(strings.Join(parts, ", "), "Nothing "+adjective+"to object to")
	if len(d.refused) > 0 {
		refusal := count(len(d.refused), "stack") + " would be refused"
		if d.Failed() {
			return verdict + "; " + refusal
		}
		return refusal + "; " + strings.ToLower(verdict)
	}
	return verdict
}

// verdictOf is the severity, with a word of its own for a fault.
func verdictOf(finding policy.Finding) string {
	if reconcile.IsFault(finding) && finding.Severity == policy.Deny {
		return "error"
	}
	return string(finding.Severity)
}

// effects counts the changes. It is empty for a plain check, which plans none.
func (d *digest) effects() string {
	switch {
	case !d.Compared && !d.Live:
		return ""
	case len(d.changes) > 0:
		return (&Printer{}).todo(d.changes)
	case d.unplanned > 0:
		return count(d.unplanned, d.noun()) + " could not be planned"
	}
	return "no changes to resources"
}

func (d *digest) destruction() string {
	switch n := len(destructive(d.changes)); n {
	case 0:
		return ""
	case 1:
		return "1 change destroys data"
	default:
		return fmt.Sprint(n, " changes destroy data")
	}
}

func destructive(changes []*plan.Change) []*plan.Change {
	return slices.DeleteFunc(slices.Clone(changes), func(c *plan.Change) bool { return !c.Destructive })
}

func (d *digest) noun() string {
	if d.Loose {
		return "template"
	}
	return "stack"
}

// scope says what was compared with what.
func (d *digest) scope() string {
	head := "the working folder"
	if d.Head != "" {
		head = revision(d.Head)
	}
	switch {
	case d.Compared && d.Live:
		return fmt.Sprintf("Planned %s and its base %s against the cloud.", head, revision(d.Base))
	case d.Compared:
		return fmt.Sprintf("Compared %s with its base %s, offline.", head, revision(d.Base))
	case d.Live:
		return fmt.Sprintf("Planned %s against the cloud.", count(len(d.Stacks), d.noun()))
	}
	return fmt.Sprintf("Checked %s, offline.", count(len(d.Stacks), d.noun()))
}

func fate(stack *reconcile.StackReview) string {
	switch {
	case stack.Added:
		return " (new)"
	case stack.Removed:
		return " (removed)"
	}
	return ""
}

// asides are the changes of a live plan that the revision under review does not cause.
var asides = []struct {
	title string
	of    func(*reconcile.StackReview) []*plan.Change
}{
	{"Not from this change: drift, or pending in the base", func(s *reconcile.StackReview) []*plan.Change { return s.Others }},
	{"Planned for the base, and not with this change", func(s *reconcile.StackReview) []*plan.Change { return s.Spared }},
}

const termsNote = "The base's rules and waivers judge this change; its own count once it is merged."

// termLines returns a title for a change to rules, waivers or settings, and the lines under it.
func termLines(term reconcile.Term) (string, []detail) {
	switch {
	case term.Kind == reconcile.SettingTerm:
		title := fmt.Sprintf("stack %s: %s: %s → %s", term.Subject, term.Key, cmp.Or(term.Old, "(unset)"), cmp.Or(term.New, "(unset)"))
		if term.Key == "destructive" && term.New == "allow" {
			title += "  (data is destroyed without approval)"
		}
		return title, nil
	case term.Kind == reconcile.RuleTerm:
		return "rules in " + term.Subject, textDiff(term.Old, term.New)
	case term.New == "":
		return "waiver removed from " + term.Subject, []detail{{style: red, text: "  - " + term.Old}}
	}
	return "waiver added to " + term.Subject, []detail{{style: green, text: "  + " + term.New}}
}

// Comparison writes, as text, a review that has a base.
func (p *Printer) Comparison(review *reconcile.Review) {
	d := digestOf(review)
	for _, stack := range d.changed {
		p.changes(d.noun()+" "+stack.Name+fate(stack), stack, stack.Changes)
		if stack.Approval != "" {
			p.line("  ", p.paint(yellow, "It would wait for approval: "+stack.Approval+"."))
		}
		if stack.Caveat != "" {
			p.line("  ", p.paint(faint, "Note: "+stack.Caveat+"."))
		}
		p.line()
	}
	for _, aside := range asides {
		for _, stack := range d.Stacks {
			if changes := aside.of(stack); len(changes) > 0 {
				p.changes("stack "+stack.Name+". "+aside.title, stack, changes)
				p.line()
			}
		}
	}
	if len(d.Terms) > 0 {
		p.Heading("Rules, waivers and settings")
		for _, term := range d.Terms {
			title, details := termLines(term)
			p.line("  ", p.paint(yellow, title))
			for _, each := range details {
				p.line("  ", p.paint(each.style, each.text))
			}
		}
		p.line("  ", p.paint(faint, termsNote))
		p.line()
	}
	p.section("New findings", d.fresh)
	if p.Verbose {
		p.section("Findings that the base has too", d.old)
		p.section("Fixed", d.Fixed)
	}
	for _, stack := range d.refused {
		p.line(p.paint(red, "Stack "+stack.Name+" would be refused: "), p.paint(plain, stack.Refusal), ".")
	}
	p.line(p.paint(faint, d.scope()))
	p.line(p.paint(bold, "Changes: "), d.effects(), ".", p.warning(d.changes))
	hint := ""
	if len(d.old) > 0 && !p.Verbose {
		hint = " See --verbose for those of the base."
	}
	p.line(p.paint(bold, "New findings: "), cmp.Or(p.severities(d.fresh), p.paint(green, "none")), fmt.Sprintf(". Fixed: %d. In the base too: %d.", len(d.Fixed), len(d.old)), hint)
}

func (p *Printer) section(title string, findings []reconcile.Finding) {
	if len(findings) > 0 {
		p.Heading(title)
		p.Excerpts(findings)
		p.line()
	}
}
