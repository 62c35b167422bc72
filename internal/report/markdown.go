package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/damperhq/damper/internal/diag"
	"github.com/damperhq/damper/policy"
	"github.com/damperhq/damper/reconcile"
	"github.com/damperhq/damper/reconcile/plan"
)

// Markdown renders a review as a comment of at most limit bytes; 0 sets no limit.
// What has to give way is the detail of changes first, and the verdict and the loss of data last.
func Markdown(review *reconcile.Review, limit int) string {
	d := digestOf(review)
	head, foot := d.headline(), "<sub>"+d.scope()+"</sub>\n"
	var sections []section
	for _, detailed := range []bool{true, false} {
		if !detailed {
			foot = "_This is shortened to fit. Run Damper with `--format text` to see all._\n\n" + foot
		}
		sections = slices.Concat(
			[]section{d.losses(), d.refusals(), d.findingsSection(), d.termsSection(detailed)},
			d.stackSections(detailed), d.asideSections(detailed), d.findingFolds(),
		)
		if whole := head + render(sections) + foot; limit <= 0 || len(whole) <= limit {
			return whole
		}
	}
	if len(head+foot) > limit {
		summary := Summary(review)
		return summary[:min(limit, len(summary))]
	}
	return head + fit(sections, limit-len(head+foot)) + foot
}

func (d *digest) headline() string {
	sign := "✅"
	switch {
	case d.Failed():
		sign = "❌"
	case len(d.refused)+len(d.Terms) > 0 || d.destruction() != "" || slices.ContainsFunc(d.fresh, objects):
		sign = "⚠️"
	}
	var facts []string
	add := func(when bool, fact string) {
		if when {
			facts = append(facts, fact)
		}
	}
	add(len(d.changes) > 0, "**"+d.effects()+"** in "+count(len(d.changed), d.noun()))
	add(len(d.changes) == 0 && d.effects() != "", sentence(d.effects()))
	add(len(d.changes) > 0 && d.unplanned > 0, count(d.unplanned, d.noun())+" could not be planned")
	add(d.destruction() != "", "**"+d.destruction()+"**")
	add(len(d.Terms) > 0, "**"+count(len(d.Terms), "change")+" to rules, waivers or settings**")
	add(len(d.Fixed) > 0, count(len(d.Fixed), "finding")+" fixed")
	add(d.Audit, "policy only audits")
	headline := "### " + sign + " Damper: " + strings.ToLower(d.verdict()) + "\n\n"
	if len(facts) > 0 {
		headline += strings.Join(facts, " · ") + "\n\n"
	}
	return headline
}

func objects(f reconcile.Finding) bool { return f.Severity == policy.Deny || f.Severity == policy.Warn }

func sentence(text string) string {
	if text == "" {
		return ""
	}
	return strings.ToUpper(text[:1]) + text[1:]
}

func (d *digest) losses() section {
	s := section{open: "#### 🔥 Destroys data\n\n", close: "\n"}
	for _, stack := range d.changed {
		for _, r := range (&Printer{}).fold(stack, destructive(stack.Changes)) {
			c := r.changes[0]
			item := fmt.Sprintf("- **%s** %s (%s) in %s", sentence(string(c.Action)), code(r.address()), code(c.Type), code(stack.Name))
			if causes := causesOf(c); len(causes) > 0 {
				item += ", for " + strings.Join(causes, ", ")
			} else if c.Reason != "" {
				item += ": " + prose(c.Reason)
			}
			switch {
			case stack.Approval != "":
				item += ". It waits for approval."
			case d.Loose:
				item += "."
			default:
				item += ". **It needs no approval.**"
			}
			s.items = append(s.items, item+"\n")
		}
	}
	return s
}

// causesOf names the fields that make a change as costly as it is.
func causesOf(c *plan.Change) (causes []string) {
	if c.Action == plan.Create || len(c.Fields) == 0 {
		return nil
	}
	worst := slices.MaxFunc(c.Fields, func(a, b plan.Difference) int { return cmp.Compare(a.Cost, b.Cost) }).Cost
	for _, d := range c.Fields {
		if d.Cost == worst {
			causes = append(causes, code(d.Field.Name))
		}
	}
	return causes
}

func (d *digest) refusals() section {
	s := section{open: "#### 🚧 Would not be applied\n\n", close: "\n"}
	for _, stack := range d.refused {
		s.items = append(s.items, "- Stack "+code(stack.Name)+": "+prose(stack.Refusal)+".\n")
	}
	return s
}

var signs = map[string]string{"error": "❌", "deny": "❌", "warn": "⚠️", "deferred": "⏳", "waived": "💤"}

func (d *digest) findingsSection() section {
	title := "Findings"
	if d.Compared {
		title = "New findings"
	}
	urgent := slices.DeleteFunc(slices.Clone(d.fresh), func(f reconcile.Finding) bool { return !objects(f) })
	return section{open: "#### " + title + "\n\n", items: d.findingItems(urgent, true), close: "\n"}
}

