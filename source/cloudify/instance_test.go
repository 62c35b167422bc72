package cloudify

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/damperhq/damper/internal/graph"
	"github.com/damperhq/damper/internal/value"
)

func templates(nodes ...string) string { return "node_templates:\n" + strings.Join(nodes, "") }

func root(name string, keys ...string) string {
	return fmt.Sprintf("  %s: {%s}\n", name, strings.Join(append([]string{"type: cloudify.nodes.Root"}, keys...), ", "))
}

func times(n any) string { return fmt.Sprintf("instances: {deploy: %v}", n) }

func to(kind, target string, more ...string) string {
	return fmt.Sprintf("relationships: [{type: cloudify.relationships.%s, target: %s, %s}]", kind, target, strings.Join(more, ", "))
}

// groups takes a name, members and a size for each.
func groups(each ...any) string {
	members, policies := "groups:\n", "policies:\n"
	for ; len(each) > 0; each = each[3:] {
		members += fmt.Sprintf("  %s: {members: [%s]}\n", each[0], each[1])
		policies += fmt.Sprintf("  %[1]s: {type: cloudify.policies.scaling, targets: [%[1]s], properties: {default_instances: %[2]v}}\n", each[0], each[2])
	}
	return members + policies
}

func TestInstances(t *testing.T) {
	for name, test := range map[string]struct{ body, want string }{
		"the first keeps the node's address": {templates(root("a", times(2))), "a a[1]"},
		"none":                               {templates(root("a", times(0)), root("b", to("depends_on", "a"))), "b"},
		"all to all":                         {templates(root("a", times(2)), root("b", times(2), to("connected_to", "a"))), "a a[1] b<a,a[1] b[1]<a,a[1]"},
		"all to one": {
			templates(root("a", times(2)), root("b", times(2), to("connected_to", "a", "properties: {connection_type: all_to_one}"))),
			"a a[1] b<a b[1]<a",
		},
		"contained nodes multiply": {
			templates(root("a", times(2)), root("b", times(2), to("contained_in", "a"))),
			"a a[1] b<a b[1]<a a[1]/b<a[1] a[1]/b[1]<a[1]",
		},
		"members stay within their copy": {
			templates(root("a"), root("b", to("connected_to", "a")), root("c", to("contained_in", "b")), root("d", to("depends_on", "a"))) + groups("g", "a, b", 2),
			"g[0]/a g[1]/a g[0]/b<g[0]/a g[1]/b<g[1]/a g[0]/c<g[0]/b g[1]/c<g[1]/b d<g[0]/a,g[1]/a",
		},
		"a group in a container": {
			templates(root("a", times(2)), root("b", to("contained_in", "a"))) + groups("g", "b", 2),
			"a a[1] g[0]/b<a g[1]/b<a a[1]/g[0]/b<a[1] a[1]/g[1]/b<a[1]",
		},
		"a group in a group": {
			templates(root("a"), root("b", to("depends_on", "a"))) + groups("in", "a", 2, "out", "in, b", 2),
			"out[0]/in[0]/a out[0]/in[1]/a out[1]/in[0]/a out[1]/in[1]/a out[0]/b<out[0]/in[0]/a,out[0]/in[1]/a out[1]/b<out[1]/in[0]/a,out[1]/in[1]/a",
		},
	} {
		if got := new(world).expand(t, test.body).instances(); got != test.want {
			t.Errorf("%s:\n got %s\nwant %s", name, got, test.want)
		}
	}
}

func TestIDsLastAndDifferBetweenStacks(t *testing.T) {
	small, large := new(world).expand(t, templates(root("a", times(2)))), new(world).expand(t, templates(root("a", times(3))))
	other := new(world)
	if err := other.try("other", templates(root("a")), value.Null); err != nil {
		t.Fatal(err)
	}
	if id := small.id("a[1]"); id != large.id("a[1]") || id == small.id("a") || small.id("a") == other.id("a") || !regexp.MustCompile(`^a_[0-9a-z]{6}$`).MatchString(id) {
		t.Errorf("the IDs are %s, %s, %s and %s", id, large.id("a[1]"), small.id("a"), other.id("a"))
	}

	moved := (&world{recorded: map[graph.Address]*graph.Node{"a/": small.nodes["a[1]/"]}}).expand(t, templates(root("a", times(2))))
	if moved.id("a") != small.id("a[1]") || moved.id("a[1]") == moved.id("a") {
		t.Errorf("after a move, the IDs are %s and %s", moved.id("a"), moved.id("a[1]"))
	}
}

func TestAnUnknownCountPrunesNothing(t *testing.T) {
	w := new(world)
	body := "inputs: {n: {}}\n" + templates(root("a"), root("b", to("contained_in", "a")), root("c")) + groups("g", "c", "{get_input: n}")
	if err := w.try("stack", body, value.Null.With("n", value.Unknown(""))); err != nil {
		t.Fatal(err)
	}
	for _, address := range []graph.Address{"a", "b", "g"} {
		if node := w.nodes[address]; node == nil || !node.Deferred {
			t.Errorf("%s is not deferred", address)
		}
	}
}

func TestFaults(t *testing.T) {
	create := func(operation string) string {
		return "interfaces: {cloudify.interfaces.lifecycle: {create: " + operation + "}}"
	}
	with := func(input string) string {
		return create("{implementation: run.sh, executor: central_deployment_agent, inputs: {" + input + "}}")
	}
	var bomb strings.Builder
	bomb.WriteString("inputs:\n  i0: {default: xxxxxxxxxxxxxxxx}\n")
	for i := range 40 {
		fmt.Fprintf(&bomb, "  i%d: {default: [{get_input: i%d}, {get_input: i%[2]d}]}\n", i+1, i)
	}
	for body, want := range map[string]string{
		templates(root("a", times(100)), root("b", times(100), to("contained_in", "a"))):                         "b.yaml:5: with b, the stack has more than the limit of 5000 instances",
		templates(root("a", times(300)), root("b", times(300), to("depends_on", "a"))):                           "limit of 50000 relationships",
		templates(root("a", "capabilities: {scalable: {properties: {default_instances: 3, max_instances: 2}}}")): "may have at most 2",
		templates(root("a", create("run.sh"))):                                                                   "no Compute node does",
		templates(root("a", with("script_path: {get_attribute: [SELF, x]}"))):                                    "script_path",
		templates(root("a", with("x: {get_attribute: [TARGET, x]}"))):                                            "b.yaml:4: get_attribute: TARGET is for a relationship's operations",
		templates(root("db"), root("a", with("x: {get_attribute: [dc, x]}"))):                                    `there is no node "dc"; did you mean "db"?`,
		templates(root("a", with("x: {get_property: [SELF, port]}"))):                                            `a has no property ["port"]`,
		templates(root("a", with("x: {concat: text}"))):                                                          "concat: expected a list",
		templates(root("a", with("x: {get_capability: [other, x]}"))):                                            "from_stack",
		templates(root("a", times(2)), root("b", with("x: {get_attribute: [a, x]}"))):                            "a has 2 instances",
		"inputs: {a: {default: {get_input: b}}, b: {default: {get_input: a}}}\n" + templates(root("a")):          "depends on itself",
		bomb.String() + templates(root("a")):                                                                     "larger than the limit of 16 MiB",
	} {
		if err := new(world).try("stack", body, value.Null); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.300s\nthe error is %v, want %q", body, err, want)
		}
	}
}
