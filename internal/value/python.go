package value

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"
)

// Heat and Cloudify are Python programs, so what Python prints for a value ends up in
// names, scripts and metadata, and Damper has to print the same bytes.

type syntax struct {
	null, yes, no string
	json, sorted  bool
}

var (
	pythonSyntax     = syntax{null: "None", yes: "True", no: "False"}
	jsonSyntax       = syntax{null: "null", yes: "true", no: "false", json: true}
	sortedJSONSyntax = syntax{null: "null", yes: "true", no: "false", json: true, sorted: true}
)

// PythonText returns what Python's str makes of v.
func (v Value) PythonText() Value {
	if v.kind == KindString || v.kind == KindUnknown {
		return v
	}
	return v.literal(&pythonSyntax)
}

// PythonJSON returns what Python's json.dumps makes of v.
func (v Value) PythonJSON() Value { return v.literal(&jsonSyntax) }

// SortedPythonJSON is PythonJSON with the keys of maps in order.
func (v Value) SortedPythonJSON() Value { return v.literal(&sortedJSONSyntax) }

func (v Value) literal(s *syntax) Value {
	var b Builder
	b.writeLiteral(v, s)
	result := b.Value()
	result.pos = v.pos
	return result
}

func (b *Builder) writeLiteral(v Value, s *syntax) {
	if v.secret && v.kind != KindString && v.IsKnown() {
		b.writeSecret(v.Reveal().literal(s).Text())
		return
	}
	switch data := v.data.(type) {
	case nil:
		b.WriteString(s.null)
	case bool:
		b.WriteString(map[bool]string{true: s.yes, false: s.no}[data])
	case float64:
		b.WriteString(formatFloat(data, s))
	case text:
		b.writeQuoted(v, s)
	case unknown:
		b.writeEscaped(v, func(s string) string { return s })
	case []Value:
		b.WriteString("[")
		for i, item := range data {
			b.separate(i)
			b.writeLiteral(item, s)
		}
		b.WriteString("]")
	case *mapping:
		b.writeEntries(data.entries, s)
	default:
		b.WriteString(fmt.Sprint(data))
	}
}

func (b *Builder) writeEntries(entries []Entry, s *syntax) {
	if s.sorted {
		entries = slices.SortedFunc(slices.Values(entries), func(a, b Entry) int { return cmp.Compare(a.Key, b.Key) })
	}
	b.WriteString("{")
	for i, entry := range entries {
		b.separate(i)
		b.writeQuoted(String(entry.Key), s)
		b.WriteString(": ")
		b.writeLiteral(entry.Value, s)
	}
	b.WriteString("}")
}

func (b *Builder) separate(i int) {
	if i > 0 {
		b.WriteString(", ")
	}
}

func (b *Builder) writeQuoted(v Value, s *syntax) {
	quote, escape := '"', escapeJSON
	if !s.json {
		if plain := v.Reveal().Text(); !strings.Contains(plain, "'") || strings.Contains(plain, `"`) {
			quote = '\''
		}
		escape = func(s string) string { return escapePython(s, quote) }
	}
	b.WriteString(string(quote))
	b.writeEscaped(v, escape)
	b.WriteString(string(quote))
}

func escapeJSON(s string) string {
	var out strings.Builder
	for _, r := range s {
		switch i := strings.IndexRune("\"\\\n\r\t\b\f", r); {
		case i >= 0:
			out.WriteString(`\` + `"\nrtbf`[i:i+1])
		case r >= ' ' && r <= '~':
			out.WriteRune(r)
		default:
			for _, unit := range utf16.AppendRune(nil, r) {
				fmt.Fprintf(&out, `\u%04x`, unit)
			}
		}
	}
	return out.String()
}

func escapePython(s string, quote rune) string {
	var out strings.Builder
	for _, r := range s {
		switch i := strings.IndexRune("\\\n\r\t", r); {
		case r == quote:
			out.WriteString(`\` + string(r))
		case i >= 0:
			out.WriteString(`\` + `\nrt`[i:i+1])
		case unicode.IsPrint(r):
			out.WriteRune(r)
		case r <= 0xff:
			fmt.Fprintf(&out, `\x%02x`, r)
		case r <= 0xffff:
			fmt.Fprintf(&out, `\u%04x`, r)
		default:
			fmt.Fprintf(&out, `\U%08x`, r)
		}
	}
	return out.String()
}

func formatFloat(f float64, s *syntax) string {
	switch size := math.Abs(f); {
	case s.json && (math.IsNaN(f) || math.IsInf(f, 0)):
		return strings.NewReplacer("+", "", "Inf", "Infinity").Replace(fmt.Sprint(f))
	case math.IsNaN(f) || math.IsInf(f, 0):
		return strings.ToLower(strings.TrimPrefix(fmt.Sprint(f), "+"))
	case size != 0 && (size < 1e-4 || size >= 1e16):
		return strconv.FormatFloat(f, 'e', -1, 64)
	case f == math.Trunc(f):
		return strconv.FormatFloat(f, 'f', 1, 64)
	}
	return strconv.FormatFloat(f, 'f', -1, 64)
}
