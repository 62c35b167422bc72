package hot_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/damperhq/damper/internal/stacktest"
	"github.com/damperhq/damper/providers/local"
)

// These tests run what the compiler keeps in barriers through the real reconciler and its records.

func newStack(t *testing.T) *stacktest.Stack {
	s := stacktest.New(t, "", local.New(nil))
	s.Write("member.yaml", "heat_template_version: rocky\nresources: {r: {type: OS::Heat::TestResource}}")
	return s
}

func wantChanges(t *testing.T, got []string, want ...string) {
	t.Helper()
	if slices.Sort(got); !slices.Equal(got, want) {
		t.Errorf("changes are %q, want %q", got, want)
	}
}

func TestARemovedMemberStaysRemoved(t *testing.T) {
	s := newStack(t)
	group := func(count int, removed string) string {
		return fmt.Sprintf(`
heat_template_version: rocky
resources:
  g:
    type: OS::Heat::ResourceGroup
    properties: {count: %d, removal_policies: [{resource_list: [%s]}], resource_def: {type: member.yaml}}
outputs: {refs: {value: {get_attr: [g, refs]}}}`, count, removed)
	}
	s.Apply(group(3, ""))
	wantChanges(t, s.Apply(group(2, s.Outputs().Get("refs").Index(1).String())), "delete g[1]/r")
	wantChanges(t, s.Apply(group(3, "")), "create g[3]/r")
}

func TestARollingUpdatePausesOnlyAfterAChange(t *testing.T) {
	s := newStack(t)
	const text = `
heat_template_version: rocky
resources:
  g:
    type: OS::Heat::ResourceGroup
    update_policy: {rolling_update: {pause_time: %v}}
    properties: {count: 2, resource_def: {type: OS::Heat::TestResource, properties: {value: %s}}}`
	s.Apply(fmt.Sprintf(text, 3600, "a"))
	wantChanges(t, s.Apply(fmt.Sprintf(text, 0.1, "a")), "update g/pause-1: seconds")
	want := []string{"update g[0]: value", "update g/pause-1: after", "update g[1]: value"}
	if got := s.Apply(fmt.Sprintf(text, 0.1, "b")); !slices.Equal(got, want) {
		t.Errorf("changes are %q, want %q", got, want)
	}
}

func TestAnImmutableParameterIsRecordedWithNoOtherChange(t *testing.T) {
	s := newStack(t)
	const text = "heat_template_version: rocky\nparameters: {p: {type: string, hidden: true, default: %s, immutable: %v}}"
	s.Apply(fmt.Sprintf(text, "a", false))
	s.Apply(fmt.Sprintf(text, "a", true))
	if err := s.Try(fmt.Sprintf(text, "b", true)); err == nil || !strings.Contains(err.Error(), "immutable") {
		t.Errorf("changing it gives %v", err)
	}
	s.Apply(fmt.Sprintf(text, "b", false))
	s.Apply(fmt.Sprintf(text, "b", true))
}

func TestAShapeThatApplyRevealsIsBuiltAndKept(t *testing.T) {
	s := newStack(t)
	s.Write("maybe.yaml", `
heat_template_version: rocky
parameters: {size: {type: number}}
resources: {r: {type: OS::Heat::TestResource, condition: {equals: [{get_param: size}, 2]}}}`)
	const text = `
heat_template_version: rocky
resources:
  size: {type: OS::Heat::TestResource, properties: {value: "%s", update_replace: true}}
  maybe: {type: maybe.yaml, properties: {size: {get_attr: [size, output]}}}
  g: {type: OS::Heat::ResourceGroup, properties: {count: {get_attr: [size, output]}, resource_def: {type: member.yaml}}}`
	ids := func() []string { return []string{s.ID("maybe/r"), s.ID("g[0]/r"), s.ID("g[1]/r")} }
	s.Apply(fmt.Sprintf(text, "2"))
	before := ids()
	s.Apply(fmt.Sprintf(text, "02"))
	if slices.Contains(before, "") || !slices.Equal(ids(), before) {
		t.Errorf("IDs went from %q to %q", before, ids())
	}
}
