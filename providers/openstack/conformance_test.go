package openstack

import (
	"encoding/json"
	"maps"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/damperhq/damper/internal/stacktest"
	"github.com/damperhq/damper/internal/value"
)

// A conformanceCase is the life of one stack, the same on the sandbox and on a real cloud.
// After every step a second pass must plan and write nothing. At the end the stack is destroyed,
// and the cloud must hold no trace of it.
//
// In templates, targets and bodies, $unique is a name that no other run has, and $project and
// $other_project are IDs. In targets and bodies, $web or ${nodes[0]} is the ID of that resource.
type conformanceCase struct {
	name     string
	kinds    []string // the types that it is about
	admin    bool
	template string // without its version
	check    action // of the stack as first built
	steps    []step
	// interlude, if set, comes between the first build and the steps.
	interlude func(c *conformance, source string)
}

// A step changes the template or the cloud, and converges.
type step struct {
	name   string
	edit   []string // pairs of old and new text; edits add up from step to step
	tamper action
	plan   []string // every line of the plan, in any order
	check  action
}

type action func(*conformance)

// conformance is a case being run.
type conformance struct {
	*testing.T
	*testCloud
	stack *stacktest.Stack
	ids   map[string]bool // that the stack has ever had
}

func conformanceCases() []conformanceCase { return slices.Concat(networkCases(), computeCases()) }

func TestConformance(t *testing.T) {
	for _, each := range conformanceCases() {
		t.Run(each.name, func(t *testing.T) {
			t.Parallel()
			each.run(t, sandboxCloud(t, each.admin))
		})
	}
}

func TestEveryKindHasAConformanceCase(t *testing.T) {
	for _, k := range New(Options{}).Kinds() {
		uses := regexp.MustCompile(`type: ` + k.Type + `[\s,}]`)
		covers := func(c conformanceCase) bool {
			return slices.Contains(c.kinds, k.Type) && uses.MatchString(c.template) &&
				slices.ContainsFunc(c.steps, func(s step) bool { return s.edit != nil }) &&
				slices.ContainsFunc(c.steps, func(s step) bool { return s.tamper != nil })
		}
		if !slices.ContainsFunc(conformanceCases(), covers) {
			t.Errorf("%s has no case with both an edit and a drift", k.Type)
		}
	}
}

func newConformance(t *testing.T, cloud *testCloud) *conformance {
	return &conformance{T: t, testCloud: cloud, stack: stacktest.New(t, cloud.name, cloud.provider), ids: map[string]bool{}}
}

func (each conformanceCase) run(t *testing.T, cloud *testCloud) {
	c, template := newConformance(t, cloud), each.template
	before := c.inventory()
	c.converge(template)
	all(each.check)(c)
	if each.interlude != nil {
		each.interlude(c, c.source(template))
	}
	for _, s := range each.steps {
		t.Log("step:", s.name)
		for pair := range slices.Chunk(s.edit, 2) {
			if !strings.Contains(template, pair[0]) {
				t.Fatalf("the template has no %q", pair[0])
			}
			template = strings.ReplaceAll(template, pair[0], pair[1])
		}
		all(s.tamper)(c)
		sorted := cmpopts.SortSlices(strings.Compare)
		if diff := cmp.Diff(s.plan, c.converge(template), sorted, cmpopts.EquateEmpty()); diff != "" {
			t.Errorf("%s: plan (-want +got):\n%s", s.name, diff)
		}
		all(s.check)(c)
	}
	c.destroyWithoutTrace(before)
}

func (c *conformance) source(template string) string {
	return "heat_template_version: wallaby\n" + c.variables.Replace(template)
}

// converge applies a template, and makes sure that doing it again does nothing.
func (c *conformance) converge(template string) []string {
	c.Helper()
	plan := c.pass(template)
	writes := c.wire.writes.Load()
	if again := c.pass(template); len(again) > 0 || c.wire.writes.Load() != writes {
		c.Fatalf("a second pass planned %q and made %d writes", again, c.wire.writes.Load()-writes)
	}
	for _, line := range plan {
		if words := strings.Fields(line); words[0] == "create" || words[0] == "replace" {
			c.ids[c.stack.ID(strings.TrimSuffix(words[1], ":"))] = true
		}
	}
	return plan
}

