package script_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/damperhq/damper/internal/lifecycle"
	"github.com/damperhq/damper/internal/permit"
	"github.com/damperhq/damper/internal/stacktest"
	"github.com/damperhq/damper/internal/state"
	"github.com/damperhq/damper/internal/value"
	"github.com/damperhq/damper/providers"
	"github.com/damperhq/damper/providers/local"
	"github.com/damperhq/damper/providers/script"
	"github.com/damperhq/damper/reconcile"
	"github.com/damperhq/damper/source"
	"github.com/google/go-cmp/cmp"
)

// rig runs real scripts on the ops host. They leave a trail in a folder of the test's, and so are not confined.
type rig struct {
	*stacktest.Stack
	t        *testing.T
	store    *state.Store
	dir      string
	provider *script.Provider
	secrets  map[string]string
	files    source.Files
	moved    map[string]string
}

func newRig(t *testing.T) *rig {
	t.Helper()
	t.Parallel()
	store, err := state.Open(t.Context(), t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	r := &rig{t: t, store: store, dir: t.TempDir(), secrets: map[string]string{}, files: source.Files{}}
	t.Cleanup(func() {
		r.provider.Close()
		_ = store.Close()
	})
	r.Stack = stacktest.NewIn(t, store, "")
	r.Reconciler.Secret = func(name string) (value.Value, error) { return value.String(r.secrets[name]), nil }
	r.start(nil)
	r.script("say.sh", `say "$WORDS"`)
	return r
}

// start stands for a new process. The old one goes on unless it is closed.
func (r *rig) start(change func(*script.Options)) {
	options := script.Options{Store: r.store, Limits: permit.Limits{Scripts: []string{lifecycle.OpsHost, lifecycle.SSH}}, Unconfined: true}
	if change != nil {
		change(&options)
	}
	r.provider = script.New(options)
	r.Reconciler.Catalog = providers.NewCatalog(r.provider, local.New(nil))
}

func unattended(options *script.Options) { options.Unattended = true }

// script writes one that can say things, and wait for a file.
func (r *rig) script(name, body string) {
	text := fmt.Sprintf(`DIR='%s'
say() { echo "$*" >> "$DIR/trail"; }
await() { until [ -e "$DIR/$1" ]; do sleep 0.05; done; }
%s
`, r.dir, body)
	r.files[name] = []byte(text)
	r.Write(name, text)
}

func (r *rig) touch(name string) {
	if err := os.WriteFile(filepath.Join(r.dir, name), nil, 0o600); err != nil {
		r.t.Fatal(err)
	}
}

func (r *rig) peek() []string {
	data, _ := os.ReadFile(filepath.Join(r.dir, "trail"))
	return slices.DeleteFunc(strings.Split(string(data), "\n"), func(line string) bool { return line == "" })
}

// heard checks what scripts have said since the last check.
func (r *rig) heard(want ...string) {
	r.t.Helper()
	same(r.t, "the trail", want, r.peek())
	_ = os.Remove(filepath.Join(r.dir, "trail"))
}

// interrupt applies until a script has said something, and ends the pass there.
func (r *rig) interrupt(blueprint, said string) {
	r.t.Helper()
	ctx, cancel := context.WithTimeout(r.t.Context(), 2*time.Minute)
	defer cancel()
	go func() {
		for ctx.Err() == nil && !slices.Contains(r.peek(), said) {
			time.Sleep(20 * time.Millisecond)
		}
		cancel()
	}()
	r.Converge(ctx, blueprint)
}

// unapproved is a pass with no approval.
func (r *rig) unapproved(blueprint string) *reconcile.Result {
	r.t.Helper()
	r.files["stack.yaml"] = []byte(blueprint)
	repository := &source.Repository{Stacks: []*source.Stack{{Name: r.Name, Template: "stack.yaml", Moved: r.moved}}}
	results, err := r.Reconciler.Each(r.t.Context(), &reconcile.Checkout{Repository: repository, FS: r.files.FS(), Origin: r.Name}, nil, func(d *reconcile.Desired) *reconcile.Result {
		return r.Reconciler.Apply(r.t.Context(), d, reconcile.Options{})
	})
	if err != nil {
		r.t.Fatal(err)
	}
	return results[0]
}

func (r *rig) fails(blueprint string, parts ...string) error {
	r.t.Helper()
	err := r.Try(blueprint)
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			r.t.Fatalf("the error is %v, and lacks %q", err, part)
		}
	}
	return err
}

func (r *rig) journal(address string) (*state.Operation, string) {
	r.t.Helper()
	operations, err := r.store.Operations(r.t.Context(), r.Name)
	i := slices.IndexFunc(operations, func(o *state.Operation) bool { return string(o.Address) == address })
	if i < 0 {
		r.t.Fatalf("no journal at %s (%v)", address, err)
	}
	lines, _ := r.store.Log(r.t.Context(), operations[i].ID)
	var log strings.Builder
	for _, line := range lines {
		fmt.Fprintln(&log, line.Text)
	}
	return operations[i], log.String()
}

func same(t *testing.T, what string, want, got []string) {
	t.Helper()
	if diff := cmp.Diff(strings.Join(want, "\n"), strings.Join(got, "\n")); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func blueprint(body string) string {
	return "tosca_definitions_version: cloudify_dsl_1_3\nimports: [http://www.getcloudify.org/spec/cloudify/4.6/types.yaml, plugin:cloudify-fabric-plugin]\n" + body
}

// run returns an operation for the ops host; more holds its other keys.
func run(file string, more ...string) string {
	return "{" + strings.Join(append([]string{"implementation: " + file, "executor: central_deployment_agent"}, more...), ", ") + "}"
}

func say(words string) string { return run("say.sh", "inputs: {WORDS: "+words+"}") }

// node returns a node with lifecycle operations, each given as "name: operation".
func node(name string, operations ...string) string {
	return fmt.Sprintf("  %s:\n    type: cloudify.nodes.Root\n    interfaces: {cloudify.interfaces.lifecycle: {%s}}\n", name, strings.Join(operations, ", "))
}

func nodes(all ...string) string { return blueprint("node_templates:\n" + strings.Join(all, "")) }

// related follows a node, and gives it a relationship with operations on the source's side and on the target's.
func related(kind, target, onSource, onTarget string) string {
	return fmt.Sprintf(`    relationships:
      - type: cloudify.relationships.%s
        target: %s
        source_interfaces: {cloudify.interfaces.relationship_lifecycle: {%s}}
        target_interfaces: {cloudify.interfaces.relationship_lifecycle: {%s}}
`, kind, target, onSource, onTarget)
}

func scaled(count int, members string) string {
	return fmt.Sprintf(`groups: {pool: {members: [%s]}}
policies: {size: {type: cloudify.policies.scaling, targets: [pool], properties: {default_instances: %d}}}
`, members, count)
}
