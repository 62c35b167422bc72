package reconcile

import (
	"io/fs"
	"slices"
	"strings"

	"github.com/damperhq/damper/source"
)

// pairStacks returns, by the key of each stack of the head, the key of the stack that it was in the base.
// A declared stack is known by its name, and a loose one by its template, which may have been renamed.
func pairStacks(base, head *Checkout) map[string]string {
	pairs := map[string]string{}
	if !base.AllowUnset && !head.AllowUnset {
		for _, stack := range head.Stacks {
			if base.stack(stack.Name) != nil {
				pairs[stack.Name] = stack.Name
			}
		}
		return pairs
	}
	var fresh []*source.Stack
	left := slices.Clone(base.Stacks)
	for _, stack := range head.Stacks {
		if i := slices.IndexFunc(base.Stacks, func(s *source.Stack) bool { return s.Template == stack.Template }); i >= 0 {
			pairs[head.key(stack.Name, stack.Template)], left[i] = base.key(base.Stacks[i].Name, stack.Template), nil
		} else {
			fresh = append(fresh, stack)
		}
	}
	left = slices.DeleteFunc(left, func(s *source.Stack) bool { return s == nil })
	contents := make([]map[string]bool, len(left))
	for i, stack := range left {
		contents[i] = linesOf(base.FS, stack.Template)
	}
	for _, stack := range fresh {
		best, score, content := -1, leastLikeness, linesOf(head.FS, stack.Template)
		for i := range left {
			if share := likeness(contents[i], content); share > score {
				best, score = i, share
			}
		}
		if best >= 0 {
			pairs[head.key(stack.Name, stack.Template)], contents[best] = base.key(left[best].Name, left[best].Template), nil
		}
	}
	return pairs
}

// leastLikeness is the share of their lines above which two files count as one that was renamed, as in git.
const leastLikeness = 0.5

func linesOf(fsys fs.FS, name string) map[string]bool {
	data, _ := fs.ReadFile(fsys, name) // what cannot be read is like nothing
	lines := map[string]bool{}
	for line := range strings.Lines(string(data)) {
		lines[strings.TrimSpace(line)] = true
	}
	return lines
}

func likeness(a, b map[string]bool) float64 {
	shared := 0
	for line := range a {
		if b[line] {
			shared++
		}
	}
	return float64(shared) / float64(max(len(a), len(b), 1))
}
