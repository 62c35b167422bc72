package main

import (
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/damperhq/damper/internal/sandbox"
	"github.com/damperhq/damper/internal/sandbox/sandboxtest"
	"github.com/damperhq/damper/internal/state"
	"github.com/damperhq/damper/policy"
	"github.com/damperhq/damper/providers/openstack"
	"github.com/damperhq/damper/reconcile"
	"github.com/damperhq/damper/source"
	"github.com/damperhq/damper/source/folder"
)

// guarded is a stack with one security group, on a sandbox.
type guarded struct {
	*testing.T
	*reconcile.Reconciler
	cloud *sandboxtest.Sandbox
	dir   string
}

func newGuarded(t *testing.T, port string) *guarded {
	store, err := state.Open(t.Context(), t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = store.Close() })
	cloud := sandboxtest.Start(t, sandbox.Options{})
	g := &guarded{t, &reconcile.Reconciler{Catalog: catalog(openstack.Options{ConfigFile: cloud.CloudsFile}), Store: store, Cloud: "sandbox"}, cloud, t.TempDir()}
	g.write("t.yaml", "heat_template_version: wallaby\nresources:\n  g:\n    type: OS::Neutron::SecurityGroup\n"+
		"    properties: {name: g, rules: [{protocol: tcp, port_range_min: "+port+", port_range_max: "+port+"}]}\n")
	if g.declare(""); g.apply().Condition != state.InSync {
		t.Fatal("the stack was not built")
	}
	return g
}

func (g *guarded) write(name, text string) {
	if err := os.WriteFile(filepath.Join(g.dir, name), []byte(text), 0o644); err != nil {
		g.Fatal(err)
	}
}

func (g *guarded) declare(settings string) {
	g.write("damper.yaml", "stacks: {s: {template: t.yaml, "+settings+"}}")
}

func (g *guarded) each(do func(*reconcile.Desired) *reconcile.Result) *reconcile.Result {
	files := os.DirFS(g.dir)
	results, err := g.Each(g.Context(), &reconcile.Checkout{Repository: source.Load(files), FS: files, Origin: g.dir}, nil, do)
	if err != nil {
		g.Fatal(err)
	}
	return results[0]
}

func (g *guarded) apply() *reconcile.Result {
	return g.each(func(d *reconcile.Desired) *reconcile.Result {
		return g.Apply(g.Context(), d, reconcile.Options{Repair: true})
	})
}

func (g *guarded) openByHand() {
	group := g.cloud.ID("network/security-groups", "g")
	g.cloud.Post("network/security-group-rules", object{"security_group_rule": object{"security_group_id": group, "direction": "ingress", "protocol": "tcp"}})
}

func (g *guarded) expectViolation(stands bool) {
	g.Helper()
	planned := g.each(func(d *reconcile.Desired) *reconcile.Result { return g.Plan(g.Context(), d) })
	inPlan := slices.ContainsFunc(planned.Findings, func(f policy.Finding) bool { return f.Live && f.Rule == "open-all-ports" && f.Severity == policy.Warn })
	status, err := g.Store.Status(g.Context(), "s")
	if err != nil || inPlan != stands || (len(status.Violations) == 1) != stands {
		g.Errorf("want a violation: %t; the plan has %+v, and the status %q (%v)", stands, planned.Findings, status.Violations, err)
	}
}

func TestAPortOpenedByHandIsAViolation(t *testing.T) {
	for _, settings := range []string{"mode: observe", `ignore_drift: ["g:rules"]`} {
		g := newGuarded(t, "443")
		g.expectViolation(false)
		g.declare(settings)
		g.openByHand()
		g.apply()
		g.expectViolation(true)

		g.declare("")
		if result := g.apply(); result.Condition != state.InSync || len(result.Made) != 1 {
			t.Errorf("the repair ended %s: %v", result.Condition, result.Err)
		}
		g.expectViolation(false)
	}
}

func TestTheOperatorsDenialDoesNotKeepAPortOpen(t *testing.T) {
	g := newGuarded(t, "22")
	var err error
	if g.Mandate, err = reconcile.LoadMandate(t.Context(), source.Files{"p/house.yaml": []byte("enforce: [public-ssh]")}.FS(), "/p"); err != nil {
		t.Fatal(err)
	}
	g.openByHand()
	if result := g.apply(); result.Condition != state.Denied || len(result.Repair.Made) != 1 {
		t.Errorf("the stack is %s, and its repair %+v", result.Condition, result.Repair)
	}
	g.expectViolation(false)

	g.cloud.Delete("network/security-groups/" + g.cloud.ID("network/security-groups", "g"))
	if result := g.apply(); len(result.Repair.Made) != 0 {
		t.Errorf("what the operator denies was made again: %v", result.Repair.Made)
	}
}

// logLines hands each line of a log to a test.
type logLines chan string

func (l logLines) Write(line []byte) (int, error) {
	select {
	case l <- string(line):
	default:
	}
	return len(line), nil
}

func TestTheDaemonLogsAViolation(t *testing.T) {
	g := newGuarded(t, "443")
	g.declare("mode: observe")
	g.openByHand()
	followed, err := folder.Open(g.dir, t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	lines, ended := make(logLines, 100), make(chan struct{})
	t.Cleanup(func() { <-ended })
	go func() {
		defer close(ended)
		(&reconcile.Daemon{Reconciler: g.Reconciler, Source: followed, Interval: time.Hour, Log: slog.New(slog.NewTextHandler(lines, nil))}).Run(t.Context())
	}()
	for deadline := time.After(2 * time.Minute); ; {
		select {
		case line := <-lines:
			if strings.Contains(line, "msg=violation") && strings.Contains(line, "rule=open-all-ports") {
				return
			}
		case <-deadline:
			t.Fatal("no violation was logged")
		}
	}
}
