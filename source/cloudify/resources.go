package cloudify

import (
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/damperhq/damper/internal/diag"
	"github.com/damperhq/damper/internal/value"
	"github.com/damperhq/damper/source/cloudify/internal/dsl"
)

// maxAttached bounds the files of one operation, which are a part of its record.
const maxAttached = 8 << 20

var (
	asksForResource = regexp.MustCompile(`(download|get)[-_]resource`)
	pathLike        = regexp.MustCompile(`[\pL\pN_.@+/-]+`)
)

// gatherResources finds the files that an operation may ask for. They go into its record, since the plan
// has to show a change to them, and an uninstall may come when the repository no longer has them.
func gatherResources(fsys fs.FS, blueprint *dsl.Blueprint, pos diag.Pos, inputs value.Value, properties []value.Value) (value.Value, error) {
	g := gatherer{fsys: fsys, blueprint: blueprint, pos: pos, files: map[string]any{}, tried: map[string]bool{}}
	for _, call := range inputs.Get("calls").Items() {
		if template := call.Get("template"); template.Kind() == value.KindString && !template.IsEmpty() {
			g.attach(template.Text(), template.OrAt(pos).Pos())
		}
	}
	if script := inputs.Get("script_path"); script.Kind() == value.KindString {
		content, _ := blueprint.Resource(script.Text(), pos) // an expansion reports one that is missing
		if g.tried[path.Clean(script.Text())] = true; asksForResource.Match(content) {
			g.search(string(content))
			g.searchValue(value.List(append(slices.Clip(properties), inputs)...))
		}
	}
	return value.Of(g.files), g.faults.Err()
}

// gatherer finds the files of one operation.
type gatherer struct {
	fsys      fs.FS
	blueprint *dsl.Blueprint
	pos       diag.Pos

	files  map[string]any
	tried  map[string]bool
	size   int
	faults diag.List
}

func (g *gatherer) searchValue(v value.Value) {
	if v.Kind() == value.KindString {
		g.try(v.Text())
		g.search(v.Text())
	}
	v.Transform(func(part value.Value) value.Value {
		g.searchValue(part)
		return part
	})
}

func (g *gatherer) search(text string) {
	for _, word := range pathLike.FindAllString(text, -1) {
		g.try(word)
	}
}

// try attaches the file that a word names. If it is only the start of a path, as in conf/$NAME, it attaches all that start so.
func (g *gatherer) try(word string) {
	word = strings.TrimPrefix(word, "./")
	base := path.Dir(g.blueprint.File)
	if g.tried[word] || !fs.ValidPath(strings.TrimSuffix(word, "/")) {
		return
	}
	g.tried[word] = true
	if info, err := fs.Stat(g.fsys, path.Join(base, word)); err == nil && !info.IsDir() {
		g.attach(word, g.pos)
		return
	}
	folder, _ := path.Split(word)
	if folder == "" {
		return
	}
	_ = fs.WalkDir(g.fsys, path.Join(base, folder), func(location string, entry fs.DirEntry, err error) error {
		if name := strings.TrimPrefix(location, base+"/"); err == nil && !entry.IsDir() && strings.HasPrefix(name, word) {
			g.try(name)
		}
		return err // most words name no folder
	})
}

func (g *gatherer) attach(name string, pos diag.Pos) {
	if g.size > maxAttached {
		return
	}
	content, err := g.blueprint.Resource(name, pos)
	if g.size += len(content); g.size > maxAttached {
		err = diag.Errorf(pos, "with %s, the operation's files are larger than the limit of %d MiB", name, maxAttached>>20)
	}
	if g.faults.Add(err); err != nil {
		return
	}
	g.files[path.Clean(name)] = string(content)
	if asksForResource.Match(content) {
		g.search(string(content))
	}
}
