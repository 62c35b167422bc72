package script_test

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/damperhq/damper/internal/state"
)

func saying(who string, operations ...string) []string {
	var all []string
	for _, name := range operations {
		all = append(all, name+": "+say(who+" "+name))
	}
	return all
}

func TestOperationsRunInCloudifysOrder(t *testing.T) {
	r := newRig(t)
	links := []string{"preconfigure", "postconfigure", "establish", "unlink"}
	b := nodes(
		node("web", saying("web", "postdelete", "delete", "stop", "prestop", "poststart", "start", "configure", "create", "precreate")...),
		related("connected_to", "db", strings.Join(saying("source", links...), ","), strings.Join(saying("target", links...), ",")),
		node("db", saying("db", "create", "start", "stop", "delete")...),
	)
	r.Apply(b)
	r.heard("db create", "db start", "web precreate", "web create", "source preconfigure", "target preconfigure", "web configure",
		"source postconfigure", "target postconfigure", "web start", "web poststart", "source establish", "target establish")
	r.Apply(b)
	r.heard()
	r.Destroy()
	r.heard("web prestop", "web stop", "target unlink", "source unlink", "web delete", "web postdelete", "db stop", "db delete")
}

func TestScalingTouchesOnlyTheNewAndTheLeaving(t *testing.T) {
	r := newRig(t)
	r.script("create.sh", `say create; ctx instance runtime-properties me "$(ctx instance id)"`)
	r.script("join.sh", `before=$(ctx target instance runtime-properties members || true); sleep 0.1
ctx target instance runtime-properties members "$before+"`)
	r.script("leave.sh", `before=$(ctx target instance runtime-properties members); ctx target instance runtime-properties members "${before%+}"`)
	r.script("delete.sh", `[ "$ME" = "$(ctx instance id)" ] && say delete`)
	pool := func(count int) string {
		return nodes(
			node("balancer", "create: "+say("balancer")),
			node("web", "create: "+run("create.sh"), "delete: "+run("delete.sh", "inputs: {ME: {get_attribute: [SELF, me]}}")),
			related("connected_to", "balancer", "", "establish: "+run("join.sh")+", unlink: "+run("leave.sh")),
			node("monitor", "start: "+say("monitor")),
			related("connected_to", "web", "preconfigure: "+say("watch")+", unlink: "+say("unwatch"), ""),
		) + scaled(count, "web") + "outputs: {members: {value: {get_attribute: [balancer, members]}}}"
	}
	members := func(want string) {
		t.Helper()
		if got := r.Outputs().Get("members").Text(); got != want {
			t.Errorf("the balancer has the members %q, want %q", got, want)
		}
	}
	r.Apply(pool(1))
	r.heard("balancer", "create", "watch", "monitor")

	for _, change := range r.Apply(pool(3)) {
		if !strings.HasPrefix(change, "create ") || !strings.Contains(change, "pool[1]") && !strings.Contains(change, "pool[2]") {
			t.Errorf("scaling out plans to %s", change)
		}
	}
	r.heard("create", "create", "watch", "watch")
	members("+++")

	if result := r.unapproved(pool(2)); result.Condition != state.AwaitsApproval {
		t.Errorf("scaling in without approval is %s: %v", result.Condition, result.Err)
	}
	r.heard()
	r.Apply(pool(2))
	r.heard("unwatch", "delete")
	members("++")
}

func TestAnInstanceThatComesBackStartsAfresh(t *testing.T) {
	r := newRig(t)
	r.script("create.sh", `say "found [$(ctx instance runtime-properties mark 2>/dev/null)]"; ctx instance runtime-properties mark old`)
	for _, count := range []int{1, 0, 1} {
		r.Apply(nodes(node("web", "create: "+run("create.sh"))) + scaled(count, "web"))
	}
	r.heard("found []", "found []")
}

func TestAnEditRunsAgainWhatFollowsOnceApproved(t *testing.T) {
	r := newRig(t)
	r.script("create.sh", `say "create $V"; ctx instance runtime-properties version "$V"`)
	with := func(version string) string {
		return nodes(
			node("db", "precreate: "+say("precreate"), "create: "+run("create.sh", "inputs: {V: "+version+"}"), "start: "+say("start"), "delete: "+say("delete")),
			node("schema", "configure: "+say("schema")), related("contained_in", "db", "", ""),
			node("reader", "create: "+say("{concat: ['reader ', {get_attribute: [db, version]}]}")), related("depends_on", "schema", "", ""),
			node("bystander", "create: "+say("bystander")), related("depends_on", "reader", "", ""),
		)
	}
	r.Apply(with("one"))
	r.heard("precreate", "create one", "start", "schema", "reader one", "bystander")

	same(t, "the plan", []string{"update db/create: inputs", "update db/start: follows", "update schema/configure: follows"}, r.Plan(with("two")))
	if result := r.unapproved(with("two")); result.Condition != state.AwaitsApproval {
		t.Errorf("without approval, the stack is %s: %v", result.Condition, result.Err)
	}
	r.heard()
	r.Apply(with("two"))
	r.heard("create two", "start", "schema", "reader two")
}

