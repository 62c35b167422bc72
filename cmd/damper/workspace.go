package main

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/damperhq/damper/internal/diag"
	"github.com/damperhq/damper/internal/graph"
	"github.com/damperhq/damper/internal/value"
	"github.com/damperhq/damper/internal/yaml"
	"github.com/damperhq/damper/reconcile"
	"github.com/damperhq/damper/source"
	"github.com/damperhq/damper/source/cloudify"
	"github.com/damperhq/damper/source/folder"
	"github.com/damperhq/damper/source/git"
	"github.com/damperhq/damper/source/hot"
	"github.com/spf13/cobra"
)

const manifestName = "damper.yaml"

// workspace is the files on disk that check, plan and apply work from.
type workspace struct {
	*reconcile.Checkout
	root string   // the folder that templates cannot leave
	only []string // the stacks to work on; none means all
	// loose means that no damper.yaml declares the stacks.
	loose   bool
	request request
}

// request is what a workspace was opened for. It holds for any revision.
type request struct {
	dir      string        // within the root
	template *source.Stack // in place of the stacks of dir
	stacks   []string
	revision string   // to read in place of the disk
	private  []string // the operator's files, which templates cannot read
	checking bool     // takes loose templates for stacks, and their unset parameters as unknown
}

// templateFlags name one template, as the flags of `openstack stack create` do.
type templateFlags struct {
	template     string
	environments []string
	parameters   []string
	inputs       []string // either of those, as cfy takes them
}

func (f *templateFlags) register(cmd *cobra.Command) {
	cmd.Flags().StringVarP(&f.template, "template", "t", "", "one template or blueprint, in place of a repository")
	cmd.Flags().StringArrayVarP(&f.environments, "environment", "e", nil, "an environment or inputs file for --template; may be repeated")
	cmd.Flags().StringArrayVarP(&f.inputs, "inputs", "i", nil, "an inputs file, or KEY=VALUE, for --template; may be repeated")
	cmd.Flags().StringArrayVar(&f.parameters, "parameter", nil, "KEY=VALUE for --template; may be repeated")
}

// open returns the workspace of --template if that is given, and otherwise the one at dir.
func (f *templateFlags) open(dirs []string, asked request) (*workspace, error) {
	switch {
	case f.template != "" && len(dirs) > 0:
		return nil, fmt.Errorf("give --template or %s, not both", dirs[0])
	case f.template != "":
		return f.openTemplate(asked)
	case len(f.environments)+len(f.parameters)+len(f.inputs) > 0:
		return nil, errors.New("--environment, --inputs and --parameter go with --template; a repository sets them in " + manifestName)
	}
	return openFolder(cmp.Or(append(dirs, ".")...), asked)
}

func (f *templateFlags) openTemplate(asked request) (*workspace, error) {
	files, parameters := append([]string{f.template}, f.environments...), slices.Clone(f.parameters)
	for _, input := range f.inputs {
		if strings.Contains(input, "=") && !exists(input) {
			parameters = append(parameters, input)
		} else {
			files = append(files, input)
		}
	}
	files, err := enteredPaths(files...)
	if err != nil {
		return nil, err
	}
	root := workTree(filepath.Dir(files[0]))
	if root == "" || slices.ContainsFunc(files, func(file string) bool { return !within(file, root) }) {
		root = filepath.VolumeName(files[0]) + string(filepath.Separator) // there is no repository to stay inside
	}
	w, err := newWorkspace(root, files[0], asked)
	if err != nil {
		return nil, err
	}
	stack := looseStack(w.name(files[0]))
	for _, file := range files[1:] {
		stack.Environments = append(stack.Environments, w.name(file))
	}
	for _, parameter := range parameters {
		key, text, ok := strings.Cut(parameter, "=")
		if !ok {
			return nil, errors.New("--parameter takes KEY=VALUE")
		}
		stack.Parameters = stack.Parameters.With(key, value.String(text))
	}
	if len(asked.stacks) > 1 {
		return nil, errors.New("one template makes one stack; give --stack once")
	}
	stack.Name = cmp.Or(append(asked.stacks, stack.Name)...)
	w.request.template = stack
	return w, cmp.Or(source.CheckName(stack.Name), w.load())
}

var unfitForName = regexp.MustCompile(`^[^A-Za-z]+|[^A-Za-z0-9_.-]`)

// looseStack names a stack after its template.
func looseStack(template string) *source.Stack {
	stem := strings.TrimSuffix(path.Base(template), path.Ext(template))
	return &source.Stack{Name: cmp.Or(unfitForName.ReplaceAllString(stem, ""), "stack"), Template: template, Pos: diag.Pos{File: template}}
}

