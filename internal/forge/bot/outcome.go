package bot

import (
	"maps"
	"slices"
	"strings"

	"github.com/damperhq/damper/internal/forge"
	"github.com/damperhq/damper/internal/state"
	"github.com/damperhq/damper/reconcile"
)

// outcome is what has become of a revision. It has no error's text, since more people can see a status than the daemon's log.
type outcome struct {
	State  forge.State `json:"state"`
	Words  string      `json:"words"`
	Stacks string      `json:"stacks,omitempty"`
}

var (
	applying = outcome{State: forge.Running, Words: "Applying"}
	applied  = outcome{State: forge.Success, Words: "Applied"}
)

// verdicts are in the order in which one stack speaks for all.
var verdicts = []struct {
	condition state.Condition
	outcome
}{
	{state.Denied, outcome{State: forge.Failure, Words: "Denied by policy"}},
	{state.InvalidTemplate, outcome{State: forge.Failure, Words: "Refused as invalid"}},
	{state.Failed, outcome{State: forge.Failure, Words: "Failed"}},
	{state.Applying, applying},
	{state.AwaitsApproval, outcome{State: forge.Waiting, Words: "Waiting for approval"}},
	{state.Suspended, outcome{State: forge.Waiting, Words: "Held back"}},
	{state.Blocked, outcome{State: forge.Failure, Words: "Blocked by another stack"}},
	{state.OutOfSync, outcome{State: forge.Success, Words: "Applied, except in stacks that are only observed"}},
}

func outcomeOf(standing *reconcile.Standing) outcome {
	stacks := map[state.Condition][]string{}
	for _, name := range slices.Sorted(maps.Keys(standing.Conditions)) {
		stacks[standing.Conditions[name]] = append(stacks[standing.Conditions[name]], name)
	}
	if stacks[""] != nil {
		return applying
	}
	if standing.Checkout.Err != nil && stacks[state.InvalidTemplate] == nil {
		stacks[state.InvalidTemplate] = []string{"damper.yaml"}
	}
	for _, verdict := range verdicts {
		if names := stacks[verdict.condition]; names != nil {
			if verdict.outcome != applying {
				verdict.Stacks = strings.Join(names, ", ")
			}
			return verdict.outcome
		}
	}
	return applied
}

// yieldsTo reports whether next is news of the same revision. Retries, restarts and later drift are not.
func (o outcome) yieldsTo(next outcome) bool {
	return next != o && next != applying && o.State != forge.Success
}

func (o outcome) final() bool { return o.State == forge.Success || o.State == forge.Failure }

func (o outcome) String() string { return strings.TrimSuffix(o.Words+": "+o.Stacks, ": ") }
