package value

import (
	"slices"

	"github.com/damperhq/damper/internal/diag"
)

// Entry is one key of a map and its value.
type Entry struct {
	Key   string
	Value Value
	Pos   diag.Pos // where the key was written
}

// mapping keeps the order of its keys, which shows in what templates build.
type mapping struct {
	entries []Entry
	index   map[string]int // only for maps that are too large to scan
}

const largestScannedMap = 12

func (m *mapping) find(key string) int {
	if m.index == nil {
		return slices.IndexFunc(m.entries, func(e Entry) bool { return e.Key == key })
	}
	if i, ok := m.index[key]; ok {
		return i
	}
	return -1
}

// Map returns a map in the order of entries. A repeated key keeps its first place and its last value.
func Map(entries ...Entry) Value {
	m := &mapping{entries: make([]Entry, 0, len(entries))}
	if len(entries) > largestScannedMap {
		m.index = make(map[string]int, len(entries))
	}
	for _, entry := range entries {
		if i := m.find(entry.Key); i >= 0 {
			m.entries[i] = entry
			continue
		}
		if m.index != nil {
			m.index[entry.Key] = len(m.entries)
		}
		m.entries = append(m.entries, entry)
	}
	result := Value{kind: KindMap, data: m}
	for _, entry := range m.entries {
		result.absorb(entry.Value)
	}
	return result
}

// Entries returns a map's entries in order. The caller must not change them.
func (v Value) Entries() []Entry {
	if m, ok := v.data.(*mapping); ok {
		return slices.Clip(m.entries)
	}
	return nil
}

// Keys returns a map's keys in order.
func (v Value) Keys() []string {
	keys := make([]string, 0, len(v.Entries()))
	for _, entry := range v.Entries() {
		keys = append(keys, entry.Key)
	}
	return keys
}

// Entry finds key in a map.
func (v Value) Entry(key string) (Entry, bool) {
	if m, ok := v.data.(*mapping); ok {
		if i := m.find(key); i >= 0 {
			return m.entries[i], true
		}
	}
	return Entry{}, false
}

// Has reports whether a map holds key, even with a null value.
func (v Value) Has(key string) bool {
	_, ok := v.Entry(key)
	return ok
}

// Get returns the value at key, or null.
func (v Value) Get(key string) Value {
	entry, _ := v.Entry(key)
	return entry.Value
}

// With returns a map with key set. Null counts as an empty map.
func (v Value) With(key string, item Value) Value {
	old, _ := v.Entry(key)
	return v.withEntries(append(v.Entries(), Entry{Key: key, Value: item, Pos: old.Pos}))
}

// Without returns a map that lacks the keys.
func (v Value) Without(keys ...string) Value {
	return v.withEntries(slices.DeleteFunc(slices.Clone(v.Entries()), func(e Entry) bool { return slices.Contains(keys, e.Key) }))
}

// Merge returns a map with the entries of v and then those of other, which win.
func (v Value) Merge(other Value) Value {
	v.secret = v.secret || other.secret && other.kind == KindMap
	return v.withEntries(append(v.Entries(), other.Entries()...))
}

func (v Value) withEntries(entries []Entry) Value {
	result := Map(entries...)
	result.pos, result.secret, result.tainted = v.pos, v.secret, result.tainted || v.secret
	return result
}
