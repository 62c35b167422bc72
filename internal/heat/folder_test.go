package heat

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/damperhq/damper/internal/value"
	"github.com/damperhq/damper/internal/yaml"
	"github.com/damperhq/damper/source"
	"github.com/damperhq/damper/source/hot"
)

const version = "heat_template_version: 2018-08-31\n"

func parse(t *testing.T, text string) value.Value {
	t.Helper()
	v, err := yaml.Parse("", []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return v
}

func secrets(given map[string]string) func(string) (value.Value, error) {
	return func(name string) (value.Value, error) {
		if text, ok := given[name]; ok {
			return value.String(text).Secret(), nil
		}
		return value.Null, fs.ErrNotExist
	}
}

func export(t *testing.T, template, environment string, stored map[string]any, options Options) (*Folder, error) {
	t.Helper()
	return newFolder("shop", parse(t, version+template), parse(t, environment), value.Of(stored), options)
}

func TestFilesGetRelativePathsAndCompile(t *testing.T) {
	const commented = "# A comment.\n" + version + "resources: {}\n"
	folder, err := export(t, `
resources:
  z: {type: "file:///home/ann/heat/parts/web.yaml"}
  a: {type: My::Disk}
  embedded: {type: "OS::Heat::Stack", properties: {template: {get_file: "file:///home/ann/heat/other.yaml"}}}
`, `
resource_registry:
  My::Disk: file:///home/ann/heat/parts/disk%20one.yaml
  file:///home/ann/heat/old.yaml: file:///home/ann/heat/old.yaml
  resources: {z: {hooks: pre-update}}
`, map[string]any{
		"file:///home/ann/heat/parts/web.yaml":        `{"heat_template_version": "2018-08-31", "outputs": {"o": {"value": {"get_file": "file:///home/ann/heat/sh/web.sh"}}}}`,
		"file:///home/ann/heat/parts/disk%20one.yaml": commented,
		"file:///home/ann/heat/other.yaml":            version + `outputs: {o: {value: {get_file: "file:///home/ann/heat/sh/db/init.sh"}}}`,
		"file:///home/ann/heat/sh/web.sh":             "web\r\n",
		"file:///home/ann/heat/sh/db/init.sh":         "db",
		"file:///home/ann/heat/prod.env.yaml":         "parameters: {password: CANARY}",
	}, Options{})
	if err != nil {
		t.Fatal(err)
	}
	want := []string{
		"environment.yaml", "files/db/init.sh", "files/web.sh", "template.yaml",
		"templates/other.yaml", "templates/parts/disk_one.yaml", "templates/parts/web.yaml", "damper.yaml",
	}
	if diff := cmp.Diff(want, folder.Names()); diff != "" {
		t.Fatal(diff)
	}
	for name, text := range map[string]string{
		"files/web.sh":                  "web\r\n",
		"templates/parts/disk_one.yaml": commented,
		"templates/parts/web.yaml":      "heat_template_version: \"2018-08-31\"\noutputs:\n  o:\n    value:\n      get_file: \"../../files/web.sh\"\n",
		"environment.yaml":              "resource_registry:\n  \"My::Disk\": templates/parts/disk_one.yaml\n",
	} {
		if diff := cmp.Diff(text, string(folder.Files[name])); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
	if order := parse(t, string(folder.Files[templateFile])).Get("resources").Keys(); !slices.Equal(order, []string{"z", "a", "embedded"}) {
		t.Errorf("the resources come as %v", order)
	}
	stack := source.LoadWithin(folder.Files.FS(), ".").Stacks[0]
	if _, err := hot.Compile(hot.Options{FS: folder.Files.FS(), Template: stack.Template, Environments: stack.Environments}); err != nil || stack.Err != nil {
		t.Error(err, stack.Err)
	}
}

func TestNoKeyLeadsOutOfTheFolderOrOverAnotherFile(t *testing.T) {
	keys := []string{
		"../../etc/passwd", "/etc/passwd", "etc", "ETC/Passwd", "", "..", `..\..\x`, ".git/config", "a/damper.yaml", ".gitattributes",
		"https://ann:CANARY@example.org/x.sh?token=CANARY", "file:///%2e%2e/%00", strings.Repeat("é", 300),
	}
	l := &layout{paths: map[string]string{}}
	l.place("files", keys)
	folder := &Folder{Files: source.Files{manifestFile: nil}}
	for _, key := range keys {
		name := l.paths[key]
		if !fs.ValidPath(name) || !strings.HasPrefix(name, "files/") || strings.Contains(name, "CANARY") || slices.ContainsFunc(strings.Split(name, "/"), reserved.MatchString) {
			t.Errorf("%q is at %q", key, name)
		}
		folder.Files[strings.ToLower(name)] = []byte(key)
	}
	if err := folder.Write(t.TempDir(), func() error { return nil }); err != nil || len(folder.Files) != len(keys)+1 {
		t.Errorf("%v, with the paths %q", err, l.paths)
	}
}

const withHidden = `
parameters:
  masked: {type: string, hidden: true}
  shown: {type: string, hidden: true}
  fallback: {type: string, hidden: true, default: CANARY-fallback}
  listed: {type: string}
  open: {type: string, hidden: false}
`

func TestHiddenValuesStayOutOfTheFiles(t *testing.T) {
	const environment = `{parameters: {masked: "******", shown: CANARY-shown, open: x}, parameter_defaults: {listed: CANARY-listed}, encrypted_param_names: [listed]}`
	given := map[string]string{"shop.masked": "CANARY-masked", "shop.shown": "CANARY-shown", "shop.fallback": "CANARY-fallback", "shop.listed": "CANARY-listed"}
	folder, err := export(t, withHidden, environment, nil, Options{Secret: secrets(given)})
	if err != nil {
		t.Fatal(err)
	}
	for name, text := range folder.Files {
		if strings.Contains(string(text), "CANARY") || strings.Contains(string(text), heatsMask) {
			t.Errorf("%s:\n%s", name, text)
		}
	}
	stack := source.LoadWithin(folder.Files.FS(), ".").Stacks[0]
	if len(stack.Secrets) != len(given) || string(folder.Files[environmentFile]) != "parameters:\n  open: x\n" {
		t.Errorf("%s%s", folder.Files[manifestFile], folder.Files[environmentFile])
	}

	for secret := range given {
		short := maps.Clone(given)
		delete(short, secret)
		if _, err := export(t, withHidden, environment, nil, Options{Secret: secrets(short)}); err == nil || !strings.Contains(err.Error(), secret) {
			t.Errorf("without %s: %v", secret, err)
		}
	}
	given["shop.fallback"] = "mistyped"
	if _, err := export(t, withHidden, environment, nil, Options{Secret: secrets(given)}); err == nil || strings.Contains(err.Error(), "CANARY") {
		t.Errorf("with a wrong value: %v", err)
	}
}

func TestHiddenDefaultsOfNestedTemplatesNeedAnEncryptedFile(t *testing.T) {
	try := func(file string, decrypt func(value.Value) value.Value) (*Folder, error) {
		options := Options{Decrypt: func(document value.Value) (value.Value, error) { return decrypt(document), nil }}
		if file != "" {
			options.Encrypted = []byte(file)
		}
		return export(t, "resources: {db: {type: db.yaml}}", `parameter_defaults: {password: "******"}`,
			map[string]any{"db.yaml": version + "parameters: {password: {type: string, hidden: true, default: CANARY}}"}, options)
	}
	asItIs := func(v value.Value) value.Value { return v }
	partly := func(v value.Value) value.Value { return v.With("parameters", v.Get("parameters").Secret()) }
	const file = "{parameter_defaults: {password: x}, parameters: {other: y}}"
	for want, err := range map[string]error{
		"give it there in a SOPS file": second(try("", asItIs)),
		"encrypt it with sops":         second(try(file, asItIs)),
		"has it in the clear":          second(try(file, partly)),
	} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	folder, err := try(file, func(v value.Value) value.Value {
		return v.Transform(func(section value.Value) value.Value { return section.Transform(value.Value.Secret) })
	})
	if err != nil {
		t.Fatal(err)
	}
	if string(folder.Files[encryptedFile]) != file || !strings.Contains(string(folder.Files[manifestFile]), encryptedFile) ||
		strings.Contains(string(folder.Files["templates/db.yaml"]), "CANARY") {
		t.Errorf("%q", folder.Files)
	}
}

func second(_ *Folder, err error) error { return err }

func TestTheStackIsDeclaredOnlyOnceItIsAdopted(t *testing.T) {
	folder, err := export(t, "", "{}", nil, Options{})
	if err != nil {
		t.Fatal(err)
	}
	dir, interrupted := filepath.Join(t.TempDir(), "shop"), errors.New("interrupted")
	if err := folder.Write(dir, func() error { return interrupted }); !errors.Is(err, interrupted) {
		t.Fatal(err)
	}
	if _, err := os.Stat(filepath.Join(dir, manifestFile)); err == nil {
		t.Error("damper.yaml was written")
	}
	if err := errors.Join(folder.CheckRoom(dir), folder.Write(dir, func() error { return nil }), folder.CheckRoom(dir)); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(filepath.Join(dir, manifestFile), []byte("stacks: {}"), 0o600); err != nil {
		t.Fatal(err)
	}
	if err := folder.CheckRoom(dir); err == nil {
		t.Error("an edited file would be overwritten")
	}
}