func (c *conformance) pass(template string) (plan []string) {
	c.Helper()
	result := c.stack.Converge(c.Context(), c.source(template))
	if result.Err != nil {
		c.Fatal(result.Err)
	}
	for _, change := range result.Plan.Visible() {
		plan = append(plan, change.String())
	}
	return plan
}

// destroyWithoutTrace allows for a cloud that others use at the same time. There, a trace is an
// object that mentions one of the stack's.
func (c *conformance) destroyWithoutTrace(before map[string]string) {
	c.Helper()
	c.stack.Destroy()
	after := c.inventory()
	for key, object := range after {
		_, isOld := before[key]
		mentions := func(id string) bool { return id != "" && strings.Contains(object, id) }
		if !isOld && (!c.shared || mentions(c.unique) || slices.ContainsFunc(slices.Collect(maps.Keys(c.ids)), mentions)) {
			c.Errorf("%s was left behind: %s", key, object)
		}
	}
	for key := range before {
		if _, kept := after[key]; !kept && !c.shared {
			c.Errorf("%s was not the stack's, and is gone", key)
		}
	}
}

// inventory returns every object that the project can see, as JSON.
func (c *conformance) inventory() map[string]string {
	c.Helper()
	objects := map[string]string{}
	made := []collection{networks, subnets, subnetPools, ports, trunks, routers, floatingIPs, securityGroups, qosPolicies, rbacPolicies}
	for _, in := range slices.Concat(made, computeCollections()) {
		if !c.inspects(in) {
			continue
		}
		listed, err := c.session.list(c.Context(), in, nil)
		if status := statusOf(err); err != nil && status != http.StatusNotFound && status != http.StatusForbidden {
			c.Fatal(err)
		}
		for _, object := range listed {
			objects[in.noun+" "+in.idOf(object)] = object.String()
		}
	}
	return objects
}

// inspects spares a real cloud the listings of services that the case has not called.
func (c *conformance) inspects(in collection) bool {
	_, called := c.session.endpoints.Load(in.service.name)
	return called || !c.shared
}

// expand fills in the variables of a target or a body.
func (c *conformance) expand(text string) string {
	return os.Expand(c.variables.Replace(text), c.stack.ID)
}

// all does each action in turn.
func all(actions ...action) action {
	return func(c *conformance) {
		for _, act := range actions {
			if act != nil {
				act(c)
			}
		}
	}
}

// byHand makes a call behind Damper's back. The body is YAML, or empty.
func byHand(method, target, body string) action {
	return func(c *conformance) { c.byHand(method, target, body) }
}

func (c *conformance) byHand(method, target, body string) value.Value {
	c.Helper()
	reply := c.client.Do(method, c.expand(target), parseYAML(c.T, c.expand(body)).Native())
	if reply.Status >= http.StatusBadRequest {
		c.Fatalf("%s %s: %d %s", method, target, reply.Status, reply.Text)
	}
	var answer value.Value
	_ = json.Unmarshal([]byte(reply.Text), &answer) // an answer that is not JSON is null
	return answer
}

// shows checks that a GET of the target holds all that the YAML does.
func shows(target, want string) action {
	return func(c *conformance) { c.holds(target, c.byHand(http.MethodGet, target, ""), want) }
}

// outputs checks that the stack's outputs hold all that the YAML does.
func outputs(want string) action {
	return func(c *conformance) { c.holds("the outputs", c.stack.Outputs().Reveal(), want) }
}

func (c *conformance) holds(what string, got value.Value, want string) {
	c.Helper()
	if wanted := parseYAML(c.T, c.expand(want)); !includes(got, wanted) {
		c.Errorf("%s:\nwant %s\nin   %s", what, wanted, got)
	}
}

// includes lets maps have more keys, and lists be in any order.
func includes(got, want value.Value) bool {
	if got.Kind() != want.Kind() {
		return false
	}
	switch want.Kind() {
	case value.KindMap:
		return !slices.ContainsFunc(want.Entries(), func(e value.Entry) bool { return !includes(got.Get(e.Key), e.Value) })
	case value.KindList:
		left := slices.Clone(got.Items())
		for _, item := range want.Items() {
			i := slices.IndexFunc(left, func(g value.Value) bool { return includes(g, item) })
			if i < 0 {
				return false
			}
			left = slices.Delete(left, i, i+1)
		}
		return len(left) == 0
	}
	return got.Equal(want)
}
