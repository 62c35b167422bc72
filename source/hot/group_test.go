package hot_test

import (
	"strings"
	"testing"

	"github.com/damperhq/damper/internal/value"
)

func TestResourceGroupAttributes(t *testing.T) {
	for path, want := range map[string]string{
		"refs":                   "['id:g[0]', 'id:g[2]']",
		"refs, 1":                "id:g[2]",
		"refs_map":               "{'0': 'id:g[0]', '2': 'id:g[2]'}",
		"removed_rsrc_list":      "['1']",
		"name":                   "[n0, n2]",
		"deep, '%i%', 0":         "['0', '2']",
		"attributes, name":       "{'0': n0, '2': n2}",
		"resource.2":             "id:g[2]",
		"resource.2.name":        "n2",
		"resource.2, name":       "n2",
		"resource.0.deep, '%i%'": "['0']",
	} {
		w := template(`
resources:
  r: {type: T, properties: {v: {get_attr: [g, ` + path + `]}}}
  g:
    type: OS::Heat::ResourceGroup
    properties:
      count: "2"
      index_var: "%i%"
      removal_policies: [{resource_list: [1]}]
      resource_def: {type: T, metadata: {m: "%i%"}, properties: {name: n%i%, deep: {"%i%": ["%i%"]}}}
`).expand(t)
		wantValue(t, w.result(), want)
		wantValue(t, w.nodes["g[2]"].Metadata, "{m: '%i%'}")
		w.wantNeeds("r", "g")
		w.wantNeeds("g", "g/", "g[0]", "g[2]")
	}
}

const removable = `
parameters: {count: {type: number, default: 3}, remove: {type: json, default: []}, mode: {type: string, default: append}}
resources:
  g:
    type: OS::Heat::ResourceGroup
    properties:
      count: {get_param: count}
      removal_policies: [{resource_list: {get_param: remove}}]
      removal_policies_mode: {get_param: mode}
      resource_def: {type: T}
`

func TestRemovalPoliciesPersist(t *testing.T) {
	s := template(removable)
	for _, step := range []struct {
		given map[string]any
		want  string
	}{
		{nil, "g[0] g[1] g[2]"},
		{map[string]any{"remove": []string{"0"}}, "g[1] g[2] g[3]"},
		{nil, "g[1] g[2] g[3]"},
		{map[string]any{"remove": []string{"id:g[2]"}, "count": 2}, "g[1] g[3]"},
		{map[string]any{"remove": []string{"id:g[2]"}, "mode": "update"}, "g[0] g[1] g[3]"},
		{map[string]any{"mode": "update"}, "g[0] g[1] g[2]"},
	} {
		for range 2 { // a second expansion changes nothing
			s.after = s.given(step.given).expand(t)
			s.after.wantResources(step.want)
		}
	}
}

func TestAnIDThatIsNoMemberIsWarnedOf(t *testing.T) {
	s := template(removable)
	s.after = s.expand(t)
	w := s.given(map[string]any{"remove": []string{"typo"}}).try(t)
	w.wantResources("g[0] g[1] g[2]")
	w.err = w.warnings.Err()
	w.wantFaults(`the removal policy names "typo", which is no member of g`)
}

func TestANestedMemberIsRemovedByItsReference(t *testing.T) {
	for _, outputs := range []string{"{}", "{OS::stack_id: {value: {get_resource: vm}}}"} {
		s := template(strings.Replace(removable, "type: T", "type: node.yaml", 1)+"outputs: {refs: {value: {get_attr: [g, refs]}}}").
			with("node.yaml", "resources: {vm: {type: T}}\noutputs: "+outputs)
		s.after = s.expand(t)
		second := s.after.outputs.Get("refs").Index(1)
		s.given(map[string]any{"remove": []any{second}, "count": 2}).expand(t).wantResources("g[0]/vm g[2]/vm")
	}
}

func TestAGroupOfUnknownSizeIsDeferred(t *testing.T) {
	s := template(removable + "outputs: {o: {value: {get_attr: [g, refs]}}}").given(map[string]any{"count": value.Unknown("")})
	w := s.expand(t)
	w.wantResources("g?")
	wantValue(t, w.outputs, "{o: (known after apply)}")
	s.allowUnset = true
	s.expand(t).wantResources("g[0] g?")
}

func TestAFaultyGroupPrunesNothing(t *testing.T) {
	w := template(removable).given(map[string]any{"count": -1}).try(t)
	w.wantFaults("count must be an integer of at least 0, not -1")
	w.wantResources("g?")
}

func TestAMembersTypeMayBeComputed(t *testing.T) {
	w := template(`
parameters: {kind: {type: string}}
resources:
  g: {type: OS::Heat::ResourceGroup, properties: {resource_def: {type: {get_param: kind}, properties: {p: null}}}}
`).with("node.yaml", "parameters: {p: {type: string, default: own}}\nresources: {vm: {type: T, properties: {p: {get_param: p}}}}").
		given(map[string]any{"kind": "node.yaml"}).expand(t)
	wantValue(t, w.nodes["g[0]/vm"].Properties, "{p: own}")
}

