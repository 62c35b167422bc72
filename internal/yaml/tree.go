package yaml

import (
	"slices"

	"gopkg.in/yaml.v3"

	"github.com/damperhq/damper/internal/diag"
	"github.com/damperhq/damper/internal/value"
)

// subtree is a value with the measures that it would have if its aliases were written out.
type subtree struct {
	value  value.Value
	weight int // bytes of text, and nodeWeight for each value
	height int
}

const nodeWeight = 32

func (t *subtree) hold(child subtree) {
	t.weight += child.weight
	t.height = max(t.height, child.height+1)
}

// treeReader turns the library's syntax tree into values. An alias shares its anchor's value.
type treeReader struct {
	file     string
	repaired bool
	repeats  *repeatedKeys
	anchors  map[*yaml.Node]subtree
	aliased  int
}

func (r *treeReader) pos(node *yaml.Node) diag.Pos {
	return diag.Pos{File: r.file, Line: node.Line - leadingLines}
}

func (r *treeReader) read(node *yaml.Node) (tree subtree, err error) {
	switch node.Kind {
	case yaml.AliasNode:
		return r.alias(node)
	case yaml.ScalarNode:
		tree, err = r.scalar(node)
	case yaml.SequenceNode:
		tree, err = r.sequence(node)
	default:
		tree, err = r.mapping(node)
	}
	switch {
	case err != nil:
		return tree, err
	case node.Kind != yaml.ScalarNode && node.Tag != "!!seq" && node.Tag != "!!map":
		return tree, unknownTag(r.pos(node))
	case tree.height > maxDepth:
		return tree, tooDeep(r.pos(node))
	}
	tree.value, tree.weight = tree.value.At(r.pos(node)), tree.weight+nodeWeight
	if node.Anchor != "" {
		r.anchors[node] = tree
	}
	return tree, nil
}

func (r *treeReader) alias(node *yaml.Node) (subtree, error) {
	tree, complete := r.anchors[node.Alias]
	if !complete {
		return tree, diag.Errorf(r.pos(node), "the alias lies inside its own anchor")
	}
	if r.aliased += tree.weight; r.aliased > maxAliased {
		return tree, diag.Errorf(r.pos(node), "aliases expand to more than the limit of %d MiB", maxAliased>>20)
	}
	return tree, nil
}

func (r *treeReader) scalar(node *yaml.Node) (subtree, error) {
	text, tag := node.Value, node.Tag
	if r.repaired {
		text = undoRepair(text, node.Style&yaml.DoubleQuotedStyle != 0)
	}
	if node.Style == 0 {
		tag = impliedTag(text)
	}
	v, err := scalar(tag, text, r.pos(node))
	return subtree{value: v, weight: len(text)}, err
}

func (r *treeReader) sequence(node *yaml.Node) (tree subtree, err error) {
	items := make([]value.Value, len(node.Content))
	for i, child := range node.Content {
		item, err := r.read(child)
		if err != nil {
			return tree, err
		}
		tree.hold(item)
		items[i] = item.value
	}
	tree.value = value.List(items...)
	return tree, nil
}

func (r *treeReader) mapping(node *yaml.Node) (tree subtree, err error) {
	var merged, own []value.Entry
	for pair := range slices.Chunk(node.Content, 2) {
		key, err := r.read(pair[0])
		if err != nil {
			return tree, err
		}
		item, err := r.read(pair[1])
		if err != nil {
			return tree, err
		}
		tree.hold(key)
		tree.hold(item)
		entry := value.Entry{Key: key.value.Text(), Value: item.value, Pos: r.pos(pair[0])}
		switch kind := key.value.Kind(); {
		case pair[0].Tag == "!!merge":
			if merged, err = merge(merged, entry); err != nil {
				return tree, err
			}
			continue
		case kind == value.KindList || kind == value.KindMap:
			return tree, diag.Errorf(entry.Pos, "%s cannot be a key; quote a value that starts with {{", kind)
		case kind != value.KindString:
			entry.Key = key.value.PythonJSON().Text()
		}
		own = append(own, entry)
	}
	r.repeats.check(own)
	tree.value = value.Map(append(merged, own...)...)
	return tree, nil
}

// merge appends what a << key brings in. Of several maps the first wins, so it comes last.
func merge(entries []value.Entry, key value.Entry) ([]value.Entry, error) {
	sources := []value.Value{key.Value}
	if key.Value.Kind() == value.KindList {
		sources = key.Value.Items()
	}
	for _, source := range slices.Backward(sources) {
		if source.Kind() != value.KindMap {
			return nil, diag.Errorf(key.Pos, "<< takes a map or a list of maps, not %s", source.Kind())
		}
		entries = append(entries, source.Entries()...)
	}
	return entries, nil
}
