package metrics

import (
	"context"
	"time"

	"github.com/damperhq/damper/internal/api"
	"github.com/damperhq/damper/internal/server"
	"github.com/damperhq/damper/internal/state"
	"github.com/prometheus/client_golang/prometheus"
)

// readTimeout is below Prometheus's default for a scrape, so that a state that hangs costs only its own series.
const readTimeout = 5 * time.Second

var conditions = []state.Condition{
	state.InSync, state.Applying, state.OutOfSync, state.AwaitsApproval, state.Suspended,
	state.Blocked, state.Denied, state.InvalidTemplate, state.Failed,
}

var (
	stateUp        = prometheus.NewDesc("damper_state_up", "Whether the state could be read for this scrape.", nil, nil)
	stackCount     = prometheus.NewDesc("damper_stacks", "Stacks in each condition.", []string{"condition"}, nil)
	stackCondition = prometheus.NewDesc("damper_stack_condition", "1 for the condition that a stack is in.", []string{"stack", "condition"}, nil)
)

// stackGauges have one series for each stack.
var stackGauges = []struct {
	*prometheus.Desc
	of func(api.Summary) int
}{
	{perStack("damper_stack_resources", "Resources that a stack has."), func(s api.Summary) int { return s.Counts.Resources }},
	{perStack("damper_stack_pending_changes", "Changes that are planned and not made."), func(s api.Summary) int { return s.Counts.Pending }},
	{perStack("damper_stack_violations", "What policy finds in the cloud and not in git."), func(s api.Summary) int { return s.Counts.Violations }},
	{perStack("damper_stack_pending_approvals", "1 while a plan waits for approval."), func(s api.Summary) int { return one(s.PlanID != "" && !s.Approved) }},
	{perStack("damper_stack_suspended", "1 while a stack is suspended."), func(s api.Summary) int { return one(s.Suspension != nil) }},
	{perStack("damper_stack_last_drift_timestamp_seconds", "When drift was last found, or 0."), func(s api.Summary) int { return int(max(s.LastDrift.Unix(), 0)) }},
}

func one(holds bool) int {
	if holds {
		return 1
	}
	return 0
}

func perStack(name, help string) *prometheus.Desc {
	return prometheus.NewDesc(name, help, []string{"stack"}, nil)
}

// stacks reads the state, so a stack that is removed leaves no series, and all daemons on one state agree.
type stacks struct{ store *state.Store }

func (stacks) Describe(out chan<- *prometheus.Desc) {
	out <- stateUp
	out <- stackCount
	out <- stackCondition
	for _, gauge := range stackGauges {
		out <- gauge.Desc
	}
}

func (s stacks) Collect(out chan<- prometheus.Metric) {
	send := func(desc *prometheus.Desc, n int, labels ...string) {
		out <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, float64(n), labels...)
	}
	ctx, cancel := context.WithTimeout(context.Background(), readTimeout)
	defer cancel()
	overview, err := server.Overview(ctx, s.store)
	if err != nil {
		send(stateUp, 0)
		return
	}
	send(stateUp, 1)
	counts := map[string]int{}
	for _, stack := range overview.Stacks {
		counts[stack.Condition]++
		send(stackCondition, 1, stack.Name, stack.Condition)
		for _, gauge := range stackGauges {
			send(gauge.Desc, gauge.of(stack), stack.Name)
		}
	}
	for _, condition := range conditions {
		send(stackCount, counts[string(condition)], string(condition))
	}
}
