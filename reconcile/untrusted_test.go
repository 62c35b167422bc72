package reconcile_test

import (
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/damperhq/damper/internal/report"
	"github.com/damperhq/damper/internal/state"
	"github.com/damperhq/damper/reconcile"
	"github.com/damperhq/damper/source"
)

// propose reviews the site's files with some replaced, and checks that this writes nothing.
func (s *site) propose(live bool, changed source.Files) *reconcile.Review {
	s.t.Helper()
	fsys, files := maps.Clone(s.files).FS(), maps.Clone(s.files)
	maps.Copy(files, changed)
	base := &reconcile.Checkout{Repository: source.Load(fsys), FS: fsys, Origin: "origin", Revision: "base"}
	review, err := s.ReviewProposal(s.t.Context(), base, &source.Revision{ID: "head", FS: files.FS()}, live)
	if err != nil {
		s.t.Fatal(err)
	}
	s.expectWrites()
	return review
}

func changesOf(review *reconcile.Review) (all []string) {
	for _, stack := range review.Stacks {
		all = append(all, summary(slices.Concat(stack.Changes, stack.Others, stack.Spared))...)
	}
	return all
}

const (
	vault = `heat_template_version: wallaby
resources:
  password: {type: OS::Heat::RandomString, properties: {character_sequences: [{sequence: Z}], length: 12}}
  db: {type: Toy::Server, properties: {name: db, label: %s, shape: {list_join: ['=', [%s, {digest: [sha256, {get_attr: [password, value]}]}]]}}}
  echo: {type: Toy::Net, properties: {name: echo, label: {get_attr: [password, value]}}}
%s
outputs: {password: {value: {get_attr: [password, value]}}}
`
	importer = "stacks:\n  vault: {template: vault.yaml}\n  app: {template: app.yaml, parameters: {p: {from_stack: [vault, password]}}}\n"
	imports  = "parameters: {p: {type: string}}"
)

func (s *site) buildVault() {
	s.files["damper.yaml"], s.files["vault.yaml"] = []byte(importer), fmt.Appendf(nil, vault, "old", "key", "")
	s.built("web Server shape: {get_param: p}", imports)
}

func TestProposalsAndSecrets(t *testing.T) {
	scenario(t, "what uses a secret does not seem to change", func(s *site) {
		s.buildVault()
		s.expect("nothing", changesOf(s.propose(true, nil)))
		s.expect("a field beside it", changesOf(s.propose(true, source.Files{"vault.yaml": fmt.Appendf(nil, vault, "new", "key", "")})), "update db: label")
		s.expect("the field itself", changesOf(s.propose(true, source.Files{"vault.yaml": fmt.Appendf(nil, vault, "old", "other", "")})), "replace db: shape")
		s.expect("a move", changesOf(s.propose(true, source.Files{
			"damper.yaml": []byte(strings.Replace(importer, "app.yaml,", "app.yaml, moved: {web: front},", 1)),
			"app.yaml":    []byte(strings.Replace(string(s.files["app.yaml"]), "  web:", "  front:", 1)),
		})))
	})

	scenario(t, "the review is the same whether a guess at a secret is right or wrong", func(s *site) {
		s.buildVault()
		var echo string
		for id, object := range s.objects {
			if object.name() == "echo" {
				echo = id
			}
		}
		for name, c := range map[string][2]string{
			"a constraint": {"app.yaml", string(template("web Server", "parameters: {p: {type: string, constraints: [{allowed_pattern: 'GUESS.*'}]}}"))},
			"a condition": {"app.yaml", string(template("web Server", "tell Net | condition: right", imports)) +
				"conditions: {right: {yaql: {expression: $.data.startsWith(GUESS), data: {get_param: p}}}}"},
			"a group's size": {"vault.yaml", fmt.Sprintf(vault, "old", "key", `  tell: {type: OS::Heat::ResourceGroup, properties: {resource_def: {type: Toy::Net},
    count: {yaql: {expression: $.data.len(), data: {str_split: [GUESS, {get_attr: [password, value]}]}}}}}`)},
			"an external object": {"app.yaml", string(template("web Server", "spy Net | external_id: "+echo, "tell Net label: @spy.label", imports))},
		} {
			guess := func(letter string) string {
				return report.Markdown(s.propose(true, source.Files{c[0]: []byte(strings.ReplaceAll(c[1], "GUESS", letter))}), 0)
			}
			if right, wrong := guess("Z"), guess("Y"); right != wrong || strings.Contains(right, "ZZZ") || strings.Contains(right, "invalid-template") {
				s.t.Errorf("%s:\n%s\n%s", name, right, wrong)
			}
		}
	})
}

