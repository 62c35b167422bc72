package reconcile

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/damperhq/damper/internal/api"
	"github.com/damperhq/damper/internal/diag"
	"github.com/damperhq/damper/internal/state"
	"github.com/damperhq/damper/policy"
	"github.com/damperhq/damper/reconcile/plan"
)

const (
	planValueBytes = 4 << 20 // for all the values of a plan that is stored to be shown
	longestCaption = 200     // of a commit's author and subject
)

var refusals = map[state.Condition]api.EventKind{state.Denied: api.Denied, state.InvalidTemplate: api.Invalid, state.Blocked: api.Blocked}

// chronicle turns a pass into the detail that the API shows, and into events for the history.
type chronicle struct {
	*pass
	state.Detail
	acting *Result // of the source that the cloud follows
	events []api.Event
}

// newChronicle goes on from the stored detail, which it does not alter.
func (p *pass) newChronicle(stored state.Detail) *chronicle {
	c := &chronicle{pass: p, Detail: stored, acting: cmp.Or(p.result.Repair, p.result)}
	c.Commit = p.desired.commit
	c.Commit.ID = p.desired.Revision
	if c.Told.Digest != p.digest || p.digest == "" {
		c.Told.Digest, c.Told.Cause = p.digest, c.Commit
	}
	c.Told.Events, c.Told.Drift = map[api.EventKind]string{}, map[string]string{}
	maps.Copy(c.Told.Events, stored.Told.Events)
	maps.Copy(c.Told.Drift, stored.Told.Drift)
	return c
}

// cause returns the commit that brought the source which the cloud follows.
func (c *chronicle) cause() api.Commit {
	if c.result.Repair != nil && c.good.digest() != c.digest {
		return api.Commit{ID: c.good.Revision}
	}
	return c.Told.Cause
}

func (c *chronicle) add(event api.Event) {
	event.Actor = c.Actor
	c.events = append(c.events, event)
}

// addOnce adds an event unless one with the same gist still stands.
func (c *chronicle) addOnce(event api.Event, gist ...any) {
	if told := hash(gist); c.Told.Events[event.Kind] != told {
		c.Told.Events[event.Kind] = told
		c.add(event)
	}
}

func (c *chronicle) addChanges(kind api.EventKind, commit api.Commit, changes []*plan.Change) {
	if len(changes) > 0 {
		c.add(api.Event{Kind: kind, Commit: commit, Message: tally(changes), Changes: c.acting.explain(changes)})
	}
}

// begin tells of what is about to be done, so that the history has it even if the process dies.
func (c *chronicle) begin() {
	c.Plan, c.Refused, c.Broken = api.Clip(c.result.explain(c.result.Pending), planValueBytes), nil, nil
	c.Findings = describeFindings(c.result.Findings)
	c.tellDrift()
	if wanted := keep(c.result.Pending, func(x *plan.Change) bool { return x.Acts() && !x.Drift && !x.Held }); len(wanted) > 0 {
		c.addOnce(api.Event{Kind: api.Applying, Commit: c.cause(), Message: tally(wanted), Changes: c.result.explain(wanted)}, c.digest, c.result.PlanID)
	}
}

// tellDrift tells of the drift that is new, or has become another.
func (c *chronicle) tellDrift() {
	if c.acting.Plan == nil || c.acting.Refused() {
		return
	}
	var news []*plan.Change
	for _, change := range keep(c.acting.Plan.Changes, drifted) {
		drift := *change
		if !drift.Drift { // a commit changes it too
			drift.Fields = slices.DeleteFunc(slices.Clone(drift.Fields), func(d plan.Difference) bool { return !d.Drift })
		}
		if gist := hash(Describe([]*plan.Change{&drift})); c.Told.Drift[string(drift.Address)] != gist {
			c.Told.Drift[string(drift.Address)], news = gist, append(news, &drift)
		}
	}
	c.addChanges(api.Drift, api.Commit{}, news)
}

func drifted(c *plan.Change) bool {
	return c.Acts() && (c.Drift || slices.ContainsFunc(c.Fields, func(d plan.Difference) bool { return d.Drift }))
}

// begunAs says what write a pass was waiting for, by the phase in which it found the record.
var begunAs = map[state.Phase]plan.Action{state.Intended: plan.Create, state.Creating: plan.Create, state.Updating: plan.Update, state.Deleting: plan.Delete}

