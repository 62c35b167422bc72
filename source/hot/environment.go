package hot

import (
	"cmp"
	"errors"
	"maps"
	"slices"

	"github.com/damperhq/damper/internal/diag"
	"github.com/damperhq/damper/internal/value"
)

// environment is all of a stack's environment files, merged.
type environment struct {
	parameters, defaults value.Value
	registry             registry
	// incomplete means that a file could not be read, so an unset parameter is no fault of its own.
	incomplete bool
}

// The strategies by which a later file's value meets an earlier one.
const (
	overwrite = "overwrite"
	merge     = "merge"
	deepMerge = "deep_merge"
)

var strategies = []string{overwrite, merge, deepMerge}

func (c *compiler) readEnvironments() {
	for _, location := range c.options.Environments {
		document, ok := c.document(diag.Pos{File: location}, location, "an environment")
		document, err := c.options.Decrypt.Open(document)
		if c.faults.Add(err); !ok || err != nil {
			c.env.incomplete = true
			continue
		}
		sections := []string{"parameters", "parameter_defaults", "parameter_merge_strategies", "resource_registry"}
		for _, name := range sections {
			c.section(document, name)
		}
		c.faults.Add(expectKeys(document, "an environment", append(sections, "encrypted_param_names", "event_sinks")...))
		if sinks := document.Get("event_sinks"); !sinks.IsEmpty() {
			c.faults.Add(diag.Unsupportedf(sinks.Pos(), "event_sinks are not supported"))
		}
		c.environments = append(c.environments, document)
		c.register(location, document.Get("resource_registry"))
	}
}

// mergeParameters comes after all templates are compiled, since merging depends on a parameter's type.
func (c *compiler) mergeParameters() {
	m := merger{compiler: c, declared: map[string]*parameter{}, chosen: map[string]string{}}
	secret := map[string]bool{}
	for _, location := range append(slices.Sorted(maps.Keys(c.templates)), c.options.Template) {
		if t := c.templates[location]; t != nil {
			for name, p := range t.parameters {
				m.declared[name], secret[name] = p, secret[name] || p.hidden
			}
		}
	}
	for _, document := range c.environments {
		stated := document.Get("parameter_merge_strategies")
		for _, entry := range stated.Entries() {
			if !slices.Contains(strategies, entry.Value.Text()) {
				c.faults.Addf(entry.Pos, "unknown merge strategy %s%s", show(entry.Value), diag.Suggest(entry.Value.Text(), strategies))
			}
		}
		c.env.parameters = m.section(c.env.parameters, document.Get("parameters"), stated)
		c.env.defaults = m.section(c.env.defaults, document.Get("parameter_defaults"), stated)
		for name := range leaves(document.Get("encrypted_param_names")) {
			secret[name.Text()] = true
		}
	}
	c.env.parameters = hide(c.env.parameters.Merge(c.options.Parameters), secret)
	c.env.defaults = hide(c.env.defaults, secret)
}

// hide marks the named values, which stay secret in templates that do not declare them hidden.
func hide(values value.Value, secret map[string]bool) value.Value {
	entries := slices.Clone(values.Entries())
	for i, entry := range entries {
		if secret[entry.Key] {
			entries[i].Value = entry.Value.Secret()
		}
	}
	return value.Map(entries...)
}

type merger struct {
	*compiler
	declared map[string]*parameter
	chosen   map[string]string // a parameter keeps the strategy of the first file that sets it
}

func (m *merger) section(earlier, later, stated value.Value) value.Value {
	entries := earlier.Entries()
	for _, entry := range later.Entries() {
		name, old := entry.Key, earlier.Get(entry.Key)
		if entry.Value.IsNull() {
			continue
		}
		strategy := cmp.Or(stated.Get(name).Text(), m.chosen[name], stated.Get("default").Text(), overwrite)
		if m.chosen[name] = cmp.Or(m.chosen[name], strategy); m.chosen[name] != strategy {
			m.faults.Addf(entry.Pos, "parameter %s: the strategy %s conflicts with %s in an earlier file", name, strategy, m.chosen[name])
		}
		if p := m.declared[name]; p != nil && strategy != overwrite && !old.IsNull() {
			merged, err := p.merge(old, entry.Value, strategy == deepMerge)
			if err != nil {
				m.faults.Addf(entry.Pos, "parameter %s: %v", name, err)
			}
			entry.Value = merged.At(entry.Value.Pos())
		}
		entries = append(entries, entry)
	}
	return value.Map(entries...)
}

func (p *parameter) merge(earlier, later value.Value, deep bool) (value.Value, error) {
	a, errA := p.convert(earlier)
	b, errB := p.convert(later)
	switch {
	case errA != nil || errB != nil:
		return unknown, errors.New("the values to merge are not both of its type")
	case p.typeName == booleanType:
		return unknown, errors.New("booleans cannot be merged")
	case p.typeName != numberType:
		return mergeValues(a, b, deep), nil
	case a.Kind() == value.KindInt && b.Kind() == value.KindInt:
		return value.Int(a.Int()+b.Int()).DerivedFrom(a, b), nil
	}
	return value.Float(a.Float()+b.Float()).DerivedFrom(a, b), nil
}

func mergeValues(earlier, later value.Value, deep bool) value.Value {
	switch {
	case earlier.Kind() != later.Kind():
		return later
	case later.Kind() == value.KindString:
		return value.Concat(earlier, later)
	case later.Kind() == value.KindList:
		return value.List(slices.Concat(earlier.Items(), later.Items())...)
	case later.Kind() != value.KindMap:
		return later
	}
	var entries []value.Entry
	for _, entry := range later.Entries() {
		if deep {
			entry.Value = mergeValues(earlier.Get(entry.Key), entry.Value, deep)
		}
		if !entry.Value.IsNull() {
			entries = append(entries, entry)
		}
	}
	return earlier.Merge(value.Map(entries...))
}