// A field that is added to Reconciler has to be given to reviews in ReviewProposal, or kept from them on purpose.
func TestProposalsGetNoFieldUnawares(t *testing.T) {
	given, withheld := []string{"Catalog", "Store", "Cloud", "Limits", "Audit", "Mandate", "Deaf", "Fetch", "Timeout"}, []string{"Secret", "Decrypt", "Events", "Hold", "Wary"}
	for field := range reflect.TypeFor[reconcile.Reconciler]().Fields() {
		if !slices.Contains(given, field.Name) && !slices.Contains(withheld, field.Name) {
			t.Errorf("decide in ReviewProposal whether a pull request's review gets %s", field.Name)
		}
	}
}

func TestProposalsStayHome(t *testing.T) {
	scenario(t, "an object that the base does not read is not read", func(s *site) {
		s.built("a Net")
		s.objects["theirs"] = &thing{properties: s.objects[slices.Collect(maps.Keys(s.objects))[0]].properties}
		s.expect("changes", changesOf(s.propose(true, source.Files{"app.yaml": template("a Net", "spy Net | external_id: theirs")})), "defer spy")
		s.built("a Net", "spy Net | external_id: theirs")
		s.expect("once it is merged", changesOf(s.propose(true, nil)))
	})

	scenario(t, "another cloud, or another repository's stack, means no live plan", func(s *site) {
		s.built("a Net")
		lease, err := s.Store.Acquire(s.t.Context(), "theirs", nil)
		if err != nil {
			s.t.Fatal(err)
		}
		defer lease.Release()
		theirs := &state.Stack{Origin: "elsewhere"}
		theirs.Name = "theirs"
		if err := lease.SaveStack(s.t.Context(), theirs); err != nil {
			s.t.Fatal(err)
		}
		s.trouble = func(call string) error { s.t.Errorf("the cloud was called: %s", call); return nil }
		for _, manifest := range []string{"stacks: {app: {template: app.yaml, cloud: other}}", "stacks: {theirs: {template: app.yaml}}"} {
			if s.propose(true, source.Files{"damper.yaml": []byte(manifest)}).Live {
				s.t.Errorf("%s was planned live", manifest)
			}
		}
	})

	scenario(t, "URLs are fetched from the base's hosts alone, and for a fork not at all", func(s *site) {
		var fetched []string
		s.Fetch = func(url string) ([]byte, error) { fetched = append(fetched, url); return []byte("text"), nil }
		using := func(url string) string { return "a Net label: {get_file: '" + url + "'}" }
		s.built(using("https://known.example/1"))
		for _, c := range []struct {
			live    bool
			url     string
			allowed bool
		}{{true, "https://known.example/2", true}, {false, "https://known.example/2", false}, {true, "https://known.example:8443/1", false}, {true, "https://new.example/1", false}} {
			fetched = nil
			review := s.propose(c.live, source.Files{"app.yaml": template(using(c.url))})
			if slices.Contains(fetched, c.url) != c.allowed || (len(review.Findings) == 0) != c.allowed {
				s.t.Errorf("%+v: fetched %q, and found %v", c, fetched, review.Findings)
			}
		}
	})

	scenario(t, "a flood of stacks is refused", func(s *site) {
		manifest := []byte("stacks:\n")
		for i := range 101 {
			manifest = fmt.Appendf(manifest, "  s%d: {template: app.yaml}\n", i)
		}
		_, err := s.ReviewProposal(s.t.Context(), &reconcile.Checkout{Repository: &source.Repository{}}, &source.Revision{FS: source.Files{"damper.yaml": manifest}.FS()}, true)
		if !errors.Is(err, reconcile.ErrLargeProposal) {
			s.t.Errorf("got %v", err)
		}
	})
}