// openFolder loads the stacks declared in dir. In a git work tree their templates may lie anywhere,
// and a damper.yaml further up brings its policy, its waivers and the stacks to import from.
func openFolder(dir string, asked request) (*workspace, error) {
	dirs, err := enteredPaths(dir)
	if err != nil {
		return nil, err
	}
	if info, err := os.Stat(dirs[0]); err == nil && !info.IsDir() {
		if info.Name() != manifestName {
			return nil, fmt.Errorf("%s is not a folder; for one template, pass --template", dir)
		}
		dirs[0] = filepath.Dir(dirs[0])
	}
	root := cmp.Or(workTree(dirs[0]), dirs[0])
	if asked.revision != "" && git.IsRepository(dirs[0]) { // it may be bare
		root = dirs[0]
	}
	w, err := newWorkspace(root, dirs[0], asked)
	if err != nil {
		return nil, err
	}
	w.request.dir = w.name(dirs[0])
	return w, w.load()
}

// load finds the stacks that the request stands for.
func (w *workspace) load() error {
	has := func(name string) bool { _, err := fs.Lstat(w.FS, name); return !errors.Is(err, fs.ErrNotExist) }
	dir, top := w.request.dir, w.request.dir
	w.Repository, w.loose = &source.Repository{}, true
	if stack := w.request.template; stack != nil {
		if has(stack.Template) {
			w.Stacks = []*source.Stack{stack}
		}
		// One template may make many stacks, and naming one says nothing about the others.
		w.only, w.AllowUnset = []string{stack.Name}, w.request.checking
		return nil
	}
	for above := top; above != "."; {
		if above = path.Dir(above); has(path.Join(above, manifestName)) {
			top = above
		}
	}
	if w.only = w.request.stacks; has(top) {
		w.Repository = source.LoadWithin(w.FS, top)
	}
	if top != dir && len(w.only) == 0 {
		for _, stack := range w.Stacks {
			if graph.Address(stack.Pos.File).Within(graph.Address(dir)) {
				w.only = append(w.only, stack.Name)
			}
		}
		if len(w.only) == 0 {
			w.Repository = &source.Repository{Waivers: w.Waivers}
		}
	}
	if w.loose = len(w.Manifests) == 0 && w.Err == nil; !w.loose {
		w.Origin = filepath.Join(w.root, top)
		return nil
	}
	w.Origin, w.PolicyDir, w.AllowUnset = filepath.Join(w.root, dir), path.Join(top, "policy"), w.request.checking
	if !w.request.checking || !has(dir) {
		return nil
	}
	return w.findTemplates()
}

func (w *workspace) isEmpty() bool { return w.loose && len(w.Stacks) == 0 }

func (w *workspace) errEmpty() error {
	if w.request.checking {
		return fmt.Errorf("found no %s and no template in %s", manifestName, w.Origin)
	}
	return fmt.Errorf("found no %s in %s; for one template, pass --template", manifestName, w.Origin)
}

// findTemplates makes a stack of every template in a folder that has no damper.yaml.
func (w *workspace) findTemplates() error {
	var templates, blueprints []string
	err := fs.WalkDir(w.FS, w.name(w.Origin), func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && entry.Name() == ".git":
			return fs.SkipDir
		case entry.IsDir() || !slices.Contains([]string{".yaml", ".yml", ".json", ".template", ".hot"}, path.Ext(name)):
			return nil
		}
		data, _ := fs.ReadFile(w.FS, name) // what cannot be read is not known to be a template
		if hot.IsTemplate(data) {
			templates = append(templates, name)
		} else if cloudify.IsBlueprint(data) {
			blueprints = append(blueprints, name)
		} else if environment, err := yaml.Parse(name, data); err == nil {
			w.Mapped = append(w.Mapped, environment.Get("resource_registry").Keys()...)
		}
		return nil
	})
	for _, name := range append(templates, cloudify.Mains(w.FS, blueprints)...) {
		stack := looseStack(name)
		stack.PolicyDir = w.PolicyDir
		w.Stacks = append(w.Stacks, stack)
	}
	return err
}

func newWorkspace(root, origin string, asked request) (w *workspace, err error) {
	w = &workspace{Checkout: &reconcile.Checkout{Origin: origin}, root: root, request: asked}
	if asked.revision == "" {
		w.FS, err = folder.FS(root, asked.private...)
		return w, err
	}
	history, err := w.history()
	if err != nil {
		return nil, err
	}
	revision, err := history.Revision(asked.revision)
	if err != nil {
		return nil, fmt.Errorf("--head: %w", err)
	}
	w.FS, w.Revision = revision.FS, revision.ID
	return w, nil
}

// name returns the name within the workspace of a real path.
func (w *workspace) name(file string) string {
	relative, _ := filepath.Rel(w.root, file) // both are absolute
	return filepath.ToSlash(relative)
}

// display names a file of a repository as the daemon does, and a loose one so that it opens from here.
func (w *workspace) display(name string) string {
	if !w.loose || strings.Contains(name, "://") {
		return name
	}
	file := filepath.Join(w.root, filepath.FromSlash(name))
	if here, err := realPaths("."); err == nil && within(file, here[0]) {
		file, _ = filepath.Rel(here[0], file)
	}
	return file
}
