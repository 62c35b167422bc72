// Package stacktest lets a test drive one stack through the real compiler and reconciler.
package stacktest

import (
	"context"
	"crypto/rand"
	"slices"
	"strings"
	"testing"

	"github.com/damperhq/damper/internal/state"
	"github.com/damperhq/damper/internal/value"
	"github.com/damperhq/damper/providers"
	"github.com/damperhq/damper/reconcile"
	"github.com/damperhq/damper/reconcile/plan"
	"github.com/damperhq/damper/source"
)

const templateFile = "stack.yaml"

// Stack has a name of its own, and is destroyed when its test ends. Policy only audits it.
type Stack struct {
	Name        string
	Reconciler  *reconcile.Reconciler
	IgnoreDrift []string

	t       testing.TB
	files   source.Files
	outputs value.Value
}

// New returns a stack with a state of its own.
func New(t testing.TB, cloud string, offered ...providers.Provider) *Stack {
	t.Helper()
	store, err := state.Open(t.Context(), t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = store.Close() })
	return NewIn(t, store, cloud, offered...)
}

// NewIn returns a stack that is recorded in store.
func NewIn(t testing.TB, store *state.Store, cloud string, offered ...providers.Provider) *Stack {
	s := &Stack{
		Name:       "test-" + strings.ToLower(rand.Text()[:6]),
		Reconciler: &reconcile.Reconciler{Catalog: providers.NewCatalog(offered...), Store: store, Cloud: cloud, Audit: true},
		t:          t, files: source.Files{},
	}
	t.Cleanup(s.Destroy)
	return s
}

// Write puts a file beside the template.
func (s *Stack) Write(name, content string) { s.files[name] = []byte(content) }

// Plan returns the changes that template would make, a line each.
func (s *Stack) Plan(template string) []string {
	s.t.Helper()
	result := s.run(s.t.Context(), template, func(d *reconcile.Desired) *reconcile.Result { return s.Reconciler.Plan(s.t.Context(), d) })
	if result.Err != nil {
		s.t.Fatalf("plan: %v", result.Err)
	}
	return summarize(result.Pending)
}

// Apply converges the stack with all approved, and returns its first plan. The plan after it must be empty.
func (s *Stack) Apply(template string) []string {
	s.t.Helper()
	result := s.Converge(s.t.Context(), template)
	if result.Err != nil {
		s.t.Fatalf("apply: %v", result.Err)
	}
	if left := s.Plan(template); len(left) > 0 {
		s.t.Fatalf("after apply, the plan still has: %q", left)
	}
	return summarize(result.Plan.Visible())
}

// Try is Apply for a template that may fail.
func (s *Stack) Try(template string) error { return s.Converge(s.t.Context(), template).Err }

// Converge is one pass, which ends early if ctx does.
func (s *Stack) Converge(ctx context.Context, template string) *reconcile.Result {
	result := s.run(ctx, template, func(d *reconcile.Desired) *reconcile.Result { return s.Reconciler.Apply(ctx, d, approveAll) })
	s.outputs = result.Outputs
	return result
}

// Unapproved is one pass with nothing approved. It fails the test unless the stack ends as wanted.
func (s *Stack) Unapproved(template string, want state.Condition) *reconcile.Result {
	s.t.Helper()
	ctx := s.t.Context()
	result := s.run(ctx, template, func(d *reconcile.Desired) *reconcile.Result { return s.Reconciler.Apply(ctx, d, reconcile.Options{}) })
	if result.Condition != want {
		s.t.Fatalf("the stack is %s, want %s: %v, pending %q", result.Condition, want, result.Err, summarize(result.Pending))
	}
	return result
}

var approveAll = reconcile.Options{Approves: func(string) bool { return true }}

func (s *Stack) run(ctx context.Context, template string, do func(*reconcile.Desired) *reconcile.Result) *reconcile.Result {
	s.Write(templateFile, template)
	repository := &source.Repository{Stacks: []*source.Stack{{Name: s.Name, Template: templateFile, IgnoreDrift: s.IgnoreDrift}}}
	results, err := s.Reconciler.Each(ctx, &reconcile.Checkout{Repository: repository, FS: s.files.FS(), Origin: s.Name}, nil, do)
	if err != nil {
		return &reconcile.Result{Err: err}
	}
	return results[0]
}

// ID returns the ID of the object at an address.
func (s *Stack) ID(address string) string {
	s.t.Helper()
	records, err := s.Reconciler.Store.Records(s.t.Context(), s.Name)
	i := slices.IndexFunc(records, func(r *state.Record) bool { return string(r.Address) == address && r.Current() })
	if i < 0 {
		s.t.Fatalf("no record at %s (%v)", address, err)
	}
	return records[i].ID
}

// Outputs returns the outputs of the latest pass.
func (s *Stack) Outputs() value.Value { return s.outputs }

// Destroy removes the stack, if it exists.
func (s *Stack) Destroy() {
	s.t.Helper()
	ctx := context.WithoutCancel(s.t.Context()) // which has ended by the time of a cleanup
	if result := s.Remove(ctx); result.Condition != state.InSync {
		s.t.Errorf("destroy: the stack is %s: %v", result.Condition, result.Err)
	}
}

// Remove is one pass of Destroy, which may fail.
func (s *Stack) Remove(ctx context.Context) *reconcile.Result {
	removal, err := s.Reconciler.Removal(ctx, s.Name)
	if err != nil {
		return &reconcile.Result{Condition: state.InSync}
	}
	return s.Reconciler.Apply(ctx, removal, approveAll)
}

func summarize(changes []*plan.Change) []string {
	var summary []string
	for _, c := range changes {
		summary = append(summary, c.String())
	}
	return summary
}
