package reconcile_test

import (
	"context"
	"fmt"
	"maps"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/damperhq/damper/internal/state"
	"github.com/damperhq/damper/providers"
	"github.com/damperhq/damper/providers/local"
	"github.com/damperhq/damper/reconcile"
	"github.com/damperhq/damper/reconcile/plan"
	"github.com/damperhq/damper/source"
	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
)

// site is a repository, a state and a toy cloud. Its clock is fake, so waiting costs nothing.
type site struct {
	*toy
	*reconcile.Reconciler
	t       *testing.T
	files   source.Files
	approve bool
}

func scenario(t *testing.T, name string, play func(s *site)) {
	t.Run(name, func(t *testing.T) { synctest.Test(t, func(t *testing.T) { play(newSite(t)) }) })
}

func newSite(t *testing.T) *site {
	store, err := state.Open(t.Context(), t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { store.Close() })
	s := &site{t: t, toy: newToy(), files: source.Files{}, approve: true}
	s.Reconciler = &reconcile.Reconciler{Catalog: providers.NewCatalog(s.toy, local.New(nil)), Store: store}
	s.settings("")
	return s
}

// settings declares the stack "app", with more settings in flow style.
func (s *site) settings(more string) {
	s.files["damper.yaml"] = []byte("stacks:\n  app: {template: app.yaml, " + more + "}\n")
}

// template turns lines such as "a Net label: x, uses: @b" into a template. "@b" is get_resource,
// "@b.label" is get_attr, and what follows " | " goes beside the properties. Its first resource is on line 3.
func template(lines ...string) []byte {
	var text strings.Builder
	text.WriteString("heat_template_version: wallaby\nresources:\n")
	for _, line := range lines {
		if strings.HasPrefix(line, "outputs:") || strings.HasPrefix(line, "parameters:") {
			fmt.Fprintln(&text, references(line))
			continue
		}
		line, beside, _ := strings.Cut(line, " | ")
		words := strings.SplitN(line+" ", " ", 3)
		fmt.Fprintf(&text, "  %s: {type: Toy::%s, properties: {name: %[1]s, %[3]s}, %s}\n", words[0], words[1], references(words[2]), beside)
	}
	return []byte(strings.ReplaceAll(text.String(), " on:", " 'on':"))
}

func references(text string) string {
	words := strings.Split(text, " ")
	for i, word := range words {
		if name, ok := strings.CutPrefix(strings.TrimSuffix(word, ","), "@"); ok {
			function := "{get_resource: " + name + "}"
			if resource, attribute, ok := strings.Cut(name, "."); ok {
				function = "{get_attr: [" + resource + ", " + attribute + "]}"
			}
			words[i] = strings.Replace(word, "@"+name, function, 1)
		}
	}
	return strings.Join(words, " ")
}

func (s *site) each(ctx context.Context, do func(*reconcile.Desired) *reconcile.Result) []*reconcile.Result {
	s.t.Helper()
	fsys := maps.Clone(s.files).FS()
	results, err := s.Each(ctx, &reconcile.Checkout{Repository: source.Load(fsys), FS: fsys, Origin: "origin", Revision: s.files.Digest()}, nil, do)
	if err != nil {
		s.t.Fatal(err)
	}
	return results
}

func (s *site) passUntil(ctx context.Context) []*reconcile.Result {
	return s.each(ctx, func(d *reconcile.Desired) *reconcile.Result {
		return s.Apply(ctx, d, reconcile.Options{Repair: true, Approves: func(string) bool { return s.approve }})
	})
}

// pass applies app, as it is if no resources are given, and checks how it ends.
func (s *site) pass(want state.Condition, resources ...string) *reconcile.Result {
	s.t.Helper()
	if resources != nil {
		s.files["app.yaml"] = template(resources...)
	}
	result := s.passUntil(s.t.Context())[0]
	if result.Condition != want {
		s.t.Fatalf("the stack is %s, want %s: %q, pending %v", result.Condition, want, result.Problems(), result.Pending)
	}
	return result
}

// built applies app, and forgets the writes that it took.
func (s *site) built(resources ...string) {
	s.t.Helper()
	s.pass(state.InSync, resources...)
	s.writes()
}

func (s *site) plan(resources ...string) *reconcile.Result {
	if resources != nil {
		s.files["app.yaml"] = template(resources...)
	}
	return s.each(s.t.Context(), func(d *reconcile.Desired) *reconcile.Result { return s.Plan(s.t.Context(), d) })[0]
}

func (s *site) expect(what string, got []string, want ...string) {
	s.t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		s.t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func (s *site) expectWrites(want ...string) { s.t.Helper(); s.expect("writes", s.writes(), want...) }
func (s *site) expectContents(want ...string) {
	s.t.Helper()
	s.expect("the cloud", s.contents(), want...)
}

func (s *site) expectProblem(result *reconcile.Result, want string) {
	s.t.Helper()
	if got := strings.Join(result.Problems(), "\n"); !strings.Contains(got, want) {
		s.t.Errorf("problems = %q, want %q among them", got, want)
	}
}

func summary(changes []*plan.Change) (lines []string) {
	for _, c := range changes {
		lines = append(lines, c.String())
	}
	return lines
}
