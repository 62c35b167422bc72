// Package metrics tells Prometheus what a daemon does, and how its stacks stand.
//
// Labels hold the names of stacks and sources, and otherwise words from fixed sets.
package metrics

import (
	"net/http"
	"slices"
	"strconv"
	"sync"

	"github.com/damperhq/damper/internal/state"
	"github.com/damperhq/damper/providers"
	"github.com/damperhq/damper/reconcile"
	"github.com/damperhq/damper/reconcile/plan"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"
)

// Metrics counts the work of one process. It is safe for concurrent use.
type Metrics struct {
	registry *prometheus.Registry

	passes, changes, polls, requests *prometheus.CounterVec
	denials                          prometheus.Counter
	passTime                         prometheus.Histogram
	requestTime                      *prometheus.HistogramVec
	lastPoll                         *prometheus.GaugeVec

	denied sync.Map // the name of a denied stack to the revision that was counted
}

var actions = []plan.Action{plan.Create, plan.Update, plan.Replace, plan.Delete, plan.Retain}

// New returns metrics that read the stacks from store at each scrape.
func New(store *state.Store, version string) *Metrics {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}), stacks{store})
	with := promauto.With(registry)
	counter := func(name, help string, labels ...string) *prometheus.CounterVec {
		return with.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, labels)
	}
	gauge := func(name, help string, labels ...string) *prometheus.GaugeVec {
		return with.NewGaugeVec(prometheus.GaugeOpts{Name: name, Help: help}, labels)
	}
	gauge("damper_build_info", "Always 1.", "version").WithLabelValues(version).Set(1)
	m := &Metrics{
		registry: registry,
		passes:   counter("damper_passes_total", "Passes that ran to their end, by the condition that they left.", "condition"),
		changes:  counter("damper_changes_total", "Changes that ended. Those with drift are repairs.", "action", "drift", "result"),
		denials:  counter("damper_denials_total", "Denials by policy, once for each stack and revision.").WithLabelValues(),
		polls:    counter("damper_source_polls_total", "Looks at a repository.", "source", "result"),
		lastPoll: gauge("damper_source_last_success_timestamp_seconds", "When a repository was last read, or 0.", "source"),
		requests: counter("damper_cloud_requests_total", "Requests to clouds, with each retry.", "service", "outcome"),
		passTime: with.NewHistogram(prometheus.HistogramOpts{
			Name: "damper_pass_duration_seconds", Help: "The time of a pass over one stack.",
			Buckets: []float64{.01, .03, .1, .3, 1, 3, 10, 30, 100, 300},
		}),
		requestTime: with.NewHistogramVec(prometheus.HistogramOpts{
			Name: "damper_cloud_request_duration_seconds", Help: "The time of a request to a cloud.",
			Buckets: []float64{.01, .03, .1, .3, 1, 3, 10, 30, 120},
		}, []string{"service"}),
	}
	// A counter that appears with its first event hides that event from increase().
	for _, condition := range conditions {
		m.passes.WithLabelValues(string(condition))
	}
	for _, action := range actions {
		for _, drift := range []bool{false, true} {
			m.change(action, drift, false)
			m.change(action, drift, true)
		}
	}
	return m
}

// Handler serves a scrape.
func (m *Metrics) Handler() http.Handler {
	return promhttp.HandlerFor(m.registry, promhttp.HandlerOpts{})
}

// Watch adds to the hooks of a daemon that does not run yet.
func (m *Metrics) Watch(daemon *reconcile.Daemon) {
	events, passed, polled := daemon.Events, daemon.Passed, daemon.Polled
	daemon.Events = func(event reconcile.Event) {
		if m.countChange(event); events != nil {
			events(event)
		}
	}
	daemon.Passed = func(revision string, result *reconcile.Result) {
		if m.countPass(revision, result); passed != nil {
			passed(revision, result)
		}
	}
	daemon.Polled = func(origin string, err error) {
		if m.countPoll(origin, err); polled != nil {
			polled(origin, err)
		}
	}
	daemon.Called = m.countCall
}

func (m *Metrics) change(action plan.Action, drift, failed bool) prometheus.Counter {
	return m.changes.WithLabelValues(string(action), strconv.FormatBool(drift), resultOf(failed))
}

func resultOf(failed bool) string {
	if failed {
		return "failed"
	}
	return "ok"
}

func (m *Metrics) countChange(event reconcile.Event) {
	failed := event.Stage == reconcile.Failed
	if (failed || event.Stage == reconcile.Finished) && slices.Contains(actions, event.Change.Action) {
		m.change(event.Change.Action, event.Change.Drift, failed).Inc()
	}
}

func (m *Metrics) countPass(revision string, result *reconcile.Result) {
	m.passes.WithLabelValues(string(result.Condition)).Inc()
	m.passTime.Observe(result.Took.Seconds())
	if result.Condition != state.Denied {
		m.denied.Delete(result.Stack)
	} else if counted, _ := m.denied.Swap(result.Stack, revision); counted != revision {
		m.denials.Inc()
	}
}

func (m *Metrics) countPoll(origin string, err error) {
	m.polls.WithLabelValues(origin, resultOf(err != nil)).Inc()
	if last := m.lastPoll.WithLabelValues(origin); err == nil {
		last.SetToCurrentTime()
	}
}

func (m *Metrics) countCall(call providers.Call) {
	m.requests.WithLabelValues(call.Service, string(call.Outcome)).Inc()
	m.requestTime.WithLabelValues(call.Service).Observe(call.Took.Seconds())
}
