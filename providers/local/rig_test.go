package local_test

import (
	"context"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/damperhq/damper/internal/guest"
	"github.com/damperhq/damper/internal/stacktest"
	"github.com/damperhq/damper/internal/state"
	"github.com/damperhq/damper/internal/value"
	"github.com/damperhq/damper/providers"
	"github.com/damperhq/damper/providers/local"
	"github.com/damperhq/damper/reconcile"
)

const (
	header  = "heat_template_version: wallaby\n"
	baseURL = "http://damper.test"
)

// rig is a stack on a fake clock. Its Test::Server boots by calling boot with its user data.
type rig struct {
	*stacktest.Stack
	t     *testing.T
	store *state.Store
	hub   *guest.Hub

	boot   func(m *machine)
	guests sync.WaitGroup
	mu     sync.Mutex
	booted map[string]*machine // by ID
}

// run runs a test in which an hour takes no time.
func run(t *testing.T, test func(*testing.T, *rig)) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		r := &rig{t: t, booted: map[string]*machine{}, boot: func(*machine) {}}
		var err error
		if r.store, err = state.Open(t.Context(), t.TempDir()); err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { r.guests.Wait(); r.store.Close() })
		r.Stack = stacktest.NewIn(t, r.store, "")
		r.restart()
		test(t, r)
	})
}

// restart keeps nothing but the state.
func (r *rig) restart() {
	r.hub = guest.New(r.store, baseURL)
	r.Reconciler = &reconcile.Reconciler{Catalog: providers.NewCatalog(local.New(r.hub), servers{local.New(nil), r}), Store: r.store, Audit: true}
}

// interrupt applies a template for half a minute, and restarts after a pause.
func (r *rig) interrupt(template string, pause time.Duration) {
	ctx, stop := context.WithTimeout(r.t.Context(), 30*time.Second)
	defer stop()
	if result := r.Converge(ctx, header+template); ctx.Err() == nil {
		r.t.Fatalf("the pass did not wait: %v", result.Err)
	}
	time.Sleep(pause)
	r.restart()
}

func (r *rig) apply(template string, want ...string) {
	r.t.Helper()
	if got := r.Apply(header + template); !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want))) {
		r.t.Errorf("applied %q, want %q", got, want)
	}
}

func (r *rig) fails(template string, wants ...string) {
	r.t.Helper()
	err := r.Try(header + template)
	for _, want := range wants {
		if err == nil || !strings.Contains(err.Error(), want) {
			r.t.Errorf("got %v, want %q", err, want)
		}
	}
}

// output returns an output revealed, as text or JSON.
func (r *rig) output(name string) string {
	v := r.Outputs().Get(name).Reveal()
	if v.Kind() == value.KindString {
		return v.Text()
	}
	return v.String()
}

func (r *rig) expect(output, want string) {
	r.t.Helper()
	if got := r.output(output); got != want {
		r.t.Errorf("output %s is %q, want %q", output, got, want)
	}
}

// takes checks how long f takes on the fake clock, give or take the reconciler's polling.
func (r *rig) takes(want time.Duration, f func()) {
	r.t.Helper()
	start := time.Now()
	f()
	if took := time.Since(start); took < want || took > want+20*time.Second {
		r.t.Errorf("it took %s, want %s", took, want)
	}
}

func (r *rig) call(method, url, body string) (status int, reply value.Value) {
	response := httptest.NewRecorder()
	guest.New(r.store, baseURL).Handler().ServeHTTP(response, httptest.NewRequest(method, url, strings.NewReader(body)))
	if err := json.Unmarshal(response.Body.Bytes(), &reply); err != nil {
		r.t.Errorf("%s: %v", response.Body, err)
	}
	return response.Code, reply
}

var urlPattern = regexp.MustCompile(baseURL + `[\w/]+`)

// machine is a guest.
type machine struct {
	*rig
	userData, pollURL string
	off               chan struct{}
	properties        value.Value
}

func (m *machine) signal(body string) {
	if status, reply := m.call(http.MethodPost, urlPattern.FindString(m.userData), body); status != http.StatusOK {
		m.t.Errorf("the signal got %s", reply)
	}
}

// serve polls until the server is deleted, and answers each job once with what work returns, unless that is nothing.
func (m *machine) serve(work func(job, inputs value.Value) string) {
	for seen := map[string]bool{}; ; {
		_, document := m.call(http.MethodGet, m.pollURL, "")
		for _, job := range document.Get("deployments").Items() {
			if id := job.Get("id").Text(); !seen[id] {
				seen[id] = true
				inputs := value.Map()
				for _, input := range job.Get("inputs").Items() {
					inputs = inputs.With(input.Get("name").Text(), input.Get("value"))
				}
				if answer := work(job, inputs); answer != "" {
					m.call(inputs.Get("deploy_signal_verb").Text(), inputs.Get("deploy_signal_id").Text(), answer)
				}
			}
		}
		select {
		case <-m.off:
			return
		case <-time.After(10 * time.Second):
		}
	}
}

// powerOff deletes a server behind Damper's back.
func (r *rig) powerOff(id string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if m := r.booted[id]; m != nil {
		close(m.off)
		delete(r.booted, id)
	}
}

// servers provides Test::Server, which uses the hub as a real server does.
type servers struct {
	*local.Provider
	rig *rig
}

var serverKind = &providers.Kind{
	Type:       "Test::Server",
	Fields:     []providers.Field{{Name: "user_data"}, {Name: "image", Cost: providers.Rebuild}, {Name: "label", Cost: providers.Update}},
	SystemDisk: func(value.Value) value.Value { return value.Null },
}

func (servers) Name() string                                               { return "servers" }
func (servers) Kinds() []*providers.Kind                                   { return []*providers.Kind{serverKind} }
func (s servers) Open(context.Context, string) (providers.Session, error)  { return s, nil }
func (s servers) Driver(*providers.Kind) providers.Driver                  { return s }
func (servers) Find(context.Context, providers.Instance) ([]string, error) { return nil, nil }

func (s servers) Update(ctx context.Context, have, want providers.Instance, changed []string) (providers.Receipt, error) {
	if !slices.Contains(changed, "image") {
		return providers.Receipt{}, nil
	}
	s.rig.powerOff(have.ID)
	return s.Create(ctx, want)
}

func (s servers) Create(ctx context.Context, want providers.Instance) (providers.Receipt, error) {
	metadata, err := s.rig.hub.Enroll(ctx, want)
	m := &machine{s.rig, want.Properties.Get("user_data").Reveal().Text(), urlPattern.FindString(metadata.Reveal().String()), make(chan struct{}), want.Properties}
	s.rig.mu.Lock()
	defer s.rig.mu.Unlock()
	s.rig.booted[string(want.Mark)] = m
	boot := s.rig.boot
	s.rig.guests.Go(func() { boot(m) })
	return providers.Receipt{ID: string(want.Mark)}, err
}

func (s servers) Read(_ context.Context, have providers.Instance, _ providers.Freshness) (providers.Object, error) {
	s.rig.mu.Lock()
	defer s.rig.mu.Unlock()
	if s.rig.booted[have.ID] == nil {
		s.rig.hub.ServerGone(have.ID)
		return providers.Object{}, providers.ErrGone
	}
	return providers.Object{}, nil
}

func (s servers) Delete(_ context.Context, have providers.Instance) error {
	s.rig.powerOff(have.ID)
	return nil
}
