package survey

import (
	"path"
	"slices"
	"strings"

	"github.com/damperhq/damper/internal/glob"
)

// commonWords name an environment that others build on.
var commonWords = []string{"base", "common", "default", "defaults", "global", "globals", "shared"}

// pair gives each environment to the templates that it suits best.
func pair(tops []*template, environments []*environment) map[*template][]*environment {
	paired := map[*template][]*environment{}
	for _, e := range environments {
		var best []*template
		var highest []int
		for _, t := range tops {
			if !e.fits(t) {
				continue
			}
			score := e.affinity(t)
			if order := slices.Compare(score, highest); order > 0 {
				best, highest = []*template{t}, score
			} else if order == 0 {
				best = append(best, t)
			}
		}
		for _, t := range best {
			paired[t], e.paired = append(paired[t], e), true
		}
	}
	return paired
}

// fits reports whether the environment may go with a template, and would have an effect on it.
func (e *environment) fits(t *template) bool {
	if e.heat == t.blueprint || slices.ContainsFunc(e.parameters.Keys(), func(name string) bool { return !t.declares(name) }) {
		return false
	}
	return e.parameters.Len() > 0 || len(e.mapped(t)) > 0 || slices.ContainsFunc(family(t), func(member *template) bool {
		return slices.ContainsFunc(e.defaults.Keys(), member.declares)
	})
}

// mapped returns the types in a template, or in those nested in it, that the environment maps.
func (e *environment) mapped(t *template) (types []string) {
	for _, pattern := range e.registry.Keys() {
		for _, member := range family(t) {
			if slices.ContainsFunc(member.mentions, func(text string) bool { return glob.Match(pattern, text) }) {
				types = append(types, pattern)
			}
		}
	}
	return types
}

// affinity ranks the templates that an environment fits: by the folders that they share, and then by their names.
// A namesake in another folder, as in templates/web.yaml and env/web.yaml, shares no fewer than its neighbours do.
func (e *environment) affinity(t *template) []int {
	ours, theirs := strings.Split(path.Dir(e.path), "/"), strings.Split(path.Dir(t.path), "/")
	shared := 0
	for shared < min(len(ours), len(theirs)) && ours[shared] == theirs[shared] {
		shared++
	}
	kinship := 0
	if e.isNamedAfter(t) {
		kinship = len(words(t.path))
	}
	return []int{shared, kinship}
}

func (e *environment) isNamedAfter(t *template) bool {
	own := words(e.path)
	return !slices.ContainsFunc(words(t.path), func(word string) bool { return !slices.Contains(own, word) })
}

func (e *environment) isCommon() bool {
	return slices.ContainsFunc(words(e.path), func(word string) bool { return slices.Contains(commonWords, word) })
}

// isNeededBy reports whether the environment gives what a template cannot do without: a value, or the meaning of a type.
func (e *environment) isNeededBy(t *template) bool {
	return len(t.unset(e)) < len(t.unset()) || slices.ContainsFunc(e.mapped(t), func(name string) bool { return !isBuiltIn(name) })
}

func isBuiltIn(typeName string) bool {
	return slices.ContainsFunc([]string{"OS::Heat::", "OS::Nova::", "OS::Neutron::", "OS::Cinder::"}, func(prefix string) bool { return strings.HasPrefix(typeName, prefix) })
}

// rivals reports whether two environments set the same thing, so that a stack would take one or the other.
func (e *environment) rivals(other *environment) bool {
	return e != other && (slices.ContainsFunc(e.registry.Without("resources", "base_url").Keys(), other.registry.Has) ||
		slices.ContainsFunc(append(e.parameters.Keys(), e.defaults.Keys()...), func(name string) bool { return other.parameters.Has(name) || other.defaults.Has(name) }))
}

// stacks sorts a template's environments into layers, which all its stacks take, and variants, which make a stack each.
func (t *template) stacks(environments []*environment) []*Stack {
	var common, specific, layers, variants, optional []*environment
	for _, e := range environments {
		if e.isCommon() {
			common = append(common, e)
		} else {
			specific = append(specific, e)
		}
	}
	fewest := len(t.unset())
	for _, e := range specific {
		fewest = min(fewest, len(t.unset(e)))
	}
	for _, e := range specific {
		// One that maps types and leaves much unset is the switch of a feature, and no stack of its own.
		whole := e.registry.Len() == 0 || e.parameters.Len() > 0 && len(t.unset(e)) == fewest
		rivalled := slices.ContainsFunc(specific, e.rivals)
		switch wanted := e.isNeededBy(t) || e.isNamedAfter(t); {
		case !rivalled && (wanted || e.parameters.Len() > 0):
			layers = append(layers, e)
		case rivalled && whole && (wanted || e.parameters.Len() > 0):
			variants = append(variants, e)
		default:
			optional = append(optional, e)
		}
	}
	layers = append(common, layers...)
	stack := func(variant string, environments []*environment) *Stack {
		return &Stack{Template: t.path, Environments: paths(environments), Optional: paths(optional), Unset: t.unset(environments...), variant: variant}
	}
	if len(variants) < 2 {
		return []*Stack{stack("", append(layers, variants...))}
	}
	var stacks []*Stack
	for _, e := range variants {
		stacks = append(stacks, stack(e.distinction(t, variants), append(slices.Clone(layers), e)))
	}
	return stacks
}

// distinction returns the words of an environment's path that neither the template nor all its rivals have.
func (e *environment) distinction(t *template, rivals []*environment) string {
	return strings.Join(slices.DeleteFunc(pathWords(e.path), func(word string) bool {
		return slices.Contains(words(t.path), word) ||
			!slices.ContainsFunc(rivals, func(rival *environment) bool { return !slices.Contains(pathWords(rival.path), word) })
	}), "-")
}

func paths(environments []*environment) (all []string) {
	for _, e := range environments {
		all = append(all, e.path)
	}
	return all
}
