package openstack

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/damperhq/damper/internal/sandbox"
	"github.com/damperhq/damper/internal/sandbox/sandboxtest"
	"github.com/damperhq/damper/internal/stacktest"
	"github.com/damperhq/damper/internal/state"
	"github.com/damperhq/damper/internal/state/statetest"
	"github.com/damperhq/damper/internal/value"
	"github.com/damperhq/damper/providers"
	"github.com/damperhq/damper/providers/local"
	"github.com/damperhq/damper/reconcile"
)

// A history is a conformance case, with what becomes of it when nothing goes wrong.
type history struct {
	conformanceCase
	phases []phase // the creation, each step, and the destruction
	twin   twinship
}

type phase struct {
	step
	template string // empty for the destruction

	outcome
	writes, cloudWrites int
}

// An outcome is what a phase has left, in a form that is the same from run to run.
type outcome struct {
	Objects []string // the shape of each that the cloud has gained
	Renewed []string // the addresses that have a new object
	Jobs    []string // all that guests have been given
}

// twinship says how close a stack of someone else's, with the same template, can come.
type twinship int

const (
	sameNames  twinship = iota
	otherNames          // the cloud, or a lookup, allows a name only once
	noTwin              // the template takes something that only one can have, such as a VLAN
)

func crashCases() []conformanceCase { return append(conformanceCases(), localCase, healthCase) }

func TestTheCrashSuiteHasEveryKind(t *testing.T) {
	for _, k := range slices.Concat(New(Options{}).Kinds(), local.New(nil).Kinds()) {
		uses := regexp.MustCompile(`type: ` + k.Type + `[\s,}]`)
		if !slices.ContainsFunc(crashCases(), func(c conformanceCase) bool { return uses.MatchString(c.template) }) {
			t.Errorf("no case has a %s", k.Type)
		}
	}
}

var histories sync.Map // by name, for the next test

// eachHistory runs test for every case, and returns when all have ended.
func eachHistory(t *testing.T, test func(*testing.T, *history)) {
	defer slog.SetLogLoggerLevel(slog.SetLogLoggerLevel(slog.LevelError)) // guests that call a dead process are warned of
	t.Run("case", func(t *testing.T) {
		for _, each := range crashCases() {
			t.Run(each.name, func(t *testing.T) {
				t.Parallel()
				h, known := histories.Load(each.name)
				if !known {
					h = newHistory(t, each)
				}
				if !t.Failed() {
					histories.Store(each.name, h)
					test(t, h.(*history))
				}
			})
		}
	})
}

func newHistory(t *testing.T, each conformanceCase) *history {
	h := &history{conformanceCase: each, phases: []phase{{step: step{name: "create", check: each.check}, template: each.template}}}
	template := each.template
	for _, s := range each.steps {
		for pair := range slices.Chunk(s.edit, 2) {
			template = strings.ReplaceAll(template, pair[0], pair[1])
		}
		h.phases = append(h.phases, phase{step: s, template: template})
	}
	h.phases = append(h.phases, phase{step: step{name: "destroy"}})

	for fits := false; !fits; {
		synctest.Test(t, func(t *testing.T) {
			l, err := h.begin(t, 0)
			if fits = h.twin == noTwin || err == nil && l.attempt(h.phases[0], trouble{}).Err == nil; !fits {
				h.twin++
			}
		})
	}
	h.play(t, 0, func(l *life) {
		for i := range h.phases {
			p := &h.phases[i]
			l.enter(*p)
			l.mustConverge(*p)
			p.writes, p.cloudWrites, p.outcome = l.process.writes, l.process.cloudWrites, l.outcome()
			all(p.check)(l.conformance)
			l.expectImplied(*p)
		}
	})
	return h
}

// implied is how a template names a kind that only the compiler can add.
var implied = regexp.MustCompile(`# makes a type: (\S+)`)

func (l *life) expectImplied(p phase) {
	records, err := l.process.store.Records(l.Context(), l.stack.Name)
	for _, match := range implied.FindAllStringSubmatch(p.template, -1) {
		if !slices.ContainsFunc(records, func(r *state.Record) bool { return r.Type == match[1] }) {
			l.Errorf("%s: there is no %s (%v)", p.name, match[1], err)
		}
	}
}

