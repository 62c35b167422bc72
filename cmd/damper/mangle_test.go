package main

import (
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/damperhq/damper/internal/diag"
	"github.com/damperhq/damper/internal/property"
	"github.com/damperhq/damper/internal/value"
	"github.com/damperhq/damper/internal/yaml"
	"github.com/damperhq/damper/reconcile"
	"github.com/damperhq/damper/source"
	"github.com/damperhq/damper/source/cloudify"
	"github.com/damperhq/damper/source/hot"
	"pgregory.net/rapid"
)

const oddities = `[null, "", " ", 0, -1, 1.5, 99999999999999999999, .nan, true, "/", "::", "%index%", "\0", "0.0.0.0/0", "<a>",
  [], [null], [[]], [{}], [""], [1, 1], {}, {"": null}, {a: {}}, {get_param: "OS::stack_id"}, {get_input: []}]`

// Every hook of every kind, and all that policy computes, sees values here that no valid template has.
func TestMangledTemplatesGiveFaultsWithPlaces(t *testing.T) {
	odd, err := yaml.Parse("oddities", []byte(oddities))
	if err != nil {
		t.Fatal(err)
	}
	folders := []string{"../../examples"}
	if shared := os.Getenv("DAMPER_SHARED"); shared != "" {
		folders = append(folders, filepath.Join(shared, "corpus"), filepath.Join(shared, "reference"))
	}
	originals := readTemplates(t, folders)
	property.Check(t, func(rt *rapid.T) {
		original := originals[rapid.IntRange(0, len(originals)-1).Draw(rt, "template")]
		document := original.document
		for range rapid.IntRange(1, 4).Draw(rt, "changes") {
			document = mangle(rt, document, odd.Items())
		}
		file := path.Join(path.Dir(original.file), "mangled.yaml")
		files := overlay{source.Files{file: []byte(yaml.Dump(document).Text())}.FS(), original.folder}
		checkout := &reconcile.Checkout{FS: files, Repository: &source.Repository{Stacks: []*source.Stack{{Name: "s", Template: file}}}, AllowUnset: true}
		r := (&app{}).reconciler(nil, nil)
		r.Secret = nil
		results, err := r.Each(t.Context(), checkout, nil, func(d *reconcile.Desired) *reconcile.Result { return r.Check(t.Context(), d) })
		if err != nil {
			rt.Fatal(err)
		}
		for _, fault := range diag.Split(results[0].Err) {
			if fault.Pos.File == "" {
				rt.Errorf("%v names no file, in a change of %s", fault, original.file)
			}
		}
	})
}

type original struct {
	folder   fs.FS
	file     string
	document value.Value
}

func readTemplates(t *testing.T, folders []string) (found []original) {
	for _, name := range folders {
		folder := os.DirFS(name)
		err := fs.WalkDir(folder, ".", func(file string, _ fs.DirEntry, err error) error {
			if data, _ := fs.ReadFile(folder, file); hot.IsTemplate(data) || cloudify.IsBlueprint(data) { // folders have no data
				document, _ := yaml.Parse(file, data)
				found = append(found, original{folder, file, document})
			}
			return err
		})
		if err != nil {
			t.Fatal(err)
		}
	}
	return found
}

// mangle replaces one part of v, which mostly lies deep.
func mangle(t *rapid.T, v value.Value, odd []value.Value) value.Value {
	keys := slices.DeleteFunc(v.Keys(), func(key string) bool { return key == "description" || strings.HasSuffix(key, "_version") })
	switch {
	case len(keys)+len(v.Items()) == 0 || rapid.IntRange(0, 15).Draw(t, "depth") == 9:
		return rapid.SampledFrom(odd).Draw(t, "value")
	case len(keys) > 0:
		key := rapid.SampledFrom(keys).Draw(t, "key")
		for _, likely := range []string{"resources", "node_templates", "properties"} {
			if v.Has(likely) && rapid.Bool().Draw(t, likely) {
				key = likely
			}
		}
		return v.With(key, mangle(t, v.Get(key), odd))
	}
	items := slices.Clone(v.Items())
	i := rapid.IntRange(0, len(items)-1).Draw(t, "index")
	items[i] = mangle(t, items[i], odd)
	return value.List(items...)
}

// overlay reads a file from top if it is there.
type overlay struct{ top, bottom fs.FS }

func (o overlay) Open(name string) (fs.File, error) {
	if path.Base(name) == "mangled.yaml" {
		return o.top.Open(name)
	}
	return o.bottom.Open(name)
}
