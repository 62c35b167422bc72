//go:build lab

package e2e

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/damperhq/damper/internal/state"
)

// migration moves two stacks from the lab's Heat to a daemon.
type migration struct {
	*project
	*daemon
	secrets string
	stacks  map[string]string // the path in Heat's API, by name
}

func TestImportFromHeat(t *testing.T) {
	shared := os.Getenv("DAMPER_SHARED")
	if shared == "" {
		t.Skip("DAMPER_SHARED is not set")
	}
	m := &migration{project: newProject(t), secrets: t.TempDir(), stacks: map[string]string{}}
	before := m.snapshot()
	t.Cleanup(func() { m.deleteHeatStacks(t) })
	m.createStack(t, "slurm", "/host"+shared+"/reference/slurm-cluster/gc_HOT.yaml", "/host"+shared+"/reference/slurm-cluster/lab.env.yaml")
	m.createStack(t, "shop", "testdata/shop/shop.yaml", "testdata/shop/shop.env.yaml")
	m.daemon = startDaemon(t, []string{"OS_CLOUD=e2e", "OS_CLIENT_CONFIG_FILE=" + m.cloudsFile},
		"--interval", "5s", "--listen", freeAddress(t), "--secrets", m.secrets, "--allow-secret", "shop.*")

	m.refuses(t, "CREATE_IN_PROGRESS", "import", "heat", "shop")
	m.finishShop(t)
	m.awaitHeat(t, "slurm", "CREATE_COMPLETE")
	built, actions, outputs := m.snapshot(), m.serverActions(), m.heatOutputs("shop")

	m.refuseAndRehearse(t)
	same(t, "the project before the import", built, m.snapshot())
	var advice sync.Map
	m.forBoth(t, "import", func(t *testing.T, name string) {
		advice.Store(name, m.importStack(t, name))
		if name == "shop" { // as after an interruption just before the end
			must(t, os.Remove(filepath.Join(m.work, name, "damper.yaml")))
			m.importStack(t, name)
		}
	})
	m.damper(t, "plan", m.work, "--secrets", m.secrets, "--exit-code")
	m.checkOutputs(t, outputs)
	m.checkNoCanary(t)

	m.push(t, "Take over from Heat")
	for name := range m.stacks {
		m.await(t, name, state.InSync)
		m.awaitIdlePass(t, name)
	}
	same(t, "the objects after the import", keys(built), keys(m.snapshot()))
	same(t, "what was done to the servers", actions, m.serverActions())

	m.changeThroughGit(t, actions)
	changed, actions, deployments := m.snapshot(), m.serverActions(), m.List("orchestration/software_deployments")
	m.forBoth(t, "retire", func(t *testing.T, name string) {
		printed, _ := advice.Load(name)
		command := regexp.MustCompile(`(?m)^\s+damper (import heat .*--retire.*)$`).FindStringSubmatch(printed.(string))
		if command == nil {
			t.Fatalf("no advice on retiring in:\n%s", printed)
		}
		m.damper(t, append(strings.Fields(command[1]), "--yes")...)
	})
	// Heat calls a stack deleted a moment before it stops listing it.
	eventually(t, "Heat has no stack", func() bool { return len(m.List("orchestration/stacks?show_nested=true")) == 0 })
	same(t, "the project after Heat let go", changed, m.snapshot())
	same(t, "what Heat did to the servers", actions, m.serverActions())
	same(t, "Heat's deployments", deployments, m.List("orchestration/software_deployments"))
	m.damper(t, "plan", m.work, "--secrets", m.secrets, "--exit-code")

	m.stop(t)
	m.damper(t, "destroy", "--yes", "--stack", "shop")
	m.damper(t, "destroy", "--yes", "--stack", "slurm")
	same(t, "the project after destroy", before, m.snapshot())
}

// forBoth runs a step for the two stacks side by side, and ends the test if it fails.
func (m *migration) forBoth(t *testing.T, step string, do func(t *testing.T, name string)) {
	passed := t.Run(step, func(t *testing.T) {
		for name := range m.stacks {
			t.Run(name, func(t *testing.T) { t.Parallel(); do(t, name) })
		}
	})
	if !passed {
		t.FailNow()
	}
}

func freeAddress(t *testing.T) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer listener.Close()
	return listener.Addr().String()
}

func keys(snapshot map[string]string) map[string]string {
	names := map[string]string{}
	for key, description := range snapshot {
		names[key] = strings.Join(strings.Split(description, " ")[:2], " ") // the name and the status
	}
	return names
}

