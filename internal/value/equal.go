package value

import (
	"math"
	"math/big"
	"slices"
)

// Equal reports whether v and other are sure to be the same data. Marks, positions and the
// order of keys do not count, 1 equals 1.0, and an unknown equals only one with the same Ref.
func (v Value) Equal(other Value) bool {
	switch data := v.data.(type) {
	case text:
		t, ok := other.data.(text)
		return ok && data.plain == t.plain
	case unknown:
		u, ok := other.data.(unknown)
		return ok && data.equal(u)
	case []Value:
		return other.kind == KindList && slices.EqualFunc(data, other.Items(), Value.Equal)
	case *mapping:
		return other.kind == KindMap && v.Len() == other.Len() && !slices.ContainsFunc(data.entries, func(e Entry) bool {
			twin, ok := other.Entry(e.Key)
			return !ok || !e.Value.Equal(twin.Value)
		})
	case *big.Int:
		n, ok := other.data.(*big.Int)
		return ok && data.Cmp(n) == 0
	case float64:
		if math.IsNaN(data) {
			return math.IsNaN(other.Float())
		}
		return (other.kind == KindInt || other.kind == KindFloat) && data == other.Float()
	}
	if v.kind == KindInt && other.kind == KindFloat {
		return other.Equal(v)
	}
	return v.kind == other.kind && v.data == other.data
}

// Key returns a map key that stands for v: the same for the same data, and for unknowns with
// the same Ref. It holds secrets in the clear, so it is never shown.
func (v Value) Key() string { return v.Reveal().withRefs().SortedPythonJSON().Text() }

func (v Value) withRefs() Value {
	switch {
	case v.IsKnown():
		return v
	case v.IsUnknown():
		return String("\x00" + v.Ref())
	}
	return v.Transform(Value.withRefs)
}