// A life is one run of a history, on a cloud and a fake clock of its own.
type life struct {
	*conformance
	template string // as first built
	seed     uint64
	dir      string
	process  *process
	jobs     map[string]string // by ID

	foreign map[string]value.Value // all that was there before
	held    map[string]string      // the ID at each address, as the phase began
	phase   string
}

// live is play as a subtest.
func (h *history) live(t *testing.T, name string, seed uint64, events func(*life)) {
	t.Run(name, func(t *testing.T) { h.play(t, seed, events) })
}

// play runs events, which must end with the stack destroyed.
func (h *history) play(t *testing.T, seed uint64, events func(*life)) {
	synctest.Test(t, func(t *testing.T) {
		l, err := h.begin(t, seed)
		if err != nil {
			t.Fatal(err)
		}
		events(l)
		if left := l.outcome().Objects; len(left) > 0 {
			t.Errorf("left behind: %q", left)
		}
	})
}

func (h *history) begin(t *testing.T, seed uint64) (l *life, err error) {
	s := sandboxtest.InMemory(t, sandbox.Options{PageSize: 3, BuildTime: 100 * time.Millisecond})
	cloud := openTestCloudWith(t, Options{ConfigFile: s.CloudsFile, network: s.Network}, "sandbox", "sandbox-other", h.admin)
	cloud.sandbox = s
	c := &conformance{T: t, testCloud: cloud, stack: stacktest.NewIn(t, nil, cloud.name), ids: map[string]bool{}}
	if h.twin != noTwin {
		theirs := *c
		theirs.stack = stacktest.NewIn(forever{t}, nil, cloud.name)
		twin := &life{conformance: &theirs, template: h.template, dir: t.TempDir(), jobs: map[string]string{}}
		twin.restart(0)
		template := h.template
		if h.twin == otherNames {
			template = strings.ReplaceAll(template, "$unique", "twin-$unique")
		}
		err = twin.attempt(phase{template: template}, trouble{}).Err
	}
	l = &life{conformance: c, template: h.template, seed: seed, dir: t.TempDir(), jobs: map[string]string{}}
	l.restart(0)
	l.foreign = l.census()
	t.Cleanup(func() { time.Sleep(time.Hour) }) // for whatever is still under way
	return l, err
}

// forever keeps a stack from being destroyed at the end, since its cloud goes with the test.
type forever struct{ testing.TB }

func (forever) Cleanup(func()) {}

// restart keeps nothing but the state's files. With pages, the disk has room for no more than that.
func (l *life) restart(pages int) {
	if l.process != nil {
		l.process.kill()
		_ = l.process.store.Close()
	}
	p := &process{network: l.wire, seed: l.seed}
	p.store = statetest.Open(l.T, l.dir, statetest.Disk{Takes: p.commits, Pages: pages})
	p.guests = newGuests(p.store, l.jobs)
	cloud := New(Options{ConfigFile: l.sandbox.CloudsFile, Guests: p.guests.hub, network: p})
	l.process = p
	l.stack.Reconciler = &reconcile.Reconciler{Catalog: providers.NewCatalog(cloud, local.New(p.guests.hub)), Store: p.store, Cloud: l.name, Audit: true}
}

func (l *life) enter(p phase) {
	l.phase, l.held = p.name, l.addresses()
	all(p.tamper)(l.conformance)
}

// attempt makes one pass, in some trouble.
func (l *life) attempt(p phase, in trouble) *reconcile.Result {
	ctx, interrupt := context.WithCancel(l.Context())
	defer interrupt()
	l.process.face(in, interrupt)
	defer l.process.calm()
	if strings.Contains(l.template, "SOFTWARE_CONFIG") {
		defer l.process.guests.serve(l.stack.Name)()
	}
	if p.template == "" {
		return l.stack.Remove(ctx)
	}
	return l.stack.Converge(ctx, l.source(p.template))
}

