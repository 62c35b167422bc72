package metrics

import (
	"context"
	"time"

	"github.com/damperhq/damper/internal/state"
	"github.com/prometheus/client_golang/prometheus"
)

// readTimeout is below Prometheus's default for a scrape, so that a state that hangs costs only its own series.
const readTimeout = 5 * time.Second

var conditions = []state.Condition{
	state.InSync, state.Applying, state.OutOfSync, state.AwaitsApproval, state.Blocked, state.Denied, state.InvalidTemplate, state.Failed,
}

var (
	stateUp        = prometheus.NewDesc("damper_state_up", "Whether the state could be read for this scrape.", nil, nil)
	stackCount     = prometheus.NewDesc("damper_stacks", "Stacks in each condition.", []string{"condition"}, nil)
	stackCondition = prometheus.NewDesc("damper_stack_condition", "1 for the condition that a stack is in.", []string{"stack", "condition"}, nil)
)

// stackGauges have one series for each stack.
var stackGauges = []struct {
	*prometheus.Desc
	of func(*state.Status) int64
}{
	{perStack("damper_stack_resources", "Resources that a stack has."), func(s *state.Status) int64 { return int64(s.Resources) }},
	{perStack("damper_stack_pending_changes", "Changes that are planned and not made."), func(s *state.Status) int64 { return int64(len(s.Pending)) }},
	{perStack("damper_stack_violations", "What policy finds in the cloud and not in git."), func(s *state.Status) int64 { return int64(len(s.Violations)) }},
	{perStack("damper_stack_pending_approvals", "Steps that wait for approval."), func(s *state.Status) int64 {
		if s.Request == nil {
			return 0
		}
		return int64(len(s.Request.Steps))
	}},
	{perStack("damper_stack_last_drift_timestamp_seconds", "When drift was last found, or 0."), func(s *state.Status) int64 {
		if s.LastDrift == nil {
			return 0
		}
		return s.LastDrift.At.Unix()
	}},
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
	send := func(desc *prometheus.Desc, n int64, labels ...string) {
		out <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, float64(n), labels...)
	}
	ctx, cancel := context.WithTimeout(context.Background(), readTimeout)
	defer cancel()
	statuses, err := s.store.Statuses(ctx)
	if err != nil {
		send(stateUp, 0)
		return
	}
	send(stateUp, 1)
	counts := map[state.Condition]int64{}
	for _, status := range statuses {
		counts[status.Condition]++
		send(stackCondition, 1, status.Stack, string(status.Condition))
		for _, gauge := range stackGauges {
			send(gauge.Desc, gauge.of(status), status.Stack)
		}
	}
	for _, condition := range conditions {
		send(stackCount, counts[condition], string(condition))
	}
}
