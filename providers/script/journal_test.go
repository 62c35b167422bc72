package script_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/damperhq/damper/internal/lifecycle"
	"github.com/damperhq/damper/internal/remote/remotetest"
	"github.com/damperhq/damper/internal/state"
	"github.com/damperhq/damper/providers/script"
)

func TestRetriesAreBounded(t *testing.T) {
	for name, test := range map[string]struct {
		body, settings string
		attempts       int
		failure        string
	}{
		"by default":           {body: "exit 1", attempts: 3, failure: "after 3 attempts"},
		"by max_retries":       {body: "exit 1", settings: "max_retries: 1", attempts: 2, failure: "after 2 attempts"},
		"until it works":       {body: `[ "$(ctx operation retry-number)" = 1 ]`, settings: "max_retries: -1", attempts: 2},
		"not after an abort":   {body: "ctx abort-operation 'wrong kernel'", attempts: 1, failure: "wrong kernel"},
		"longer when it asks":  {body: `[ "$(ctx operation retry-number)" = 4 ] || ctx retry-operation 'not yet'`, attempts: 5},
		"when it asks too":     {body: "ctx retry-operation 'not yet'", settings: "max_retries: 1", attempts: 2, failure: "not yet"},
		"by its timeout, each": {body: "await never", settings: "timeout: 3, max_retries: 0", attempts: 1, failure: "timeout of 3s"},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			r.script("try.sh", test.body)
			b := nodes(node("db", "create: "+run("try.sh", "retry_interval: 0", test.settings)))
			if test.failure == "" {
				r.Apply(b)
			} else {
				_ = r.fails(b, test.failure)
			}
			if journal, log := r.journal("db/create"); journal.Attempts != test.attempts {
				t.Errorf("%d attempts, want %d:\n%s", journal.Attempts, test.attempts, log)
			}
		})
	}
}

func TestTheTimeoutBoundsEndlessRetries(t *testing.T) {
	r := newRig(t)
	r.start(func(o *script.Options) { o.Timeout = 2 * time.Second })
	r.script("try.sh", "exit 1")
	_ = r.fails(nodes(node("db", "create: "+run("try.sh", "max_retries: -1", "retry_interval: 0.1"))), "within 2s")
}

func TestADaemonLeavesAFailedScriptUntilItChangesOrIsAsked(t *testing.T) {
	r := newRig(t)
	r.start(unattended)
	r.script("try.sh", "say try; exit 1")
	b := nodes(node("db", "create: "+run("try.sh", "max_retries: 0"), "start: "+say("start")))
	edit := func(change func(*state.Operation)) {
		journal, _ := r.journal("db/create")
		if failed, err := r.store.ChangeFailedOperation(t.Context(), journal.ID, change); !failed {
			t.Fatalf("it has not failed (%v)", err)
		}
	}
	_ = r.fails(b, "status 1")
	_ = r.fails(b, "status 1", "damper retry")
	r.heard("try")

	edit(func(o *state.Operation) { o.Retry = true })
	_ = r.fails(b, "status 1")
	_ = r.fails(b, "status 1")
	r.heard("try")

	r.script("try.sh", "say changed; exit 2")
	if result := r.unapproved(b); result.Condition != state.Failed {
		t.Errorf("the stack is %s", result.Condition)
	}
	r.heard("changed")

	edit(func(o *state.Operation) { o.Stage = state.Skipped })
	r.Apply(b)
	r.heard("start")
}

func TestAScriptThatWasCutOffRunsAgain(t *testing.T) {
	r := newRig(t)
	r.script("slow.sh", `say "begin $(ctx -j operation retry-number)"; await go; say end`)
	b := nodes(node("db", "create: "+say("create"), "configure: "+run("slow.sh"), "start: "+say("start")))
	r.interrupt(b, "begin 0")
	r.provider.Close()
	r.touch("go")
	r.start(unattended)
	if result := r.unapproved(b); result.Condition != state.InSync {
		t.Errorf("the stack is %s: %v", result.Condition, result.Err)
	}
	r.heard("create", "begin 0", "begin 1", "end", "start")
}

func TestADaemonKeepsToMaxRetriesAfterARestart(t *testing.T) {
	r := newRig(t)
	r.script("slow.sh", `say begin; await never`)
	b := nodes(node("db", "create: "+run("slow.sh", "max_retries: 0")))
	r.interrupt(b, "begin")
	r.provider.Close()
	r.start(unattended)
	_ = r.fails(b, "cut off", "max_retries")
	r.heard("begin")
}

func TestAnotherProcessWaitsForARunningScript(t *testing.T) {
	r := newRig(t)
	r.script("slow.sh", `say begin; await go; say end`)
	b := nodes(node("db", "create: "+run("slow.sh"), "start: "+say("start")))
	r.interrupt(b, "begin")
	defer r.provider.Close()
	r.start(nil)
	same(t, "the plan", []string{"wait db/create", "create db/start"}, r.Plan(b))
	time.AfterFunc(300*time.Millisecond, func() { r.touch("go") })
	r.Apply(b)
	r.heard("begin", "end", "start")
}

func TestDestroyStopsARunningScriptFirst(t *testing.T) {
	r := newRig(t)
	r.script("slow.sh", `trap 'say stopped; exit 1' TERM; say begin; await never`)
	r.interrupt(nodes(node("db", "create: "+run("slow.sh"), "delete: "+say("delete"))), "begin")
	r.Destroy()
	r.heard("begin", "stopped", "delete")
}