func (d *digest) findingFolds() []section {
	quiet := slices.DeleteFunc(slices.Clone(d.fresh), objects)
	return []section{
		folded(count(len(quiet), "finding")+" deferred until apply, or waived", d.findingItems(quiet, false)),
		folded(count(len(d.Fixed), "finding")+" fixed", d.findingItems(d.Fixed, false)),
		folded(count(len(d.old), "finding")+" that the base has too", d.findingItems(d.old, false)),
	}
}

func folded(title string, items []string) section {
	return section{open: "<details><summary>" + title + "</summary>\n\n", items: items, close: "\n</details>\n\n"}
}

// findingItems lists the gravest findings first.
func (d *digest) findingItems(findings []reconcile.Finding, excerpts bool) (items []string) {
	findings = grouped(findings)
	slices.SortStableFunc(findings, func(a, b reconcile.Finding) int {
		return cmp.Compare(slices.Index(severities, a.Severity), slices.Index(severities, b.Severity))
	})
	for _, f := range findings {
		verdict := verdictOf(f.Finding)
		item := fmt.Sprintf("- %s **%s** %s", signs[verdict], verdict, code(f.Rule))
		if f.File != "" {
			item += " at " + code(diag.Pos{File: f.File, Line: f.Line}.String())
		}
		if f.Stack != "" && !d.Loose {
			item += " in stack " + code(f.Stack)
		}
		item += "<br>"
		if f.Resource != "" {
			item += code(f.Resource) + ": "
		}
		item += prose(f.Message) + "\n"
		if excerpts && f.Excerpt != "" {
			line := fmt.Sprintf("  %d | %s\n", f.Line, Printable(f.Excerpt))
			item += "  " + fence(line) + "yaml\n" + line + "  " + fence(line) + "\n"
		}
		items = append(items, item)
	}
	return items
}

func (d *digest) termsSection(detailed bool) section {
	var items []string
	for _, term := range d.Terms {
		title, details := termLines(term)
		if !detailed && term.Kind == reconcile.RuleTerm {
			details = nil
		}
		items = append(items, diffLine('!', title)+diffLines(details))
	}
	return block("#### 📜 Rules, waivers and settings\n\n"+termsNote+"\n\n", items, "")
}

// longestOpen is the number of rows beyond which a stack's changes are folded away.
const longestOpen = 25

func (d *digest) stackSections(detailed bool) (sections []section) {
	for _, stack := range d.changed {
		open := fmt.Sprintf("#### %s %s%s\n\n", sentence(d.noun()), code(stack.Name), fate(stack))
		if stack.Approval != "" {
			open += "⏸️ It waits for `damper approve`: " + prose(stack.Approval) + ".\n\n"
		}
		if stack.Caveat != "" {
			open += "Note: " + prose(stack.Caveat) + ".\n\n"
		}
		rows, end := diffRows(stack, stack.Changes, detailed), ""
		if len(rows) == 0 {
			rows = []string{diffLine('#', "no resources")}
		}
		if len(rows) > longestOpen {
			open += "<details><summary>" + (&Printer{}).todo(stack.Changes) + "</summary>\n\n"
			end = "</details>\n\n"
		}
		sections = append(sections, block(open, rows, end))
	}
	return sections
}

func (d *digest) asideSections(detailed bool) (sections []section) {
	for _, aside := range asides {
		var rows []string
		var all []*plan.Change
		for _, stack := range d.Stacks {
			if changes := aside.of(stack); len(changes) > 0 {
				all, rows = append(all, changes...), append(append(rows, diffLine('#', "stack "+stack.Name)), diffRows(stack, changes, detailed)...)
			}
		}
		title := fmt.Sprintf("%s (%s)", aside.title, count(len(all), "change"))
		if n := len(destructive(all)); n > 0 {
			title += fmt.Sprintf(", <b>%d destructive</b>", n)
		}
		sections = append(sections, block("<details><summary>"+title+"</summary>\n\n", rows, "</details>\n\n"))
	}
	return sections
}

// diffSigns are those that forges colour in a block of diff.
var diffSigns = map[plan.Action]byte{plan.Create: '+', plan.Update: '!', plan.Replace: '!', plan.Delete: '-'}

// diffRows lists the changes of a stack, the destructive ones first.
func diffRows(stack *reconcile.StackReview, changes []*plan.Change, detailed bool) (items []string) {
	p := &Printer{}
	rows := p.fold(stack, append(destructive(changes), slices.DeleteFunc(slices.Clone(changes), func(c *plan.Change) bool { return c.Destructive })...))
	addressWidth, typeWidth := widths(rows)
	for _, r := range rows {
		c := r.changes[0]
		item := diffLine(cmp.Or(diffSigns[c.Action], '#'), pad(string(c.Action), len(plan.Replace))+" "+pad(r.address(), addressWidth)+"  "+pad(c.Type, typeWidth)+p.remarks(stack, r))
		if detailed {
			item += diffLines(r.details)
		}
		items = append(items, item)
	}
	return items
}

func diffLines(details []detail) string {
	var lines strings.Builder
	for _, d := range details {
		sign, text := byte(' '), d.text
		if d.style == green || d.style == red || d.style == yellow {
			sign, text = strings.ReplaceAll(text[2:3], "~", "!")[0], "   "+text[3:]
		}
		lines.WriteString(diffLine(sign, "    "+text+d.remark))
	}
	return lines.String()
}
