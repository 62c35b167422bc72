package value

import (
	"encoding/base64"
	"slices"
	"strings"
)

// Masker finds known secrets in what a program gives back. A program may print a secret line by line,
// quoted or in base64, so it looks for those too.
type Masker struct {
	whole map[string]bool
	parts []string
}

// NewMasker returns a Masker for the secrets in values.
func NewMasker(values ...Value) *Masker {
	m := &Masker{whole: map[string]bool{}}
	for _, secret := range List(values...).secretTexts(nil) {
		if m.whole[secret] {
			continue
		}
		m.whole[secret] = true
		if len(secret) >= shortestScrubbed {
			m.parts = append(m.parts, base64.RawStdEncoding.EncodeToString([]byte(secret)))
		}
		for _, part := range append(strings.Split(secret, "\n"), secret) {
			if part = strings.TrimSpace(part); len(part) >= shortestScrubbed {
				m.parts = append(m.parts, part, escapeJSON(part), escapePython(part, '\''))
			}
		}
	}
	slices.Sort(m.parts)
	m.parts = slices.Compact(m.parts)
	return m
}

// Mask returns text with the secrets in it masked.
func (m *Masker) Mask(text string) string { return m.Mark(String(text)).Text() }

// Mark returns v with each stretch of text that repeats a secret marked secret, and each map with one in a key.
func (m *Masker) Mark(v Value) Value {
	t, isText := v.data.(text)
	switch {
	case isText && m.whole[t.plain], v.kind == KindInt && m.whole[Concat(v.Reveal()).Text()]:
		return v.Secret()
	case isText:
		marked := t.marking(m.parts).value()
		marked.pos, marked.secret = v.pos, v.secret
		return marked
	case slices.ContainsFunc(v.Keys(), func(key string) bool { return len(text{plain: key}.marking(m.parts).secrets) > 0 }):
		return v.Secret()
	}
	return v.Transform(m.Mark)
}