func TestEditingOrDroppingAnUninstallScriptRunsNothing(t *testing.T) {
	r := newRig(t)
	r.Apply(nodes(node("db", "stop: "+say("stop"), "delete: "+say("old"))))
	if result := r.unapproved(nodes(node("db", "delete: "+say("new")))); result.Condition != state.InSync {
		t.Errorf("the stack is %s: %v", result.Condition, result.Err)
	}
	r.heard()
	r.Destroy()
	r.heard("new")
}

func TestAnInstallThatFailedHalfWayIsUndone(t *testing.T) {
	r := newRig(t)
	r.script("create.sh", `ctx instance runtime-properties disk /half/made; echo no space left >&2; exit 3`)
	r.script("stop.sh", `say stop; ctx instance runtime-properties last word`)
	_ = r.fails(nodes(
		node("base", "stop: "+run("stop.sh"), "delete: "+say("{concat: ['delete after ', {get_attribute: [SELF, last]}]}")),
		node("db", "create: "+run("create.sh", "max_retries: 0"), "stop: "+say("never started"), "delete: "+say("{get_attribute: [SELF, disk]}")),
		related("depends_on", "base", "", ""),
		node("web", "delete: "+say("never begun")), related("depends_on", "db", "", ""),
	), "db/create", "no space left", "damper logs --stack "+r.Name)
	r.Destroy()
	r.heard("/half/made", "stop", "delete after word")
}

func TestAFailedUninstallIsNotRunOnAnInstanceThatCameBack(t *testing.T) {
	r := newRig(t)
	r.script("delete.sh", `say delete; [ -e "$DIR/fixed" ]`)
	pool := func(count int) string {
		return nodes(node("web", "create: "+say("create"), "delete: "+run("delete.sh", "max_retries: 0"))) + scaled(count, "web")
	}
	r.Apply(pool(1))
	_ = r.fails(pool(0), "pool[0]/web/delete")
	r.heard("create", "delete")
	r.touch("fixed")
	r.Apply(pool(1))
	r.heard("create")
	r.Destroy()
	r.heard("delete")
}

func TestAnUninstallHasItsFilesWithoutTheRepository(t *testing.T) {
	r := newRig(t)
	r.Write("conf/bye.txt", "goodbye")
	r.Write("unrelated.txt", "one")
	r.script("delete.sh", `name=bye; say "$(cat "$(ctx download-resource conf/$name.txt)")"`)
	b := nodes(node("db", "delete: "+run("delete.sh")))
	r.Apply(b)
	r.Write("unrelated.txt", "two")
	same(t, "the plan", nil, r.Plan(b))
	r.Destroy()
	r.heard("goodbye")
}

func TestAnUninstallSeesPropertiesThatAreAttributes(t *testing.T) {
	r := newRig(t)
	r.script("create.sh", `ctx instance runtime-properties port 8080`)
	r.script("delete.sh", `say "$(ctx node properties port)"`)
	web := strings.Replace(node("web", "delete: "+run("delete.sh")), "Root", "WebServer\n    properties: {port: {get_attribute: [db, port]}}", 1)
	r.Apply(nodes(node("db", "create: "+run("create.sh")), web, related("depends_on", "db", "", "")))
	r.Destroy()
	r.heard("8080")
}

func TestAMoveKeepsInstancesAndRunsNothing(t *testing.T) {
	r := newRig(t)
	with := func(name string) string {
		return nodes(
			node(name, "create: "+say("create"), "delete: "+say("delete")),
			node("web"), related("connected_to", name, "establish: "+say("establish")+", unlink: "+say("unlink"), ""),
		)
	}
	r.Apply(with("db"))
	r.heard("create", "establish")
	r.moved = map[string]string{"db": "store"}
	for range 2 {
		if result := r.unapproved(with("store")); result.Err != nil {
			t.Fatal(result.Err)
		}
	}
	r.Apply(with("store"))
	r.heard()
	r.Destroy()
	r.heard("unlink", "delete")
}

func TestScriptsDoNotInheritTheEnvironment(t *testing.T) {
	r := newRig(t)
	r.script("env.sh", `say "$(env)"`)
	r.Apply(nodes(node("db", "create: "+run("env.sh"))))
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); !slices.Contains([]string{"PATH", "LANG", "SHLVL", "_"}, name) && slices.Contains(r.peek(), variable) {
			t.Errorf("the script has %s", name)
		}
	}
}
