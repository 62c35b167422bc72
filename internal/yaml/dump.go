package yaml

import (
	"cmp"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/damperhq/damper/internal/value"
)

// Dump returns block YAML, with sorted keys, that PyYAML loads back to v. Secret parts stay secret,
// and the text is unknown if any part of v is. The library's encoder could keep neither mark.
func Dump(v value.Value) value.Value {
	var d dumper
	d.write(v, "")
	return d.Value()
}

// DumpInOrder is Dump with the keys as they come, for files that people will edit.
func DumpInOrder(v value.Value) value.Value {
	d := dumper{unsorted: true}
	d.write(v, "")
	return d.Value()
}

type dumper struct {
	value.Builder
	unsorted bool
}

// write starts in the middle of a line that is indented by indent, and ends its last line.
func (d *dumper) write(v value.Value, indent string) {
	if !isBlock(v) {
		d.writeScalar(v, indent)
		return
	}
	if v.Transform(func(value.Value) value.Value { return value.Null }).HasSecret() && v.IsKnown() {
		whole := dumper{unsorted: d.unsorted} // secret down to its keys and its shape
		whole.write(v.Reveal(), indent)
		d.Write(whole.Value().Slice(0, whole.Len()-1).Secret())
		d.WriteString("\n")
		return
	}
	lead := ""
	for _, item := range v.Items() {
		d.WriteString(lead + "- ")
		d.write(item, indent+"  ")
		lead = indent
	}
	entries := v.Entries()
	if !d.unsorted {
		entries = slices.SortedFunc(slices.Values(entries), func(a, b value.Entry) int { return cmp.Compare(a.Key, b.Key) })
	}
	for _, entry := range entries {
		d.WriteString(lead)
		d.writeEntry(entry, indent)
		lead = indent
	}
}

func isBlock(v value.Value) bool { return len(v.Items())+len(v.Entries()) > 0 }

// longestSimpleKey keeps a key, once escaped, within the 1024 characters that YAML looks ahead for a colon.
const longestSimpleKey = 200

func (d *dumper) writeEntry(entry value.Entry, indent string) {
	if len(entry.Key) > longestSimpleKey {
		d.WriteString("? " + strconv.Quote(entry.Key) + "\n" + indent)
	} else {
		d.writeInline(value.String(entry.Key))
	}
	if !isBlock(entry.Value) {
		d.WriteString(": ")
		d.writeScalar(entry.Value, indent+"  ")
		return
	}
	if entry.Value.Kind() == value.KindMap {
		indent += "  "
	}
	d.WriteString(":\n" + indent)
	d.write(entry.Value, indent)
}

func (d *dumper) writeScalar(v value.Value, indent string) {
	switch plain := v.Reveal(); {
	case v.Kind() == value.KindString && indent != "" && fitsLiteral(plain.Text()):
		d.writeLiteral(v, indent)
		return
	case v.Kind() == value.KindString:
		d.writeInline(v)
	case v.Kind() == value.KindFloat:
		d.Write(value.String(floatText(plain)).DerivedFrom(v))
	default:
		d.Write(v.PythonJSON())
	}
	d.WriteString("\n")
}

func floatText(v value.Value) string {
	text := v.PythonText().Text()
	switch {
	case math.IsNaN(v.Float()) || math.IsInf(v.Float(), 0):
		return strings.NewReplacer("inf", ".inf", "nan", ".nan").Replace(text)
	case !strings.Contains(text, "."):
		return strings.Replace(text, "e", ".0e", 1)
	}
	return text
}

func fitsLiteral(text string) bool {
	return strings.Contains(text, "\n") && !unicode.IsSpace(rune(text[0])) && !strings.HasSuffix(text, "\n\n") &&
		!strings.ContainsFunc(text, func(r rune) bool { return r != '\n' && r != '\t' && !unicode.IsPrint(r) })
}

func (d *dumper) writeLiteral(v value.Value, indent string) {
	text, ended := strings.CutSuffix(v.Reveal().Text(), "\n")
	if ended {
		d.WriteString("|\n")
	} else {
		d.WriteString("|-\n")
	}
	start := 0
	for line := range strings.SplitSeq(text, "\n") {
		if line != "" {
			d.WriteString(indent)
			d.Write(v.Slice(start, start+len(line)))
		}
		d.WriteString("\n")
		start += len(line) + 1
	}
}

// plainText is narrower than YAML allows, and leaves out all that starts like a number or a date.
var plainText = regexp.MustCompile(`^[A-Za-z_/]([\w/.,=+@()$ -]*[\w/.=)-])?$`)

func (d *dumper) writeInline(v value.Value) {
	text := v.Reveal().Text()
	if plainText.MatchString(text) && impliedTag(text) == "!!str" {
		d.Write(v)
		return
	}
	d.WriteString(`"`)
	start := 0
	for i, r := range text {
		if r == '"' || r == '\\' || !unicode.IsPrint(r) {
			end := i + len(string(r))
			quoted := strconv.Quote(string(r)) // Go's escapes are all YAML's too
			d.Write(v.Slice(start, i))
			d.Write(value.String(quoted[1 : len(quoted)-1]).DerivedFrom(v.Slice(i, end)))
			start = end
		}
	}
	d.Write(v.Slice(start, len(text)))
	d.WriteString(`"`)
}
