package source

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/damperhq/damper/internal/property"
)

// Whatever the dependencies, only stacks on a cycle are faulted, and the rest can be put in order.
func TestEveryCycleIsBroken(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		names := []string{"a", "b", "c", "d", "e", "f"}
		needs, text := map[string][]string{}, "stacks:\n"
		for _, name := range names {
			needs[name] = rapid.SliceOfN(rapid.SampledFrom(names), 0, 2).Draw(t, name)
			text += fmt.Sprintf("  %s: {template: t.yaml, depends_on: [%s]}\n", name, strings.Join(needs[name], ", "))
		}
		stacks, sound := load("damper.yaml", text).Stacks, map[string][]string{}
		for _, stack := range stacks {
			if stack.Err == nil {
				sound[stack.Name] = stack.DependsOn
			} else if !onCycle(needs, stack.Name) {
				t.Fatalf("%s is on no cycle, but has %v", stack.Name, stack.Err)
			}
		}
		for name := range sound {
			if onCycle(sound, name) {
				t.Fatalf("the cycle through %s has no fault", name)
			}
		}
	})
}

func onCycle(needs map[string][]string, name string) bool {
	reached := slices.Clone(needs[name])
	for i := 0; i < len(reached); i++ {
		for _, next := range needs[reached[i]] {
			if !slices.Contains(reached, next) {
				reached = append(reached, next)
			}
		}
	}
	return slices.Contains(reached, name)
}
