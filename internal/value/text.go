package value

import (
	"cmp"
	"slices"
	"strings"
)

// What stands in for text that cannot be shown.
const (
	Mask        = "******"
	Placeholder = "(known after apply)"
)

// text is a string that knows which of its bytes are secret.
type text struct {
	plain   string
	secrets []span // in order, never empty or overlapping
}

type span struct{ Start, End int }

func (t text) masked() string {
	if len(t.secrets) == 0 {
		return t.plain
	}
	var shown strings.Builder
	from := 0
	for _, secret := range t.secrets {
		shown.WriteString(t.plain[from:secret.Start])
		shown.WriteString(Mask)
		from = secret.End
	}
	shown.WriteString(t.plain[from:])
	return shown.String()
}

// marking returns t with each occurrence of parts secret too, and with the stretches that overlap joined.
func (t text) marking(parts []string) text {
	found := slices.Clone(t.secrets)
	for _, part := range parts {
		for from := 0; ; {
			at := strings.Index(t.plain[from:], part)
			if at < 0 {
				break
			}
			from += at + len(part)
			found = append(found, span{from - len(part), from})
		}
	}
	slices.SortFunc(found, func(a, b span) int { return cmp.Compare(a.Start, b.Start) })
	marked := text{plain: t.plain}
	for _, next := range found {
		if last := len(marked.secrets) - 1; last >= 0 && next.Start <= marked.secrets[last].End {
			marked.secrets[last].End = max(marked.secrets[last].End, next.End)
		} else {
			marked.secrets = append(marked.secrets, next)
		}
	}
	return marked
}

func (t text) value() Value { return Value{kind: KindString, data: t, tainted: len(t.secrets) > 0} }

// Text returns a string with its secret parts masked; v.Reveal().Text() is the real thing.
// For text that is unknown in part, it returns the parts that are known around placeholders.
func (v Value) Text() string {
	switch data := v.data.(type) {
	case text:
		return data.masked()
	case unknown:
		return data.sketch
	}
	return ""
}

// Slice returns bytes start to end of a string, with their marks.
func (v Value) Slice(start, end int) Value {
	whole, _ := v.data.(text)
	part := text{plain: whole.plain[start:end]}
	for _, secret := range whole.secrets {
		if from, to := max(secret.Start, start), min(secret.End, end); from < to {
			part.secrets = append(part.secrets, span{from - start, to - start})
		}
	}
	result := part.value()
	result.pos = v.pos
	return result
}

// Builder joins text and keeps track of the secret and unknown parts. Its zero value is ready to use.
type Builder struct {
	plain   strings.Builder
	secrets []span
	unknown []Value
	tainted bool
}

// WriteString appends text with no secret in it.
func (b *Builder) WriteString(s string) { b.plain.WriteString(s) }

// Write appends v as Python's str would print it, which for a string is the string.
func (b *Builder) Write(v Value) {
	if v.kind == KindString {
		b.writeEscaped(v, func(s string) string { return s })
		return
	}
	b.writeLiteral(v, &pythonSyntax)
}

// writeEscaped appends a string or an unknown, passing each stretch of it through escape.
func (b *Builder) writeEscaped(v Value, escape func(string) string) {
	if v.kind == KindUnknown {
		b.unknown, b.tainted = append(b.unknown, v), b.tainted || v.tainted
		if v.Text() == "" {
			b.WriteString(escape(v.placeholder()))
		}
		b.WriteString(escape(v.Text()))
		return
	}
	t, _ := v.data.(text)
	from := 0
	for _, secret := range t.secrets {
		b.WriteString(escape(t.plain[from:secret.Start]))
		b.writeSecret(escape(t.plain[secret.Start:secret.End]))
		from = secret.End
	}
	b.WriteString(escape(t.plain[from:]))
}

func (b *Builder) writeSecret(s string) {
	if s != "" {
		b.secrets = append(b.secrets, span{b.Len(), b.Len() + len(s)})
		b.WriteString(s)
	}
}

// Len counts the bytes written so far.
func (b *Builder) Len() int { return b.plain.Len() }

// Value returns the text, or an unknown that sketches it if any part was unknown.
func (b *Builder) Value() Value {
	built := text{plain: b.plain.String(), secrets: b.secrets[:len(b.secrets):len(b.secrets)]}
	if len(b.unknown) == 0 {
		return built.value()
	}
	data := unknown{sketch: built.masked(), recipe: recipeOf(String(built.plain), List(b.unknown...))}
	return Value{kind: KindUnknown, data: data, partial: true, tainted: b.tainted || len(b.secrets) > 0}
}

// Concat joins parts as a Builder would.
func Concat(parts ...Value) Value {
	var b Builder
	for _, part := range parts {
		b.Write(part)
	}
	return b.Value()
}