func TestUpdatePoliciesBecomeEdges(t *testing.T) {
	const policy = "    update_policy: {batch_create: {max_batch_size: 2}, rolling_update: {max_batch_size: 5, min_in_service: 2}}"
	s := template(removable + policy)
	s.after = s.expand(t)
	s.after.wantNeeds("g[1]", "g/")
	s.after.wantNeeds("g[2]", "g/", "g/delay-2")
	s.after.wantNeeds("g/delay-2", "g[0]", "g[1]")
	s.expand(t).wantNeeds("g[2]", "g/", "g[1]")
	template(removable + "    update_policy: {rolling_update: {pause_time: soon}}").try(t).wantFaults("pause_time must be a number")
}

func TestPausesLieBetweenBatches(t *testing.T) {
	s := template(`
parameters: {v: {type: string, hidden: true, default: a}}
resources:
  g:
    type: OS::Heat::ResourceGroup
    update_policy: {batch_create: {max_batch_size: 2, pause_time: 5}, rolling_update: {pause_time: 30}}
    properties: {count: 3, resource_def: {type: T, properties: {p: {get_param: v}}}}
`)
	s.after = s.expand(t)
	s.after.wantNeeds("g[1]", "g/")
	s.after.wantNeeds("g[2]", "g/", "g/delay-2")
	s.after.wantNeeds("g/delay-2", "g[0]", "g[1]")
	wantValue(t, s.after.nodes["g/delay-2"].Properties, "{min_wait: 5.0}")

	w := s.expand(t)
	w.wantNeeds("g[2]", "g/", "g/pause-2")
	w.wantNeeds("g/pause-2", "g[1]")
	if after := w.nodes["g/pause-2"].Properties.Get("after"); !after.HasSecret() {
		t.Errorf("%s gives a secret away", after)
	}
}

func TestResourceChain(t *testing.T) {
	s := template(`
parameters: {together: {type: boolean, default: false}}
resources:
  c: {type: OS::Heat::ResourceChain, properties: {resources: [A, step.yaml], concurrent: {get_param: together}, resource_properties: {p: x}}}
outputs: {o: {value: {get_attr: [c, attributes, p]}}}
`).with("step.yaml", "parameters: {p: {type: string}}\noutputs: {p: {value: [{get_param: p}]}}")
	w := s.expand(t)
	w.wantNeeds("c[1]/", "c/", "c[0]")
	wantValue(t, w.outputs, "{o: {'0': x, '1': [x]}}")
	s.given(map[string]any{"together": true}).expand(t).wantNeeds("c[1]/", "c/")
}

func TestAutoScalingGroup(t *testing.T) {
	w := template(`
resources:
  g: {type: OS::Heat::AutoScalingGroup, properties: {min_size: 2, max_size: 3, resource: {type: T, properties: {p: x}}}}
outputs:
  o: {value: [{get_resource: g}, {get_attr: [g, current_size]}, {get_attr: [g, outputs_list, p]}, {get_attr: [g, outputs, p]}, {get_attr: [g, refs, 1]}]}
`).expand(t)
	w.wantResources("g/ g[0] g[1]")
	wantValue(t, w.nodes["g/"].Properties, "{min_size: 2, max_size: 3}")
	wantValue(t, w.outputs, "{o: ['id:g/', 2, [x, x], {'0': x, '1': x}, 'id:g[1]']}")
}

func TestAutoScalingGroupIgnoresStrayKeysOfItsResource(t *testing.T) {
	w := template("resources: {g: {type: OS::Heat::AutoScalingGroup, properties: {min_size: 1, resource: {type: T, propertes: {}}}}}").try(t)
	if w.wantFaults(); len(w.warnings) != 1 {
		t.Errorf("warnings are %v, want one", w.warnings)
	}
}

func TestAutoScalingGroupDropsItsOldestMembers(t *testing.T) {
	s := template(`
parameters: {size: {type: number}}
resources:
  g: {type: OS::Heat::AutoScalingGroup, properties: {min_size: {get_param: size}, max_size: 9, resource: {type: T}}}
outputs: {o: {value: {get_attr: [g, resource.0]}}}
`)
	resize := func(size int) *world {
		s.after = s.given(map[string]any{"size": size}).expand(t)
		return s.after
	}
	three := resize(3)
	resize(1).wantResources("g/ g[2]")
	wantValue(t, s.after.outputs, "{o: 'id:g[2]'}")
	resize(1).wantResources("g/ g[2]")

	s.after.nodes["g[1]"] = three.nodes["g[1]"] // its deletion still awaits approval
	resize(3).wantResources("g/ g[1] g[2] g[3]")
	resize(2).wantResources("g/ g[2] g[3]")
	resize(3).wantResources("g/ g[2] g[3] g[4]")
}

func TestDeploymentGroup(t *testing.T) {
	w := template(`
resources:
  vm: {type: Pending}
  g: {type: OS::Heat::StructuredDeployments, properties: {servers: {web: {get_resource: vm}, db: abc}, config: c}}
outputs: {o: {value: [{get_attr: [g, server, db]}, {get_attr: [g, deploy_stdouts]}]}}
`).expand(t)
	w.wantResources("vm g[web] g[db]")
	wantValue(t, w.outputs, "{o: [abc, {web: null, db: null}]}")
	if web := w.nodes["g[web]"]; web.Type != "OS::Heat::StructuredDeployment" || web.Properties.Get("server").Ref() != "vm" || web.Properties.Has("servers") {
		t.Errorf("the member is %+v", web)
	}
}
