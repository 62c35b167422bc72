package reconcile_test

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/damperhq/damper/internal/state"
	"github.com/damperhq/damper/providers"
	"github.com/damperhq/damper/reconcile"
	"github.com/damperhq/damper/source"
)

const (
	interval = time.Minute
	noEvil   = `package house
deny_evil contains {"msg": "no evil", "resource": r.address} if {
	some r in input.resources
	r.properties.shape == "evil"
}`
)

// running is a site with a daemon that follows it.
type running struct {
	*site
	stop  func()
	every time.Duration // in place of interval

	guard    sync.Mutex
	revision *source.Revision
	changed  func()
	// unwatchable fails the next Watch.
	unwatchable bool
}

func withDaemon(t *testing.T, name string, play func(d *running)) {
	scenario(t, name, func(s *site) {
		d := &running{site: s}
		d.start()
		defer func() { d.stop() }()
		play(d)
	})
}

func (d *running) start() {
	ctx, cancel := context.WithCancel(d.t.Context())
	var done sync.WaitGroup
	daemon := &reconcile.Daemon{Reconciler: d.Reconciler, Source: d, Interval: cmp.Or(d.every, interval), Log: slog.New(slog.NewTextHandler(d.t.Output(), nil))}
	done.Go(func() { daemon.Run(ctx) })
	d.stop = func() { cancel(); done.Wait() }
	synctest.Wait()
}

func (d *running) Origin() string { return "origin" }

func (d *running) Fetch(context.Context) (*source.Revision, error) {
	d.guard.Lock()
	defer d.guard.Unlock()
	if d.revision == nil {
		return nil, errors.New("the remote is unreachable")
	}
	return d.revision, nil
}

func (d *running) Watch(_ context.Context, changed func()) error {
	d.guard.Lock()
	defer d.guard.Unlock()
	if d.unwatchable {
		d.unwatchable = false
		return errors.New("the folder is gone")
	}
	d.changed = changed
	return nil
}

// push commits the files, with app as given, and lets far less than an interval pass.
func (d *running) push(app ...string) {
	if app != nil {
		d.files["app.yaml"] = template(app...)
	}
	d.guard.Lock()
	d.revision = &source.Revision{ID: d.files.Digest(), FS: maps.Clone(d.files).FS()}
	d.changed()
	d.guard.Unlock()
	d.wait(10 * time.Second)
}

func (d *running) wait(long time.Duration) {
	time.Sleep(long)
	synctest.Wait()
}

func (d *running) status(stack string, want state.Condition) state.Status {
	d.t.Helper()
	status, err := d.Store.Status(d.t.Context(), stack)
	if err != nil || status.Condition != want {
		d.t.Fatalf("%s is %s, want %s: %q %v", stack, status.Condition, want, status.Problems, err)
	}
	return status
}

func (d *running) threeStacks() {
	d.files["damper.yaml"] = []byte(`stacks:
  base: {template: base.yaml}
  app: {template: app.yaml, parameters: {net: {from_stack: [base, net]}}}
  other: {template: other.yaml}`)
	d.files["base.yaml"] = template("net Net", "outputs: {net: {value: @net }}")
	d.files["other.yaml"] = template("other Net")
	d.files["app.yaml"] = template("app Net label: x, uses: {get_param: net}", "parameters: {net: {type: string}}")
}

func TestDaemonRefusals(t *testing.T) {
	for condition, bad := range map[state.Condition][]string{
		state.Denied:          {"a Net label: y, shape: evil", "b Net"},
		state.InvalidTemplate: {"a Net label: y, shap: round", "b Net"},
	} {
		withDaemon(t, "a commit that is "+string(condition)+" changes nothing, and drift is repaired, also after a restart", func(d *running) {
			d.files["policy/house.rego"] = []byte(noEvil)
			d.push("a Net label: x")
			good := d.status("app", state.InSync).Revision
			d.writes()
			d.push(bad...)
			d.expectWrites()
			if status := d.status("app", condition); status.Applied != good || !strings.HasPrefix(status.Problems[0], "app.yaml:3: a: ") {
				d.t.Errorf("status = %+v", status)
			}
			d.stop()
			d.tamper("a", setLabel("tampered"))
			d.start()
			d.wait(time.Second)
			d.expectContents("a=x")
			d.expect("last drift", d.status("app", condition).LastDrift.Changes, "update a: label (drift)")
		})
	}
	for condition, late := range map[state.Condition]string{state.Denied: "shape", state.InvalidTemplate: "seconds"} {
		for _, seconds := range []string{"0", "90"} { // the second outlasts a pass
			withDaemon(t, "a commit found "+string(condition)+" after "+seconds+" s of building is rolled back, once", func(d *running) {
				d.files["policy/house.rego"] = []byte(noEvil)
				d.push("a Net label: x")
				d.writes()
				d.push("a Net label: x", "b Net label: evil, seconds: "+seconds, "c Net "+late+": @b.label")
				d.wait(5 * interval)
				d.expectWrites("create b", "delete b")
				d.tamper("a", setLabel("tampered"))
				d.wait(interval)
				d.expectContents("a=x")
				if problems := d.status("app", condition).Problems; len(problems) != 1 || !strings.Contains(problems[0], ": c: ") {
					d.t.Errorf("problems = %q", problems)
				}
			})
		}
	}
	withDaemon(t, "drift is repaired with the source out of reach from the start", func(d *running) {
		d.push("a Net label: x")
		d.stop()
		d.revision = nil
		d.tamper("a", setLabel("tampered"))
		d.start()
		d.wait(time.Second)
		d.expectContents("a=x")
		followed, _ := d.Store.Sources(d.t.Context())
		d.expect("problems of the source", followed[0].Problems, "the remote is unreachable")
		d.push()
		followed, _ = d.Store.Sources(d.t.Context())
		d.expect("problems of the source", followed[0].Problems)
	})
	for outputs, problem := range map[string]string{
		"outputs: {nets: {value: @net }}":      `damper.yaml:3: stack base has no output "net"; did you mean "nets"?`,
		"outputs: {net: {value: @net.label }}": "damper.yaml:3: output net of stack base has no value",
	} {
		withDaemon(t, problem, func(d *running) {
			d.threeStacks()
			d.files["base.yaml"] = template("net Net", outputs)
			d.push()
			d.expect("problems", d.status("app", state.InvalidTemplate).Problems, problem)
		})
	}
	withDaemon(t, "a bad stack holds up only those that depend on it", func(d *running) {
		d.threeStacks()
		d.files["base.yaml"] = template("net Nett")
		d.push()
		d.status("app", state.Blocked)
		d.expectContents("other")
		d.threeStacks()
		d.push()
		d.expectContents("app=x", "net", "other")
	})
}

