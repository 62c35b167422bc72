package value

import (
	"math/big"
	"slices"
	"strings"
)

// Redactor masks secrets where they turn up unmarked, as in another revision of the same template.
type Redactor struct {
	whole map[string]bool
	parts []string // long enough to be looked for within other text
}

// NewRedactor looks for the secret parts of values, and for each line of one that has several.
func NewRedactor(values ...Value) *Redactor {
	r := &Redactor{whole: map[string]bool{}}
	for _, secret := range List(values...).secretTexts(nil) {
		if r.whole[secret] {
			continue
		}
		r.whole[secret] = true
		for _, part := range append(strings.Split(secret, "\n"), secret, escapeJSON(secret), escapePython(secret, '\'')) {
			if part = strings.TrimSpace(part); len(part) >= shortestScrubbed {
				r.parts = append(r.parts, part)
			}
		}
	}
	slices.Sort(r.parts)
	r.parts = slices.Compact(r.parts)
	return r
}

// Text masks the secrets in a message.
func (r *Redactor) Text(message string) string { return text{plain: message}.marking(r.parts).masked() }

// Value returns v with the secrets in it marked.
func (r *Redactor) Value(v Value) Value {
	switch data := v.data.(type) {
	case text:
		if r.whole[data.plain] || v.secret {
			return v.Secret()
		}
		return data.marking(r.parts).value().At(v.Pos())
	case unknown:
		data.sketch = r.Text(data.sketch)
		v.data = data
	case int64, *big.Int, float64:
		if digits := Concat(v.Reveal()).Text(); r.whole[digits] && len(digits) >= shortestScrubbed {
			return v.Secret()
		}
	case *mapping:
		if slices.ContainsFunc(v.Keys(), func(key string) bool { return r.Text(key) != key }) {
			return v.Secret()
		}
	}
	return v.Transform(r.Value)
}