// createStack uses the real client, whose way of naming files the import has to undo.
func (m *migration) createStack(t *testing.T, name, template, environment string) {
	m.openstack(t, "stack", "create", "--template", template, "--environment", environment, name)
	m.stacks[name] = "orchestration/stacks/" + name + "/" + idOf(m.List("orchestration/stacks?name=" + name)[0])
}

func (m *migration) heatStatus(name string) (status, reason string) {
	stack, _ := m.Do("GET", m.stacks[name]+"?resolve_outputs=false", nil).JSON["stack"].(object)
	return fmt.Sprint(stack["stack_status"]), fmt.Sprint(stack["stack_status_reason"])
}

func (m *migration) awaitHeat(t *testing.T, name, goal string) {
	t.Helper()
	eventually(t, name+" is "+goal, func() bool {
		status, reason := m.heatStatus(name)
		if strings.HasSuffix(status, "_FAILED") {
			t.Fatalf("%s is %s: %s", name, status, reason)
		}
		return status == goal
	})
}

// deleteHeatStacks cleans up after a failure. Heat's engine hangs if a stack is deleted while its resources are still at work.
func (m *migration) deleteHeatStacks(t *testing.T) {
	for _, stack := range m.List("orchestration/stacks") {
		name := fmt.Sprint(stack["stack_name"])
		eventually(t, name+" is at rest", func() bool {
			busy := m.List(m.stacks[name] + "/resources?status=IN_PROGRESS")
			for _, r := range busy {
				if r["resource_name"] == "booted" || r["resource_name"] == "migration" {
					return true // they wait for a guest
				}
			}
			return len(busy) == 0
		})
		m.Delete(m.stacks[name])
		m.awaitHeat(t, name, "DELETE_COMPLETE")
	}
}

// finishShop plays the guests, and then gives the stack a past that its template does not tell of.
func (m *migration) finishShop(t *testing.T) {
	resources := m.stacks["shop"] + "/resources/"
	eventually(t, "the shop waits for its guests", func() bool {
		deployments := m.List("orchestration/software_deployments")
		return len(deployments) == 1 && len(m.List(m.stacks["shop"]+"/resources?name=booted&status=IN_PROGRESS")) == 1
	})
	m.Post(resources+"migration/signal", object{"deploy_status_code": 0, "version": "42"})
	for _, id := range []string{"a", "b"} {
		m.Post(resources+"handle/signal", object{"id": id, "data": "up"})
	}
	m.awaitHeat(t, "shop", "CREATE_COMPLETE")
	template := m.Get(m.stacks["shop"] + "/template")
	delete(template["resources"].(object)["spares"].(object)["properties"].(object), "desired_capacity")
	if answer := m.Do("PATCH", m.stacks["shop"], object{"template": template, "parameters": object{"removed": ""}}); answer.Status != http.StatusAccepted {
		t.Fatalf("Heat refuses the update: %v", answer.JSON)
	}
	m.awaitHeat(t, "shop", "UPDATE_COMPLETE")
}

func (m *migration) heatOutputs(name string) object {
	outputs := object{}
	for _, output := range m.Get(m.stacks[name])["stack"].(object)["outputs"].([]any) {
		outputs[fmt.Sprint(output.(object)["output_key"])] = output.(object)["output_value"]
	}
	return outputs
}

// serverActions has Nova's own record of each server's boots, rebuilds, resizes and changes of devices.
func (m *migration) serverActions() map[string]int {
	actions := map[string]int{}
	for _, server := range m.List("compute/servers") {
		actions[idOf(server)] = len(m.List("compute/servers/" + idOf(server) + "/os-instance-actions"))
	}
	return actions
}

func (m *migration) refuses(t *testing.T, why string, args ...string) {
	t.Helper()
	cmd := exec.Command(filepath.Join(m.dir, "damper"), append(args, "--secrets", m.secrets, "--yes")...)
	cmd.Dir, cmd.Env = m.work, m.env
	if out, err := cmd.CombinedOutput(); err == nil || !strings.Contains(string(out), why) || strings.Contains(string(out), "CANARY") {
		t.Fatalf("damper %s: %v, want a refusal with %q:\n%s", args, err, why, out)
	}
}

func (m *migration) supply(t *testing.T, name, secret string) {
	must(t, os.WriteFile(filepath.Join(m.secrets, name), []byte(secret+"\n"), 0o600))
}