func TestDaemon(t *testing.T) {
	withDaemon(t, "an idle pass writes nothing, to the cloud or to the state", func(d *running) {
		d.threeStacks()
		d.push()
		journal := func() string {
			content, _ := os.ReadFile(filepath.Join(d.Store.Dir(), "damper.db-wal"))
			return string(content)
		}
		before := journal()
		d.writes()
		d.wait(3 * interval)
		d.expectWrites()
		if before == "" || journal() != before {
			d.t.Error("the state's journal has changed, or was never written")
		}
	})
	withDaemon(t, "a stack follows a new output, and the old object then goes", func(d *running) {
		d.threeStacks()
		d.push()
		d.writes()
		d.files["base.yaml"] = template("net Net shape: square", "outputs: {net: {value: @net }}")
		d.push()
		d.wait(2 * interval)
		d.expectWrites("create net", "update app", "delete net")
		d.status("base", state.InSync)
	})
	withDaemon(t, "stacks that leave together go users first", func(d *running) {
		d.threeStacks()
		d.push()
		d.writes()
		d.files["damper.yaml"] = []byte("stacks: {other: {template: other.yaml}}")
		d.push()
		d.expectWrites("delete app", "delete net")
	})
	withDaemon(t, "a slow stack does not stop the repair of those that depend on it", func(d *running) {
		d.threeStacks()
		d.push()
		d.files["base.yaml"] = template("net Net", "slow Net seconds: 3000", "outputs: {net: {value: @net }}")
		d.push()
		d.tamper("app", setLabel("tampered"))
		d.wait(3 * interval)
		d.status("base", state.Applying)
		d.expectContents("app=x", "net", "other", "slow")
	})
	withDaemon(t, "drift in a stack that is only observed does not stop the repair of those that depend on it", func(d *running) {
		d.files["damper.yaml"] = []byte("stacks: {base: {template: base.yaml}, app: {template: app.yaml, parameters: {net: {from_stack: [base, net]}}}}")
		d.files["base.yaml"] = template("net Net label: x", "outputs: {net: {value: @net.label }}")
		d.push("app Net label: {get_param: net}", "parameters: {net: {type: string}}")
		d.files["damper.yaml"] = bytes.Replace(d.files["damper.yaml"], []byte("base.yaml"), []byte("base.yaml, mode: observe"), 1)
		d.push()
		d.tamper("net", nil)
		d.tamper("app", setLabel("tampered"))
		d.wait(2 * interval)
		d.status("app", state.InSync)
		d.expectContents("app=x")
	})
	withDaemon(t, "a watch that broke is set up again", func(d *running) {
		d.stop()
		d.changed, d.unwatchable = func() {}, true
		d.start()
		d.wait(interval + time.Second)
		d.push("a Net")
		d.expectContents("a")
	})
	withDaemon(t, "a long wait does not stop the repair of the rest of its stack", func(d *running) {
		d.push("slow Server seconds: 3000", "a Net label: x")
		d.tamper("a", setLabel("tampered"))
		d.wait(2 * interval)
		d.status("app", state.Applying)
		d.expectContents("a=x", "slow")
		d.wait(3000 * time.Second)
		d.status("app", state.InSync)
	})
	withDaemon(t, "a stack that is renamed by a broken commit stays", func(d *running) {
		d.push("a Net")
		d.files["damper.yaml"] = []byte("stacks: {renamed: {template: app.yaml}}")
		d.push("b Nett")
		d.status("app", state.Blocked)
		d.expectContents("a")
		d.push("b Net")
		d.expectContents("b")
	})
	withDaemon(t, "a new commit does not wait for the one before", func(d *running) {
		d.push("a Net seconds: 3000")
		d.push("b Net")
		d.status("app", state.InSync)
		d.expectContents("b")
	})
	withDaemon(t, "a build carries on after a restart", func(d *running) {
		d.push("a Server seconds: 30", "b Net uses: @a")
		d.stop()
		d.start()
		d.wait(30 * time.Second)
		d.expectWrites("create a", "create b")
	})
	withDaemon(t, "a change that keeps failing is tried less and less often", func(d *running) {
		tries := 0
		d.trouble = func(call string) error {
			if call == "create a" {
				tries++
				return providers.ErrRefused
			}
			return nil
		}
		d.push("a Net", "b Net label: x")
		d.wait(60 * interval)
		d.tamper("b", setLabel("tampered"))
		d.wait(interval)
		d.expectContents("b=x")
		if d.status("app", state.Failed); tries < 5 || tries > 12 {
			d.t.Errorf("%d tries in 60 passes", tries)
		}
	})
}
