package report

import (
	"cmp"
	"slices"
	"strings"

	"github.com/damperhq/damper/internal/api"
	"github.com/damperhq/damper/internal/state"
	"github.com/damperhq/damper/policy"
	"github.com/damperhq/damper/providers"
	"github.com/damperhq/damper/reconcile"
)

type adoptedJSON struct {
	Name      string                  `json:"name"`
	Condition state.Condition         `json:"condition,omitempty"`
	Objects   []reconcile.Acquisition `json:"objects"`
	Strays    []providers.Sighting    `json:"strays"`
	Changes   []api.Change            `json:"changes"`
}

// AdoptionsJSON writes what stacks take over, and the plans that follow.
func (p *Printer) AdoptionsJSON(all []*reconcile.Adopted, findings []policy.Finding, done bool) error {
	stacks := []adoptedJSON{}
	for _, adopted := range all {
		stacks = append(stacks, adoptedJSON{
			Name: adopted.Stack, Condition: adopted.Condition, Changes: reconcile.Describe(adopted.Pending),
			Objects: append([]reconcile.Acquisition{}, adopted.Objects...), Strays: append([]providers.Sighting{}, adopted.Strays...),
		})
	}
	return p.JSON(object{"done": done, "stacks": stacks, "findings": findings})
}

// Adoption writes what a stack takes over, what is lost or left, and what the next plan would do.
func (p *Printer) Adoption(adopted *reconcile.Adopted) {
	p.Heading("stack " + adopted.Stack + " takes over " + count(len(adopted.Objects), "object"))
	var rows [][]string
	lost := map[string][]string{}
	var reasons []string
	for _, o := range adopted.Objects {
		rows = append(rows, []string{string(o.Address), o.Type, o.ID})
		if o.Lost != "" {
			if lost[o.Lost] = append(lost[o.Lost], string(o.Address)); len(lost[o.Lost]) == 1 {
				reasons = append(reasons, o.Lost)
			}
		}
	}
	for i, row := range aligned(rows) {
		o := adopted.Objects[i]
		if o.Inferred {
			row += "  (has no mark; known by its name or ends)"
		}
		p.line("  ", p.paint(plain, row))
		for _, caveat := range slices.Concat(o.Kept, o.Caveats) {
			p.line("    ", p.paint(yellow, caveat))
		}
		if len(o.Unverified) > 0 && (p.Verbose || len(rows) == 1) {
			p.line("    ", p.paint(faint, "taken as the template says, since it cannot be read: "+strings.Join(o.Unverified, ", ")))
		}
	}
	if len(reasons) > 0 {
		p.line()
		p.Heading("Not got back")
	}
	for _, reason := range reasons {
		p.line("  ", p.paint(yellow, strings.Join(lost[reason], ", ")))
		p.line("    ", p.paint(plain, reason))
	}
	if len(adopted.Strays) > 0 {
		p.line()
		p.Heading("Left alone: these carry the stack's mark, and match no resource")
		p.sightings(adopted.Strays, nil)
	}
	p.line()
	if len(adopted.Pending) == 0 {
		p.line(p.paint(green, "The next plan is empty."))
		return
	}
	p.changes("The next plan", adopted.Plan, adopted.Pending)
	p.line()
	p.sum(adopted.Pending)
}

// Orphans writes what no stack owns, with what carries a mark apart from the rest.
func (p *Printer) Orphans(orphans []reconcile.Orphan) {
	if len(orphans) == 0 {
		p.line(p.paint(green, "Every object belongs to a stack."))
	}
	var headings []string
	groups := map[string][]reconcile.Orphan{}
	for _, o := range orphans {
		heading := cmp.Or(o.Host, o.Place) + ": not made by Damper"
		if o.Mark != "" {
			heading = cmp.Or(o.Host, o.Place) + ": marked by Damper, but not in this state"
		}
		if groups[heading] = append(groups[heading], o); len(groups[heading]) == 1 {
			headings = append(headings, heading)
		}
	}
	slices.Sort(headings)
	for i, heading := range headings {
		if i > 0 {
			p.line()
		}
		p.Heading(heading)
		var sightings []providers.Sighting
		var remarks []string
		for _, o := range groups[heading] {
			sightings, remarks = append(sightings, o.Sighting), append(remarks, remarkOn(o))
		}
		p.sightings(sightings, remarks)
	}
}

func remarkOn(o reconcile.Orphan) string {
	switch {
	case o.Mark != "":
		return "stack " + strings.TrimSpace(o.Stack+" "+cmp.Or(o.StackID, "of unknown ID"))
	case o.PartOf != "":
		return "in use by " + o.PartOf
	}
	return ""
}

func (p *Printer) sightings(sightings []providers.Sighting, remarks []string) {
	var rows [][]string
	for i, seen := range sightings {
		if rows = append(rows, []string{seen.Type, cmp.Or(seen.Name, "-"), seen.ID}); remarks != nil {
			rows[i] = append(rows[i], remarks[i])
		}
	}
	for _, row := range aligned(rows) {
		p.line("  ", p.paint(plain, row))
	}
}

// aligned joins the cells of each row, in columns.
func aligned(rows [][]string) []string {
	widths := map[int]int{}
	for _, row := range rows {
		for i, cell := range row {
			widths[i] = max(widths[i], len(Printable(cell)))
		}
	}
	lines := make([]string, len(rows))
	for n, row := range rows {
		for i, cell := range row {
			lines[n] += pad(Printable(cell), widths[i]+2)
		}
		lines[n] = strings.TrimRight(lines[n], " ")
	}
	return lines
}
