package value

import (
	"cmp"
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
		t.secrets = m.spans(t)
		marked := t.value()
		marked.pos, marked.secret = v.pos, v.secret
		return marked
	case slices.ContainsFunc(v.Keys(), func(key string) bool { return len(m.spans(text{plain: key})) > 0 }):
		return v.Secret()
	}
	return v.Transform(m.Mark)
}

// spans returns the secret stretches of t, old and new, with those that overlap joined.
func (m *Masker) spans(t text) []span {
	found := slices.Clone(t.secrets)
	for _, part := range m.parts {
		for from := 0; ; {
			at := strings.Index(t.plain[from:], part)
			if at < 0 {
				break
			}
			found = append(found, span{from + at, from + at + len(part)})
			from += at + len(part)
		}
	}
	slices.SortFunc(found, func(a, b span) int { return cmp.Compare(a.Start, b.Start) })
	var joined []span
	for _, next := range found {
		if last := len(joined) - 1; last >= 0 && next.Start <= joined[last].End {
			joined[last].End = max(joined[last].End, next.End)
		} else {
			joined = append(joined, next)
		}
	}
	return joined
}
