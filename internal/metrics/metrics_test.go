package metrics_test

import (
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/damperhq/damper/internal/metrics"
	"github.com/damperhq/damper/internal/sandbox"
	"github.com/damperhq/damper/internal/sandbox/sandboxtest"
	"github.com/damperhq/damper/internal/state"
	"github.com/damperhq/damper/providers"
	"github.com/damperhq/damper/providers/openstack"
	"github.com/damperhq/damper/reconcile"
	"github.com/damperhq/damper/source/folder"
)

const (
	examples = "../../examples/monitoring"
	secret   = "correct-horse-battery"
	manifest = `stacks:
  good: {template: net.yaml, parameters: {name: ` + secret + `}}
  manual: {template: net.yaml, mode: manual, parameters: {name: other}}
  open: {template: open.yaml}
`
)

var repository = map[string]string{
	"damper.yaml": manifest,
	"net.yaml": `heat_template_version: wallaby
parameters: {name: {type: string, hidden: true}}
resources: {net: {type: OS::Neutron::Net, properties: {name: {get_param: name}}}}`,
	"open.yaml": `heat_template_version: wallaby
resources:
  firewall:
    type: OS::Neutron::SecurityGroup
    properties: {rules: [{protocol: tcp, port_range_min: 1, port_range_max: 65535, remote_ip_prefix: 0.0.0.0/0}]}`,
}

type site struct {
	*sandboxtest.Sandbox
	t       *testing.T
	dir     string
	store   *state.Store
	handler http.Handler
}

// start runs a daemon over the repository, until each of its stacks has had a pass.
func start(t *testing.T) *site {
	s := &site{Sandbox: sandboxtest.Start(t, sandbox.Options{}), t: t, dir: t.TempDir()}
	for name, content := range repository {
		s.write(name, content)
	}
	var err error
	if s.store, err = state.Open(t.Context(), t.TempDir()); err != nil {
		t.Fatal(err)
	}
	followed, err := folder.Open(s.dir, s.store.Dir())
	if err != nil {
		t.Fatal(err)
	}
	catalog := providers.NewCatalog(openstack.New(openstack.Options{ConfigFile: s.CloudsFile}))
	daemon := &reconcile.Daemon{
		Reconciler: &reconcile.Reconciler{Catalog: catalog, Store: s.store, Cloud: "sandbox"},
		Source:     followed, Interval: 200 * time.Millisecond, Log: slog.New(slog.DiscardHandler),
	}
	m := metrics.New(s.store, "1.2.3")
	m.Watch(daemon)
	s.handler = m.Handler()

	var running sync.WaitGroup
	running.Go(func() { daemon.Run(t.Context()) })
	t.Cleanup(func() {
		running.Wait()
		_ = s.store.Close()
	})
	s.await(`damper_stacks{condition="in-sync"} 1`, `damper_stacks{condition="denied"} 1`, `damper_stacks{condition="awaiting-approval"} 1`)
	return s
}

func (s *site) write(name, content string) {
	if err := os.WriteFile(filepath.Join(s.dir, name), []byte(content), 0o600); err != nil {
		s.t.Fatal(err)
	}
}

func scrape(handler http.Handler) string {
	recorder := httptest.NewRecorder()
	handler.ServeHTTP(recorder, httptest.NewRequest(http.MethodGet, "/metrics", nil))
	return recorder.Body.String()
}

// await returns the first scrape with a line for each pattern.
func (s *site) await(patterns ...string) string {
	s.t.Helper()
	deadline := time.Now().Add(2 * time.Minute)
	for {
		text, missing := scrape(s.handler), ""
		for _, pattern := range patterns {
			if !regexp.MustCompile(`(?m)^` + pattern + `$`).MatchString(text) {
				missing = pattern
			}
		}
		if missing == "" {
			return text
		}
		if time.Now().After(deadline) {
			s.t.Fatalf("no line is %s in:\n%s", missing, text)
		}
		time.Sleep(50 * time.Millisecond)
	}
}

const some = `[1-9].*`

