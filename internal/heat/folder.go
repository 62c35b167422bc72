package heat

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"

	"github.com/damperhq/damper/internal/diag"
	"github.com/damperhq/damper/internal/sops"
	"github.com/damperhq/damper/internal/value"
	"github.com/damperhq/damper/internal/yaml"
	"github.com/damperhq/damper/providers/openstack"
	"github.com/damperhq/damper/source"
)

// The files at the top of a Folder.
const (
	manifestFile    = "damper.yaml"
	templateFile    = "template.yaml"
	environmentFile = "environment.yaml"
	encryptedFile   = "secrets.yaml"
)

// Options are what the operator adds to what Heat holds.
type Options struct {
	// Settings go into the stack's entry in damper.yaml.
	Settings value.Value
	// Secret reads one of the operator's secrets.
	Secret func(name string) (value.Value, error)
	// Encrypted, if set, is a SOPS environment file with hidden values, which Decrypt opens.
	Encrypted []byte
	Decrypt   sops.Opener
}

// Folder is a stack's files for git. It refers to nothing outside itself.
type Folder struct {
	Files source.Files
	// Notes say where the files differ from Heat's.
	Notes []string
	// Secrets names those of the operator's that the stack needs.
	Secrets []string

	supplied map[string]value.Value // the values of hidden parameters that Heat masks
}

// Export returns the stack's files.
func (s *Stack) Export(ctx context.Context, api *openstack.Heat, options Options) (*Folder, error) {
	template, err := api.Get(ctx, s.Identity, "template")
	if err != nil {
		return nil, err
	}
	stored, err := api.Get(ctx, s.Identity, "files")
	if err != nil {
		return nil, err
	}
	return newFolder(s.Name, template, s.environment, stored, options)
}

func newFolder(stack string, template, environment, stored value.Value, options Options) (*Folder, error) {
	f := &Folder{Files: source.Files{}, supplied: map[string]value.Value{}}
	registry := f.portable(environment.Get("resource_registry"))
	l, err := newLayout(stored, template, registry)
	if err != nil {
		return nil, err
	}
	f.addTemplate(templateFile, template, "", l)
	for _, key := range slices.Sorted(maps.Keys(l.templates)) {
		f.addTemplate(l.paths[key], l.templates[key], stored.Get(key).Text(), l)
	}
	for key := range l.plain {
		f.Files[l.paths[key]] = []byte(stored.Get(key).Text())
	}
	if !environment.Get("event_sinks").IsEmpty() {
		f.Notes = append(f.Notes, "event_sinks are left out of "+environmentFile+", since Damper has none")
	}

	h := &hiding{Folder: f, Options: options, stack: stack, top: template, nested: slices.Collect(maps.Values(l.templates))}
	open, err := h.split(environment)
	if err != nil {
		return nil, err
	}
	var environments []string
	if open = withoutEmpty(open.With("resource_registry", mapRegistry(registry, l.from(environmentFile)))); !open.IsEmpty() {
		f.Files[environmentFile], environments = dump(open), append(environments, environmentFile)
	}
	if options.Encrypted != nil {
		f.Files[encryptedFile], environments = options.Encrypted, append(environments, encryptedFile)
	}
	entry := value.Map().With("template", value.String(templateFile)).With("environments", value.Strings(environments...)).With("parameters", h.references)
	f.Files[manifestFile] = dump(value.Map().With("stacks", value.Map().With(stack, withoutEmpty(entry.Merge(options.Settings)))))
	return f, nil
}

// addTemplate keeps the text of a template, with its comments, if that is YAML and needs no change.
func (f *Folder) addTemplate(file string, template value.Value, text string, l *layout) {
	changed := f.withoutHiddenDefaults(file, mapTemplate(template, l.from(file)))
	if f.Files[file] = []byte(text); text == "" || json.Valid([]byte(text)) || !changed.Equal(template) {
		f.Files[file] = dump(changed)
	}
}

// portable returns a registry without what Damper has no use for.
func (f *Folder) portable(registry value.Value) value.Value {
	for _, entry := range registry.Entries() {
		switch {
		case entry.Key == "hooks" || entry.Key == "restricted_actions":
			note := entry.Key + " are left out of " + environmentFile + "; a stack's mode and policy do their job"
			if registry = registry.Without(entry.Key); !slices.Contains(f.Notes, note) {
				f.Notes = append(f.Notes, note)
			}
		case entry.Key == entry.Value.Text(): // Heat registers each nested template under its own name
			registry = registry.Without(entry.Key)
		case entry.Value.Kind() == value.KindMap:
			registry = registry.With(entry.Key, f.portable(entry.Value))
		}
	}
	return withoutEmpty(registry)
}

func withoutEmpty(m value.Value) value.Value {
	return value.Map(slices.DeleteFunc(slices.Clone(m.Entries()), func(entry value.Entry) bool { return entry.Value.IsEmpty() })...)
}

func dump(v value.Value) []byte { return []byte(yaml.DumpInOrder(v).Text()) }

// Names returns the paths of the files, with damper.yaml last.
func (f *Folder) Names() []string {
	names := slices.DeleteFunc(slices.Sorted(maps.Keys(f.Files)), func(name string) bool { return name == manifestFile })
	return append(names, manifestFile)
}

// CheckRoom fails if writing to dir would change a file that is there.
func (f *Folder) CheckRoom(dir string) error {
	root, err := os.OpenRoot(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	defer root.Close()
	var faults diag.List
	for _, name := range f.Names() {
		switch present, err := root.ReadFile(name); {
		case errors.Is(err, fs.ErrNotExist):
		case err != nil:
			faults.Add(fmt.Errorf("in %s: %w", dir, err))
		case !bytes.Equal(present, f.Files[name]):
			faults.Add(fmt.Errorf("%s exists with other content; move it away, or pass another --dir", filepath.Join(dir, name)))
		}
	}
	return faults.Err()
}

// Write puts the files in dir, around a call of adopt. damper.yaml comes after it, so that nothing
// finds the stack declared, and builds it a second time, before it has its objects.
func (f *Folder) Write(dir string, adopt func() error) error {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	for _, name := range f.Names() {
		if name == manifestFile {
			if err := adopt(); err != nil {
				return err
			}
		}
		// A file that was cut short would stand in the way of the next run.
		draft := name + "~"
		if err := errors.Join(root.MkdirAll(path.Dir(name), 0o755), root.WriteFile(draft, f.Files[name], 0o644)); err != nil {
			return err
		}
		if err := root.Rename(draft, name); err != nil {
			return err
		}
	}
	return nil
}
