package hot

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/damperhq/damper/internal/diag"
	"github.com/damperhq/damper/internal/value"
	"github.com/damperhq/damper/source/internal/load"
)

// registry is the resource_registry as one stack sees it. A target is a type, or a template's location.
type registry struct {
	types value.Value // a type, or a prefix and *, to its target
	// resources maps a resource's name to its own types, and to the names in its nested stack, and so on down.
	resources value.Value
	globs     []string // the keys of types that end in *, in order
	// spent holds the keys of types that led to this stack. A template can thus wrap the type that it replaces.
	spent []string
}

// register adds the resource_registry of the environment file at location.
func (c *compiler) register(location string, section value.Value) {
	r := &c.env.registry
	r.types = c.mergeMappings(r.types, section.Without("resources"), location)
	r.resources = c.mergeMappings(r.resources, section.Get("resources"), c.baseOf(section, location))
	r.findGlobs()
}

func (r *registry) findGlobs() {
	r.globs = slices.DeleteFunc(r.types.Keys(), func(key string) bool { return !strings.HasSuffix(key, "*") })
	slices.Sort(r.globs)
}

// baseOf returns the location that the targets in a section are relative to.
func (c *compiler) baseOf(section value.Value, outer string) string {
	base := section.Get("base_url")
	if base.IsNull() {
		return outer
	}
	location, err := load.Locate(outer, strings.TrimSuffix(base.Text(), "/")+"/index")
	if err != nil {
		c.faults.Addf(base.Pos(), "base_url must be a folder in the repository, or an http or https URL")
		return outer
	}
	return location
}

func (c *compiler) mergeMappings(earlier, section value.Value, base string) value.Value {
	base = c.baseOf(section, base)
	entries := slices.Clone(earlier.Entries())
	for _, entry := range section.Without("base_url").Entries() {
		switch target := entry.Value; {
		case entry.Key == "hooks" || entry.Key == "restricted_actions":
			c.faults.Add(diag.Unsupportedf(entry.Pos, "%s are not supported; a stack's mode and policy do their job", entry.Key))
			continue
		case target.IsNull():
			prefix, glob := strings.CutSuffix(entry.Key, "*")
			entries = slices.DeleteFunc(entries, func(e value.Entry) bool { return e.Key == entry.Key || glob && strings.HasPrefix(e.Key, prefix) })
			continue
		case target.Kind() == value.KindMap:
			entry.Value = c.mergeMappings(earlier.Get(entry.Key), target, base)
		case target.Kind() != value.KindString:
			c.faults.Add(expect(target, "the target of "+entry.Key, value.KindString))
			entry.Value = unknown
		case IsTemplateName(target.Text()):
			location, err := load.Locate(base, target.Text())
			if entry.Value = value.String(location).At(target.Pos()); err != nil {
				c.faults.AddAt(target.Pos(), "", err)
				entry.Value = unknown
			}
		}
		entries = append(entries, entry)
	}
	return value.Map(entries...)
}

func (c *compiler) loadRegistry(mappings value.Value) {
	for target := range leaves(mappings) {
		if IsTemplateName(target.Text()) {
			c.template(target.Pos(), target.Text())
		}
	}
}

// longestMappingChain tells a loop from a chain.
const longestMappingChain = 32

// resolve follows the mappings of a resource's type to a built-in type or a template's location, or to
// an unknown if a mapping is faulty. It also returns the key of types that named the template, if any.
func (r registry) resolve(typeName, resourceName string) (target value.Value, key string, err error) {
	target = value.String(typeName)
	for range longestMappingChain {
		next, nextKey := r.lookup(target.Text(), resourceName)
		if next.IsNull() || next.Equal(target) {
			return target, "", nil
		}
		if target = next; target.IsUnknown() || IsTemplateName(target.Text()) {
			return target, nextKey, nil
		}
	}
	return unknown, "", fmt.Errorf("the resource_registry maps %s in a loop", typeName)
}

// lookup takes one step. As in Heat, a resource's own mapping comes first, and then the least key.
func (r registry) lookup(typeName, resourceName string) (target value.Value, key string) {
	if own := r.resources.Get(resourceName).Get(typeName); own.Kind() == value.KindString || own.IsUnknown() {
		return own, ""
	}
	if exact := r.types.Get(typeName); exact.Kind() != value.KindMap && !slices.Contains(r.spent, typeName) {
		target = exact
	}
	for _, glob := range r.globs {
		rest, matches := strings.CutPrefix(typeName, strings.TrimSuffix(glob, "*"))
		mapped := r.types.Get(glob)
		if !matches || mapped.Text() == typeName || slices.Contains(r.spent, glob) || !target.IsNull() && typeName < glob {
			continue
		}
		if prefix, swaps := strings.CutSuffix(mapped.Text(), "*"); swaps {
			mapped = value.String(prefix + rest)
		}
		return mapped, glob
	}
	if rest, old := strings.CutPrefix(typeName, "OS::Quantum"); old && target.IsNull() {
		return value.String("OS::Neutron" + rest), ""
	}
	return target, typeName
}

// within returns the registry of the stack nested in a resource, to which the key of types led.
func (r registry) within(resourceName, key string) registry {
	var inner value.Value
	for _, entry := range r.resources.Entries() {
		if matches, _ := path.Match(entry.Key, resourceName); matches { // a malformed pattern is a plain name
			inner = inner.Merge(entry.Value)
		}
	}
	if own := r.resources.Get(resourceName); !own.IsNull() {
		inner = inner.Merge(own)
	}
	r.resources, r.spent = inner, append(slices.Clip(r.spent), key)
	return r
}