func TestMetricsFollowTheDaemon(t *testing.T) {
	s := start(t)
	s.await(
		`damper_build_info{version="1.2.3"} 1`,
		`damper_stack_condition{condition="denied",stack="open"} 1`,
		`damper_stack_resources{stack="good"} 1`,
		`damper_stack_pending_changes{stack="manual"} 1`,
		`damper_stack_pending_approvals{stack="manual"} 1`,
		`damper_stack_last_drift_timestamp_seconds{stack="good"} 0`,
		`damper_changes_total{action="create",drift="false",result="ok"} 1`,
		`damper_passes_total{condition="denied"} ([3-9]|\d\d+)`,
		`damper_denials_total 1`, // however many passes
		`damper_pass_duration_seconds_sum (0\.)?\d*`+some,
		`damper_source_last_success_timestamp_seconds{source=".+"} `+some,
		`damper_cloud_requests_total{outcome="ok",service="keystone"} 1`,
		`damper_cloud_requests_total{outcome="ok",service="neutron"} `+some,
	)

	records, err := s.store.Records(t.Context(), "good")
	if err != nil {
		t.Fatal(err)
	}
	s.Delete("network/networks/" + records[0].ID)
	text := s.await(
		`damper_changes_total{action="create",drift="true",result="ok"} 1`,
		`damper_stack_last_drift_timestamp_seconds{stack="good"} `+some,
		`damper_cloud_requests_total{outcome="rejected",service="neutron"} `+some,
	)
	if strings.Contains(text, secret) {
		t.Errorf("a secret is in:\n%s", text)
	}

	s.write("damper.yaml", strings.Replace(manifest, "  open: {template: open.yaml}\n", "", 1))
	text = s.await(`damper_stacks{condition="denied"} 0`, `damper_stacks{condition="in-sync"} 1`, `damper_stacks{condition="applying"} 0`)
	if strings.Contains(text, `stack="open"`) {
		t.Errorf("a stack that is gone has series in:\n%s", text)
	}

	s.Cloud.Intercept(func(w http.ResponseWriter, _ *http.Request, _ http.Handler) { w.WriteHeader(http.StatusBadGateway) })
	s.await(`damper_cloud_requests_total{outcome="error",service="neutron"} ` + some)
	s.Cloud.Intercept(sandboxtest.DropReply)
	s.await(`damper_cloud_requests_total{outcome="unanswered",service="neutron"} ` + some)

	if err := os.RemoveAll(s.dir); err != nil {
		t.Fatal(err)
	}
	s.await(`damper_source_polls_total{result="failed",source=".+"} ` + some)
}

func TestAnUnreadableStateCostsOnlyItsOwnSeries(t *testing.T) {
	store, err := state.Open(t.Context(), t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	_ = store.Close()
	text := scrape(metrics.New(store, "").Handler())
	if !strings.Contains(text, "\ndamper_state_up 0\n") || !strings.Contains(text, "\ndamper_denials_total 0\n") || strings.Contains(text, "damper_stacks") {
		t.Errorf("the scrape is:\n%s", text)
	}
}

func read(t *testing.T, file string) string {
	content, err := os.ReadFile(file)
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

func TestExamplesAndDocsNameWhatExists(t *testing.T) {
	text := start(t).await(`damper_cloud_requests_total.*`)
	selector, label := regexp.MustCompile(`(damper_\w+)(?:{([^}]*)})?`), regexp.MustCompile(`(\w+)(?:=|!=)`)
	const docs = "../../docs/monitoring.md"
	for _, file := range []string{examples + "/alerts.yaml", examples + "/dashboard.json", docs} {
		uses := selector.FindAllStringSubmatch(read(t, file), -1)
		if len(uses) == 0 {
			t.Errorf("%s names no metric", file)
		}
		for _, use := range uses {
			series := regexp.MustCompile(`(?m)^(# TYPE )?`+use[1]+`[{ ].*`).FindAllString(text, -1)
			if series == nil {
				t.Errorf("%s: there is no metric %s", file, use[1])
			}
			for _, name := range label.FindAllStringSubmatch(use[2], -1) {
				if name[1] != "job" && !strings.Contains(strings.Join(series, ""), name[1]+`="`) {
					t.Errorf("%s: %s has no label %s", file, use[1], name[1])
				}
			}
		}
	}
	for _, family := range regexp.MustCompile(`# TYPE (damper_\w+)`).FindAllStringSubmatch(text, -1) {
		if !strings.Contains(read(t, docs), "`"+family[1]+"`") {
			t.Errorf("%s lacks %s", docs, family[1])
		}
	}
}
