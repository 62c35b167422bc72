package reconcile

import (
	"io/fs"
	"testing"

	"github.com/damperhq/damper/internal/state"
	"github.com/damperhq/damper/internal/value"
	"github.com/damperhq/damper/providers"
	"github.com/damperhq/damper/source"
)

func TestLastGoodBlueprintKeepsItsFilesAndSecrets(t *testing.T) {
	store, err := state.Open(t.Context(), t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	defer store.Close()
	secrets := map[string]string{"password": "one"}
	r := &Reconciler{Catalog: providers.NewCatalog(), Store: store, Secret: func(name string) (value.Value, error) {
		if text, ok := secrets[name]; ok {
			return value.String(text).Secret(), nil
		}
		return value.Null, fs.ErrNotExist
	}}
	files := source.Files{
		"damper.yaml": []byte("stacks: {s: {template: main.yaml, inputs: in.yaml}}"),
		"in.yaml":     []byte("password: {get_secret: password}"),
		"motd":        []byte("hello"),
		"main.yaml":   []byte("tosca_definitions_version: cloudify_dsl_1_3\nimports: [lib.yaml]\ninputs: {password: {}}"),
		"lib.yaml": []byte(`
imports: [cloudify/types/types.yaml, "plugin:cloudify-utilities-plugin"]
node_templates:
  n:
    type: cloudify.nodes.CloudInit.CloudConfig
    properties: {resource_config: {write_files: [content: {resource_type: file_resource, resource_name: motd}]}}
outputs:
  text: {value: {concat: [get_attribute: [n, resource_config, write_files, 0, content], " ", get_input: password]}}`),
	}
	pass := func() *Result {
		checkout := &Checkout{Repository: source.Load(files.FS()), FS: files.FS(), Origin: "origin"}
		return r.Apply(t.Context(), r.declare(t.Context(), checkout, checkout.Stacks[0], nil), Options{Repair: true})
	}
	expect := func(result *Result, want string) {
		t.Helper()
		if result == nil || result.Err != nil || result.Outputs.Get("text").Reveal().Text() != want {
			t.Fatalf("got %+v, want the output %q", result, want)
		}
	}

	first := pass()
	expect(first, "hello one")
	secrets["password"] = "two"
	second := pass()
	if expect(second, "hello two"); second.digest == first.digest {
		t.Error("a changed secret is no change of the source")
	}

	clear(secrets)
	delete(files, "motd")
	broken := pass()
	if broken.Condition != state.InvalidTemplate {
		t.Errorf("without its secret and its file, the stack is %s", broken.Condition)
	}
	expect(broken.Repair, "hello two")
}