// tellMade tells of the changes that the pass has carried out, or has seen to their end.
func (c *chronicle) tellMade() {
	c.tellDrift()
	var applied, repaired []*plan.Change
	for _, change := range c.acting.Made {
		made := *change
		if made.Action == plan.Wait && made.Have != nil {
			made.Action, made.Drift = cmp.Or(begunAs[made.Have.Phase], plan.Wait), c.Told.Drift[string(made.Address)] != ""
		}
		switch {
		case !made.Acts():
		case made.Drift:
			repaired = append(repaired, &made)
		default:
			applied = append(applied, &made)
		}
	}
	c.addChanges(api.Applied, c.cause(), applied)
	c.addChanges(api.Repaired, api.Commit{ID: c.cause().ID}, repaired)
	if c.acting.Plan != nil && !c.acting.Refused() {
		pending := map[string]bool{}
		for _, change := range c.acting.Pending {
			pending[string(change.Address)] = true
		}
		maps.DeleteFunc(c.Told.Drift, func(address, _ string) bool { return !pending[address] })
	}
}

// end tells how the pass came out.
func (c *chronicle) end(ctx context.Context, status *state.Status) {
	c.tellMade()
	c.Plan, c.Refused, c.Broken = api.Clip(c.acting.explain(c.acting.Pending), planValueBytes), nil, nil
	if c.result.Repair != nil {
		c.Refused = api.Clip(c.result.explain(c.result.Pending), planValueBytes)
	} else if c.result.Refused() {
		c.Plan, c.Refused = nil, c.Plan
	}
	c.Findings = describeFindings(c.standingFindings(ctx))
	c.tellTrouble()

	if status.Request != nil {
		c.addOnce(api.Event{
			Kind: api.AwaitsApproval, Commit: c.cause(), PlanID: c.acting.PlanID, Message: tally(c.acting.Pending), Changes: c.Plan,
		}, c.acting.PlanID)
	} else if c.acting.Plan != nil {
		delete(c.Told.Events, api.AwaitsApproval)
	}
	if condition := c.result.Condition; condition == state.InSync || condition == state.OutOfSync {
		if c.Told.Troubled {
			c.add(api.Event{Kind: api.Recovered, Commit: c.Commit, Message: "the stack is " + string(condition)})
		}
		c.Told.Events, c.Told.Troubled = nil, false
	}
}

func (c *chronicle) tellTrouble() {
	if kind, refused := refusals[c.result.Condition]; refused {
		problems := c.result.Problems()
		gist := []any{c.digest, problems}
		if kind == api.Blocked { // the message follows the condition of the other stack
			gist = gist[:1]
		}
		c.addOnce(api.Event{Kind: kind, Commit: c.Commit, Message: first(problems), Problems: problems}, gist...)
		c.Told.Troubled = true
	}
	for condition, kind := range refusals {
		if c.result.Condition != condition && c.result.Condition != state.Failed {
			delete(c.Told.Events, kind)
		}
	}
	if c.acting.Condition != state.Failed {
		return
	}
	for _, fault := range diag.Split(c.acting.Err) {
		if fault.Resource != "" {
			c.Broken = append(c.Broken, fault.Resource)
		}
	}
	c.Broken = slices.Compact(slices.Sorted(slices.Values(c.Broken)))
	// A service words the same failure anew for each try, with the ID of the request or of the object.
	problems := c.acting.Problems()
	c.addOnce(api.Event{Kind: api.Failed, Commit: c.cause(), Message: first(problems), Problems: problems}, c.digest, c.Broken)
	c.Told.Troubled = true
}

// standingFindings returns what the next pass would find, so that it has nothing to write.
func (c *chronicle) standingFindings(ctx context.Context) []policy.Finding {
	verdicts := c.result.Findings
	if last := c.result.last; last != nil && len(c.result.Made) > 0 && !c.result.Refused() && c.desired.rules != nil {
		verdicts = c.desired.rules.Judge(context.WithoutCancel(ctx), c.policyInput(last))
	}
	return slices.Concat(
		slices.DeleteFunc(slices.Clone(verdicts), func(f policy.Finding) bool { return f.Live }),
		c.result.unrepaired(),
		faultsOf("", c.result.Warnings, InvalidRule, policy.Warn, false),
	)
}

func keep(changes []*plan.Change, wanted func(*plan.Change) bool) []*plan.Change {
	return slices.DeleteFunc(slices.Clone(changes), func(c *plan.Change) bool { return !wanted(c) })
}

func first(lines []string) string {
	if len(lines) == 0 {
		return ""
	}
	line, _, _ := strings.Cut(lines[0], "\n")
	return line
}

// tally names a few changes, and counts the rest.
func tally(changes []*plan.Change) string {
	const named = 3
	text := strings.Join(summarize(changes[:min(len(changes), named)]), "; ")
	if len(changes) > named {
		text += fmt.Sprintf("; and %d more", len(changes)-named)
	}
	return text
}