// mustConverge allows one pass.
func (l *life) mustConverge(p phase) {
	l.Helper()
	if result := l.attempt(p, trouble{}); result.Condition != state.InSync {
		l.Fatalf("%s: the stack is %s: %v", l.phase, result.Condition, result.Err)
	}
}

// verify holds the end of a phase to that of the undisturbed one.
func (l *life) verify(p phase, ignored ...string) {
	l.Helper()
	if p.template == "" {
		if stacks, err := l.process.store.Stacks(l.Context()); err != nil || len(stacks) > 0 {
			l.Errorf("the state still has the stack (%v)", err)
		}
	} else if plan := l.stack.Plan(l.source(p.template)); len(plan) > 0 {
		l.Errorf("%s: the second plan has %q", l.phase, plan)
	}
	if diff := cmp.Diff(p.outcome, l.outcome(), cmpopts.IgnoreFields(outcome{}, ignored...)); diff != "" {
		l.Errorf("%s: (-undisturbed +got):\n%s", l.phase, diff)
	}
	if all(p.check)(l.conformance); l.Failed() {
		l.Fatalf("in the phase %q", l.phase)
	}
}

// outcome also fails the test if a foreign object has changed in any way.
func (l *life) outcome() (o outcome) {
	l.Helper()
	now := l.census()
	for key, old := range l.foreign {
		if !old.Equal(now[key]) {
			l.Errorf("%s: %s is not the stack's, and went from\n%s to\n%s", l.phase, key, old, now[key])
		}
		delete(now, key)
	}
	for key, object := range now {
		shape := []byte(strings.Fields(key)[0] + " " + object.Get("status").Text())
		for _, entry := range object.Entries() {
			if entry.Value.Kind() == value.KindList && entry.Value.Len() > 0 {
				shape = fmt.Appendf(shape, " %s:%d", entry.Key, entry.Value.Len())
			}
		}
		o.Objects = append(o.Objects, string(shape))
	}
	for address, id := range l.addresses() {
		if id != l.held[address] {
			o.Renewed = append(o.Renewed, address)
		}
	}
	o.Jobs = slices.Sorted(maps.Values(l.jobs))
	slices.Sort(o.Objects)
	slices.Sort(o.Renewed)
	return o
}

func (l *life) addresses() map[string]string {
	records, err := l.process.store.Records(l.Context(), l.stack.Name)
	if err != nil {
		l.Fatal(err)
	}
	ids := map[string]string{}
	for _, record := range records {
		if record.Current() {
			ids[string(record.Address)] = record.ID
		}
	}
	return ids
}

// census returns every object of the cloud. What is not listed, such as a route or a member, shows in its parent.
func (l *life) census() map[string]value.Value {
	targets := []string{
		"network/networks", "network/subnets", "network/subnetpools", "network/ports", "network/trunks", "network/routers", "network/floatingips",
		"network/security-groups", "network/qos/policies", "network/rbac-policies", "compute/servers/detail", "compute/flavors/detail?is_public=none",
		"compute/os-keypairs", "compute/os-server-groups", "volume/volumes/detail", "load-balancer/lbaas/loadbalancers",
		"load-balancer/lbaas/listeners", "load-balancer/lbaas/pools", "load-balancer/lbaas/healthmonitors", "dns/zones",
	}
	objects := map[string]value.Value{}
	for i := 0; i < len(targets); i++ {
		for _, item := range l.client.List(targets[i]) {
			kind, id := targets[i], fmt.Sprint(item["id"], item["keypair"])
			if kind == "dns/zones" {
				targets = append(targets, fmt.Sprint("dns/zones/", item["id"], "/recordsets"))
			} else if strings.HasSuffix(kind, "/recordsets") {
				kind = "dns/recordsets"
			}
			objects[kind+" "+id] = value.Of(item)
		}
	}
	for marker := ""; ; {
		page := parseYAML(l.T, l.client.Do(http.MethodGet, "object-store/?format=json&marker="+marker, nil).Text).Items()
		if len(page) == 0 {
			return objects
		}
		for _, container := range page {
			marker = container.Get("name").Text()
			objects["container "+marker] = container
		}
	}
}