func (m *migration) refuseAndRehearse(t *testing.T) {
	m.refuses(t, "has not been imported", "import", "heat", "shop", "--retire")
	m.refuses(t, "the secret shop.db_password", "import", "heat", "shop")
	m.supply(t, "shop.api_token", "CANARY-token")
	m.supply(t, "shop.db_password", "CANARY-mistyped")
	m.refuses(t, "db_password is not the one that Heat put into user_data", "import", "heat", "shop")
	m.supply(t, "shop.db_password", "CANARY-password")

	m.Post("orchestration/stacks", object{"stack_name": "aws", "template": "heat_template_version: 2018-08-31\n" +
		"resources: {user: {type: OS::Heat::AccessPolicy, properties: {AllowedResources: []}}}"})
	m.stacks["aws"] = "orchestration/stacks/aws/" + idOf(m.List("orchestration/stacks?name=aws")[0])
	m.awaitHeat(t, "aws", "CREATE_COMPLETE")
	m.refuses(t, "OS::Heat::AccessPolicy", "import", "heat", "aws")
	m.Delete(m.stacks["aws"])
	delete(m.stacks, "aws")

	m.run(t, m.work, filepath.Join(m.dir, "damper"), "import", "heat", "slurm", "--dry-run")
	same(t, "what git sees after refusals and a dry run", "", m.run(t, m.work, "git", "status", "--porcelain"))
	same(t, "the stacks in the state", 0, len(m.statuses(t)))
}

func (m *migration) importStack(t *testing.T, name string) string {
	return m.run(t, m.work, filepath.Join(m.dir, "damper"), "import", "heat", name, "--secrets", m.secrets, "--yes")
}

func (m *migration) outputs(t *testing.T) (outputs object) {
	must(t, json.Unmarshal([]byte(m.damper(t, "output", "--stack", "shop", "--show-secrets", "--format", "json")), &outputs))
	return outputs
}

func (m *migration) checkOutputs(t *testing.T, heats object) {
	ours := m.outputs(t)
	if !strings.Contains(fmt.Sprint(heats["private_key"]), "PRIVATE KEY") || len(heats["spares"].([]any)) != 2 || heats["web"].(object)["2"] == nil {
		t.Fatalf("Heat did not build what the test is about: %v", heats)
	}
	ours["notify"] = heats["notify"] // the one that has to differ
	same(t, "the outputs", heats, ours)
}

func (m *migration) checkNoCanary(t *testing.T) {
	must(t, fs.WalkDir(os.DirFS(m.work), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		text, err := os.ReadFile(filepath.Join(m.work, name))
		if !strings.HasPrefix(name, ".git/") && regexp.MustCompile(`CANARY|file://`).Match(text) {
			t.Errorf("%s:\n%s", name, text)
		}
		return err
	}))
}

func (m *migration) edit(t *testing.T, name, old, replacement string) {
	text, err := os.ReadFile(filepath.Join(m.work, name))
	if must(t, err); !strings.Contains(string(text), old) {
		t.Fatalf("%s lacks %q:\n%s", name, old, text)
	}
	m.write(t, name, strings.Replace(string(text), old, replacement, 1))
}

// changeThroughGit adds a server to each stack, and changes some that Heat built in place.
func (m *migration) changeThroughGit(t *testing.T, actions map[string]int) {
	m.edit(t, "slurm/template.yaml", "count: 1", "count: 2")
	m.edit(t, "slurm/environment.yaml", "project_name: slurm", "project_name: hpc")
	m.edit(t, "shop/environment.yaml", "size: 2", "size: 3")
	m.push(t, "Grow both stacks")

	// The wait is for three signals, of which Heat has heard two.
	reply, err := http.Post(fmt.Sprint(m.outputs(t)["notify"]), "application/json", strings.NewReader(`{"id": "c"}`))
	must(t, err)
	must(t, reply.Body.Close())
	for name := range m.stacks {
		m.await(t, name, state.InSync)
	}

	now := m.serverActions()
	same(t, "the number of servers", len(actions)+2, len(now))
	maps.DeleteFunc(now, func(id string, _ int) bool { return actions[id] == 0 })
	same(t, "what was done to Heat's servers", actions, now)
	sql := m.Get("compute/servers/" + m.ID("compute/servers", "slurm-sql0"))["server"].(object)
	same(t, "the metadata of a server", "hpc", sql["metadata"].(object)["project_name"])
	if web := m.outputs(t)["web"].(object); web["1"] != nil || web["3"] == nil {
		t.Errorf("the removed member came back: %v", web)
	}
}
