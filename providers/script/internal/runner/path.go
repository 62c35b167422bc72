package runner

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/damperhq/damper/internal/value"
)

const maxPathSteps = 100

var indexed = regexp.MustCompile(`^(.+)\[(\d+)\]$`)

// step is a key of a map, or an index of a list.
type step struct {
	key     string
	index   int
	isIndex bool
}

// splitPath reads a path such as a.b[0].c.
func splitPath(path string) []step {
	var steps []step
	for part := range strings.SplitSeq(path, ".") {
		if match := indexed.FindStringSubmatch(part); match != nil {
			index, _ := strconv.Atoi(match[2]) // one too large becomes the largest
			steps = append(steps, step{key: match[1]}, step{index: index, isIndex: true})
		} else {
			steps = append(steps, step{key: part})
		}
	}
	return steps
}

// illegalPath has Cloudify's wording, which scripts look for.
func illegalPath(path string) error { return errors.New("illegal path: " + path) }

func getPath(v value.Value, path string) (value.Value, error) {
	for _, step := range splitPath(path) {
		switch {
		case step.isIndex && step.index < len(v.Items()):
			v = v.Index(step.index)
		case !step.isIndex && v.Has(step.key):
			v = v.Get(step.key)
		default:
			return value.Null, illegalPath(path)
		}
	}
	return v, nil
}

// setPath makes the maps that are missing on the way, but no list.
func setPath(root value.Value, path string, leaf value.Value) (value.Value, error) {
	steps := splitPath(path)
	if len(steps) > maxPathSteps {
		return value.Null, fmt.Errorf("a path has at most %d parts", maxPathSteps)
	}
	var set func(value.Value, []step) (value.Value, error)
	set = func(v value.Value, steps []step) (_ value.Value, err error) {
		if len(steps) == 0 {
			return leaf, nil
		}
		switch step := steps[0]; {
		case step.isIndex && step.index < len(v.Items()):
			items := slices.Clone(v.Items())
			items[step.index], err = set(items[step.index], steps[1:])
			return value.List(items...), err
		case !step.isIndex && (v.IsNull() || v.Kind() == value.KindMap):
			item, err := set(v.Get(step.key), steps[1:])
			return v.With(step.key, item), err
		}
		return value.Null, illegalPath(path)
	}
	return set(root, steps)
}
