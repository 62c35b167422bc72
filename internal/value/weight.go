package value

// PartWeight is what a value weighs besides its text.
const PartWeight = 16

// Weight returns the size that v would have if written out. Values share their parts,
// so that size can be exponential; Weight stops counting once it passes limit.
func (v Value) Weight(limit int) int {
	total := PartWeight
	switch data := v.data.(type) {
	case text:
		total += len(data.plain)
	case unknown:
		total += len(data.sketch)
	case []Value:
		for i := 0; i < len(data) && total <= limit; i++ {
			total += data[i].Weight(limit - total)
		}
	case *mapping:
		for i := 0; i < len(data.entries) && total <= limit; i++ {
			total += len(data.entries[i].Key) + data.entries[i].Value.Weight(limit-total)
		}
	}
	return total
}
