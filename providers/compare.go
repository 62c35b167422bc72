package providers

import (
	"cmp"
	"slices"

	"github.com/damperhq/damper/internal/value"
)

// Same reports whether two wanted values of the field ask for the same thing.
func (f *Field) Same(a, b value.Value) bool { return f.compare(a, b, false) }

// Satisfies reports whether a live value is what want asks for.
func (f *Field) Satisfies(want, live value.Value) bool { return f.compare(want, live, true) }

// Unmatched returns the items that only want has, and those that only have has, for an Unordered list.
// live says whether have was read from the cloud.
func (f *Field) Unmatched(want, have value.Value, live bool) (missing, extra []value.Value) {
	item := cmp.Or(f.Item, &Field{})
	wanted, had := want.Items(), have.Items()
	if !item.canRepeat() {
		wanted, had = notIn(wanted, had), notIn(had, wanted)
	}
	pairs := pairing{partners: make([]int, len(had)), fits: func(w, h int) bool { return item.compare(wanted[w], had[h], live) }}
	for w := range wanted {
		if !pairs.add(w, map[int]bool{}) {
			missing = append(missing, wanted[w])
		}
	}
	for h, partner := range pairs.partners {
		if partner == 0 {
			extra = append(extra, had[h])
		}
	}
	return missing, extra
}

// pairing matches as many wanted items as can be with one present item each.
// An item with unset parts fits several, so it gives way to a later one that fits fewer.
type pairing struct {
	partners []int // for each present item, the index of its wanted one plus 1
	fits     func(wanted, present int) bool
}

func (p pairing) add(wanted int, tried map[int]bool) bool {
	for present, partner := range p.partners {
		if partner == 0 && p.fits(wanted, present) {
			p.partners[present] = wanted + 1
			return true
		}
	}
	for present, partner := range p.partners {
		if partner != 0 && !tried[present] && p.fits(wanted, present) {
			if tried[present] = true; p.add(partner-1, tried) {
				p.partners[present] = wanted + 1
				return true
			}
		}
	}
	return false
}

// canRepeat reports whether two equal items ask for two things, as two addresses from one subnet do.
func (f *Field) canRepeat() bool {
	return slices.ContainsFunc(f.Fields, func(part Field) bool { return part.Computed })
}

// notIn returns the items that others lacks, each once.
func notIn(items, others []value.Value) []value.Value {
	seen := make(map[string]bool, len(others))
	for _, other := range others {
		seen[other.Key()] = true
	}
	var kept []value.Value
	for _, item := range items {
		if key := item.Key(); !seen[key] || !item.IsKnown() {
			kept, seen[key] = append(kept, item), true
		}
	}
	return kept
}

func (f *Field) compare(want, have value.Value, live bool) bool {
	switch {
	case f.Computed && want.IsNull():
		return live || have.IsNull()
	case f.Computed && have.IsNull() && !live:
		return false
	case want.IsEmpty() || have.IsEmpty():
		return want.IsEmpty() && have.IsEmpty()
	case want.Kind() != have.Kind():
	case f.Unordered && want.Kind() == value.KindList:
		return f.sameSet(want, have, live)
	case f.Item != nil && want.Kind() == value.KindList:
		return slices.EqualFunc(want.Items(), have.Items(), func(w, h value.Value) bool { return f.Item.compare(w, h, live) })
	case f.Fields != nil && want.Kind() == value.KindMap:
		for i := range f.Fields {
			part := &f.Fields[i]
			if (!live || have.Has(part.Name)) && !part.compare(want.Get(part.Name), have.Get(part.Name), live) {
				return false
			}
		}
		return true
	}
	return want.Equal(have)
}

func (f *Field) sameSet(want, have value.Value, live bool) bool {
	missing, extra := f.Unmatched(want, have, live)
	return len(missing)+len(extra) == 0
}
