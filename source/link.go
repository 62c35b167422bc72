package source

import (
	"maps"
	"slices"
	"strings"

	"github.com/damperhq/damper/internal/diag"
)

// draft is a stack whose faults are still being gathered.
type draft struct {
	Stack
	reader
	needs []need
}

// need is one mention of another stack.
type need struct {
	stack string
	pos   diag.Pos
}

// link checks what spans stacks, and returns them by name with each name once.
func link(drafts []*draft) []*draft {
	byName := map[string]*draft{}
	for _, d := range drafts {
		if first, taken := byName[d.Name]; taken {
			first.faults.Addf(d.Pos, "stack %q is already declared at %s", d.Name, first.Pos)
			first.faults = append(first.faults, d.faults...)
			continue
		}
		byName[d.Name] = d
	}

	names := slices.Sorted(maps.Keys(byName))
	linked := make([]*draft, len(names))
	cycles := cycleFinder{stacks: byName, depth: map[*draft]int{}}
	for i, name := range names {
		d := byName[name]
		for _, n := range d.needs {
			if byName[n.stack] == nil {
				d.faults.Addf(n.pos, "there is no stack %q%s", n.stack, diag.Suggest(n.stack, names))
			}
			d.DependsOn = append(d.DependsOn, n.stack)
		}
		slices.Sort(d.DependsOn)
		d.DependsOn = slices.Compact(d.DependsOn)
		cycles.visit(d)
		linked[i] = d
	}
	return linked
}

// cycleFinder faults the stacks on cycles. Every cycle gets at least one, which holds up the rest.
type cycleFinder struct {
	stacks map[string]*draft
	trail  []*draft
	depth  map[*draft]int // a stack's place on the trail, or finished
	broken int            // cycles that start above this place on the trail have a fault already
}

const finished = -1

func (c *cycleFinder) visit(d *draft) {
	if _, seen := c.depth[d]; seen {
		return
	}
	c.depth[d], c.trail = len(c.trail), append(c.trail, d)
	for _, n := range d.needs {
		next := c.stacks[n.stack]
		switch depth, seen := c.depth[next]; {
		case next == nil:
		case !seen:
			c.visit(next)
		case depth >= c.broken:
			c.report(c.trail[depth:], n.pos)
			c.broken = len(c.trail)
		}
	}
	c.depth[d], c.trail = finished, c.trail[:len(c.trail)-1]
	c.broken = min(c.broken, len(c.trail))
}

func (c *cycleFinder) report(cycle []*draft, pos diag.Pos) {
	names := make([]string, len(cycle))
	for i, d := range cycle {
		names[i] = d.Name
	}
	fault := diag.Errorf(pos, "stacks depend on each other in a cycle: %s -> %s", strings.Join(names, " -> "), names[0])
	for _, d := range cycle {
		d.faults = append(d.faults, fault)
	}
}
