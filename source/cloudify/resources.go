package cloudify

import (
	"io/fs"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/damperhq/damper/internal/diag"
	"github.com/damperhq/damper/internal/graph"
	"github.com/damperhq/damper/internal/value"
	"github.com/damperhq/damper/source/cloudify/internal/dsl"
)

// maxAttached bounds the files of one operation, which are a part of its record.
const maxAttached = 8 << 20

var (
	asksForResource = regexp.MustCompile(`(download|get)[-_]resource`)
	pathLike        = regexp.MustCompile(`[\pL\pN_.@+/-]+`)
)

// gatherResources finds the files that each operation may ask for. They go into its record, since the plan
// has to show a change to them, and an uninstall may come when the repository no longer has them.
func (p *Program) gatherResources(fsys fs.FS) error {
	p.resources = map[*dsl.Operation]value.Value{}
	x := p.newExpansion(graph.Identity{}, nil) // its faults are met again by every real one
	var faults diag.List
	gather := func(operations dsl.Operations, s *scope, nodes ...*dsl.Node) {
		for _, name := range slices.Sorted(maps.Keys(operations)) {
			operation := operations[name]
			if !slices.Contains([]dsl.Plugin{dsl.Script, dsl.Fabric, dsl.Terminal}, operation.Plugin) {
				continue
			}
			g := gatherer{fsys: fsys, blueprint: p.blueprint, pos: operation.Pos, files: map[string]any{}, tried: map[string]bool{}}
			g.gather(x.evaluateEach(operation.Inputs, s), nodes, x)
			p.resources[operation] = value.Of(g.files)
			faults.Add(g.faults.Err())
		}
	}
	for _, node := range p.blueprint.Nodes {
		gather(node.Operations, &scope{self: standIn(node)}, node)
		for _, r := range node.Relationships {
			s := &scope{link: &link{Relationship: r, source: standIn(node), target: standIn(r.Target)}}
			gather(r.SourceOperations, s, node, r.Target)
			gather(r.TargetOperations, s, node, r.Target)
		}
	}
	return faults.Err()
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

func (g *gatherer) gather(inputs value.Value, nodes []*dsl.Node, x *expansion) {
	for _, call := range inputs.Get("calls").Items() {
		if template := call.Get("template"); template.Kind() == value.KindString {
			g.attach(template.Text(), template.OrAt(g.pos).Pos())
		}
	}
	script := inputs.Get("script_path")
	if script.Kind() != value.KindString {
		return
	}
	_, content, _ := g.blueprint.Resource(script.Text(), g.pos) // an expansion reports one that is missing
	if !asksForResource.Match(content) {
		return
	}
	g.tried[path.Clean(script.Text())] = true
	g.search(string(content))
	g.searchValue(inputs)
	for _, node := range nodes {
		g.searchValue(x.evaluateEach(node.Properties, &scope{self: standIn(node)}))
	}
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
	_, content, err := g.blueprint.Resource(name, pos)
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