func TestSecretsAreMaskedWhereverScriptsTakeThem(t *testing.T) {
	r := newRig(t)
	r.secrets["key"] = "CANARY first line\nCANARY second line\n"
	r.script("copy.sh", `echo "$KEY" | sed 's/^/> /'; ctx instance runtime-properties copy "key: $(echo "$KEY" | tail -n 2)"`)
	r.script("leak.sh", `ctx logger info "$(ctx instance runtime-properties copy)"; ctx abort-operation "bad $(ctx instance runtime-properties copy)"`)
	with := func(operations ...string) string {
		copying := "create: " + run("copy.sh", "inputs: {KEY: {get_secret: key}}")
		return nodes(node("db", append(operations, copying)...)) + "outputs: {copy: {value: {get_attribute: [db, copy]}}}"
	}
	r.Apply(with())
	if got := r.Outputs().Get("copy").Reveal().Text(); got != "key: CANARY second line" {
		t.Errorf("the output is %q", got)
	}
	shown := r.Outputs().String() + r.fails(with("start: "+run("leak.sh")), "bad key: ******").Error()
	_, copying := r.journal("db/create")
	_, leaking := r.journal("db/start")
	if shown += copying + leaking; strings.Contains(shown, "CANARY") || !strings.Contains(copying, "> ******") {
		t.Errorf("this is shown:\n%s", shown)
	}
}

func TestTheLogIsBounded(t *testing.T) {
	r := newRig(t)
	r.script("loud.sh", `seq 20000; head -c 10000 /dev/zero | tr '\0' x`)
	r.Apply(nodes(node("db", "create: "+run("loud.sh"))))
	if _, log := r.journal("db/create"); len(log) > 256<<10 || !strings.Contains(log, "20000\n") || strings.Contains(log, "\n1\n") || !strings.Contains(log, "x…") {
		t.Errorf("the log has %d bytes, and starts %.40q", len(log), log)
	}
}

func overSSH(server *remotetest.Server, password string) string {
	return nodes(fmt.Sprintf(`  machine:
    type: cloudify.nodes.Compute
    properties: {agent_config: {user: %[1]s, password: %[2]s, port: %[3]d}}
    interfaces: {cloudify.interfaces.lifecycle: {create: %[4]s}}
`, remotetest.User, password, server.Port, run("boot.sh")),
		node("app", "create: {implementation: say.sh, inputs: {WORDS: hello, TOKEN: {get_secret: token}}}", "delete: {implementation: say.sh, inputs: {WORDS: {get_secret: token}}}"),
		related("contained_in", "machine", "", ""))
}

func TestAnAgentsScriptsRunOnItsMachineAndSurviveRotation(t *testing.T) {
	r, server := newRig(t), remotetest.Start(t)
	r.start(func(o *script.Options) { o.KnownHosts = []string{remotetest.File(t, "")} })
	r.script("boot.sh", "ctx instance runtime-properties ip "+server.Host)
	r.secrets["token"] = "first token"
	r.Apply(overSSH(server, remotetest.Password))
	r.heard("hello")
	if len(server.Commands()) == 0 {
		t.Error("nothing ran over SSH")
	}
	records, _ := r.store.Records(t.Context(), r.Name)
	for _, record := range records {
		if strings.Contains(record.Properties.String(), remotetest.Password) {
			t.Errorf("the password is not secret in %s", record.Address)
		}
	}

	r.secrets["token"] = "second\ntoken"
	same(t, "the plan", nil, r.Plan(overSSH(server, "another")))
	r.Apply(overSSH(server, remotetest.Password))
	r.heard()

	// The key that the machine showed first is the only one that it may have.
	other := remotetest.Start(t)
	r.Apply(overSSH(other, remotetest.Password))
	_ = r.fails(nodes(strings.Split(strings.SplitAfter(overSSH(other, remotetest.Password), "node_templates:\n")[1], "  app:")[0]), "key")
	r.heard()
	r.Apply(overSSH(server, remotetest.Password))
	r.heard("hello")
	r.Destroy()
	r.heard("second", "token")
}

func TestScriptsAreRefusedBeforeAnyWriteUntilAllowed(t *testing.T) {
	r, server := newRig(t), remotetest.Start(t)
	r.script("boot.sh", "say boot")
	for allowed, missing := range map[string]string{lifecycle.SSH: lifecycle.OpsHost, lifecycle.OpsHost: lifecycle.SSH} {
		r.start(func(o *script.Options) { o.Limits.Scripts = []string{allowed} })
		_ = r.fails(overSSH(server, remotetest.Password), "--allow-scripts "+missing, "allow_scripts: ["+missing+"]")
	}
	if records, _ := r.store.Records(t.Context(), r.Name); len(records) > 0 {
		t.Errorf("%d records were written", len(records))
	}
	r.heard()
}

func TestAnUninstallIsRefusedUntilAllowed(t *testing.T) {
	r := newRig(t)
	r.Apply(nodes(node("db", "delete: "+say("delete"))))
	r.start(func(o *script.Options) { o.Limits.Scripts = nil })
	removal, _ := r.Reconciler.Removal(t.Context(), r.Name)
	if err := r.Reconciler.Plan(t.Context(), removal).Err; err == nil || !strings.Contains(err.Error(), "--allow-scripts") {
		t.Errorf("the error is %v", err)
	}
	r.heard()
	r.start(nil)
}

func TestAHeatTemplateCannotNameTheType(t *testing.T) {
	r := newRig(t)
	r.Apply(nodes(node("db", "create: "+say("create"))))
	template := "heat_template_version: wallaby\nresources:\n  sneak: {type: " + lifecycle.Operation + ", %s}"
	_ = r.fails(fmt.Sprintf(template, "properties: {when: install, operation: x, task: script_runner.tasks.run, script: 'true'}"), "a template cannot name it")
	_ = r.fails(fmt.Sprintf(template, "external_id: "+r.ID("db/create")), "not found")
}
