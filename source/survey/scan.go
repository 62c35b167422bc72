package survey

import (
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/damperhq/damper/internal/value"
	"github.com/damperhq/damper/internal/yaml"
	"github.com/damperhq/damper/source"
	"github.com/damperhq/damper/source/cloudify"
	"github.com/damperhq/damper/source/hot"
)

var (
	extensions = []string{".yaml", ".yml", ".json", ".template", ".hot", ".env"}
	// The first three are what an environment is for.
	environmentKeys = []string{"parameters", "parameter_defaults", "resource_registry", "parameter_merge_strategies", "encrypted_param_names", "event_sinks"}
)

// template is a Heat template or a blueprint.
type template struct {
	path       string
	blueprint  bool
	parameters value.Value // their declarations
	mentions   []string    // all the short texts in it: types, and the names of files
	uses       []*template
	nested     bool
	declared   bool // by a damper.yaml
}

// environment is a Heat environment, or any other map, which may be a blueprint's inputs.
type environment struct {
	path                           string
	heat                           bool
	parameters, defaults, registry value.Value
	uses                           []*template
	paired                         bool
}

type findings struct {
	templates    map[string]*template
	environments []*environment
	problems     []string
}

func scan(fsys fs.FS, dir string, declared *source.Repository) (*findings, error) {
	f := &findings{templates: map[string]*template{}}
	err := fs.WalkDir(fsys, dir, func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case !entry.IsDir():
			if slices.Contains(extensions, strings.ToLower(path.Ext(name))) && !slices.Contains(declared.Manifests, name) {
				f.read(fsys, name)
			}
		case name != dir && (strings.HasPrefix(entry.Name(), ".") || slices.Contains(declared.Manifests, path.Join(name, "damper.yaml"))):
			return fs.SkipDir
		}
		return nil
	})
	f.link(fsys)
	for _, stack := range declared.Stacks {
		if t := f.templates[stack.Template]; t != nil {
			t.declared = true
		}
	}
	return f, err
}

func (f *findings) read(fsys fs.FS, name string) {
	data, err := fs.ReadFile(fsys, name)
	if err != nil {
		f.problems = append(f.problems, err.Error())
		return
	}
	document, err := yaml.Parse(name, data)
	document = document.Without("sops")
	has := document.Has
	switch heat := hot.IsTemplate(data); {
	case heat || cloudify.IsBlueprint(data):
		f.templates[name] = &template{path: name, blueprint: !heat, parameters: document.Get("inputs"), mentions: mentions(document)}
		if heat {
			f.templates[name].parameters = document.Get("parameters")
		}
	case err != nil:
		if slices.ContainsFunc(environmentKeys[:3], func(key string) bool { return strings.Contains("\n"+string(data), "\n"+key+":") }) {
			f.problems = append(f.problems, err.Error())
		}
	case has("AWSTemplateFormatVersion") || has("HeatTemplateFormatVersion"):
		f.problems = append(f.problems, fmt.Sprintf("%s: Damper does not read CloudFormation templates", name))
	case slices.ContainsFunc(environmentKeys[:3], has) && document.Without(environmentKeys...).Len() == 0:
		f.environments = append(f.environments, &environment{
			path: name, heat: true,
			parameters: document.Get("parameters"), defaults: document.Get("parameter_defaults"), registry: document.Get("resource_registry"),
		})
	case len(document.Entries()) > 0:
		f.environments = append(f.environments, &environment{path: name, parameters: document})
	}
}

// mentions returns the texts of one line in a document. A type may travel through a parameter, so any of them may be one.
func mentions(document value.Value) []string {
	texts := map[string]bool{}
	var visit func(value.Value)
	visit = func(v value.Value) {
		if text := v.Text(); text != "" && !strings.Contains(text, "\n") {
			texts[text] = true
		}
		for _, item := range v.Items() {
			visit(item)
		}
		for _, entry := range v.Entries() {
			visit(entry.Value)
		}
	}
	visit(document)
	return slices.Sorted(maps.Keys(texts))
}

// link marks the templates that another file names.
func (f *findings) link(fsys fs.FS) {
	var blueprints []string
	for name, t := range f.templates {
		if t.blueprint {
			blueprints = append(blueprints, name)
		}
		t.uses = f.named(name, t.mentions)
	}
	for _, e := range f.environments {
		if e.heat {
			e.uses = f.named(e.path, mentions(value.List(e.registry, e.parameters, e.defaults)))
		}
		for _, used := range e.uses {
			used.nested = true
		}
	}
	mains := cloudify.Mains(fsys, blueprints)
	for _, t := range f.templates {
		for _, used := range t.uses {
			used.nested = used.nested || !used.blueprint && !slices.Contains(family(used), t) // a cycle has to start somewhere
		}
		t.nested = t.nested || t.blueprint && !slices.Contains(mains, t.path)
	}
}

func (f *findings) named(from string, texts []string) (templates []*template) {
	for _, text := range texts {
		if t := f.templates[path.Join(path.Dir(from), strings.TrimPrefix(text, "file://"))]; t != nil {
			templates = append(templates, t)
		}
	}
	return templates
}

func (f *findings) tops() (tops []*template) {
	for _, name := range slices.Sorted(maps.Keys(f.templates)) {
		if t := f.templates[name]; !t.nested && !t.declared {
			tops = append(tops, t)
		}
	}
	return tops
}

// family returns the templates, and all that they use at any depth.
func family(templates ...*template) []*template {
	all := slices.Clone(templates)
	for i := 0; i < len(all); i++ {
		for _, used := range all[i].uses {
			if !slices.Contains(all, used) {
				all = append(all, used)
			}
		}
	}
	return all
}

// declares reports whether t, or for a blueprint one that it imports, has a parameter.
func (t *template) declares(parameter string) bool {
	return slices.ContainsFunc(t.declarers(), func(each *template) bool { return each.parameters.Has(parameter) })
}

func (t *template) declarers() []*template {
	if t.blueprint {
		return family(t)
	}
	return []*template{t}
}

// unset returns the parameters that need a value and get none from the environments.
func (t *template) unset(environments ...*environment) []string {
	names := []string{}
	for _, each := range t.declarers() {
		for _, p := range each.parameters.Entries() {
			optional := !p.Value.Get("default").IsNull() || t.blueprint && (p.Value.Has("default") || p.Value.Get("required").Equal(value.Bool(false)))
			if !optional && !slices.ContainsFunc(environments, func(e *environment) bool { return !e.setting(p.Key).IsNull() }) {
				names = append(names, p.Key)
			}
		}
	}
	return names
}

func (e *environment) setting(parameter string) value.Value {
	if e.parameters.Has(parameter) {
		return e.parameters.Get(parameter)
	}
	return e.defaults.Get(parameter)
}
