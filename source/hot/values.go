package hot

import (
	"encoding/json"
	"errors"
	"iter"
	"math/big"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/damperhq/damper/internal/diag"
	"github.com/damperhq/damper/internal/value"
)

// unknown also stands in for a faulty value, so that one fault is reported once and the rest is still judged.
var unknown = value.Unknown("")

// expect checks that v is of one of the kinds, or unknown. A message names the first kind alone.
func expect(v value.Value, what string, kinds ...value.Kind) error {
	if v.IsUnknown() || slices.Contains(kinds, v.Kind()) {
		return nil
	}
	return diag.Errorf(v.Pos(), "%s must be %s, not %s", what, kinds[0], v.Kind())
}

// expectKeys checks that v is null, or a map with none but the valid keys.
func expectKeys(v value.Value, what string, valid ...string) error {
	var faults diag.List
	faults.Add(expect(v, what, value.KindMap, value.KindNull))
	for _, entry := range v.Entries() {
		if !slices.Contains(valid, entry.Key) {
			key := keyOf(v, entry).Text()
			faults.Addf(entry.Pos, "%s has no key %q%s", what, key, diag.Suggest(key, valid))
		}
	}
	return faults.Err()
}

const longestShown = 80

// show prints a value for a message: masked, and cut short.
func show(v value.Value) string {
	if shown := v.String(); len(shown) > longestShown {
		return strings.ToValidUTF8(shown[:longestShown], "") + "..."
	}
	return v.String()
}

// plain returns a string's real text, to compute with.
func plain(v value.Value) string { return v.Reveal().Text() }

// keyOf returns an entry's key as a value, which is secret if the map is secret as a whole.
func keyOf(m value.Value, entry value.Entry) value.Value {
	key := value.String(entry.Key).At(entry.Pos)
	if m.IsSecret() {
		return key.Secret()
	}
	return key
}

// truthy is Python's bool.
func truthy(v value.Value) bool {
	switch v.Kind() {
	case value.KindBool:
		return v.Bool()
	case value.KindInt, value.KindFloat:
		return v.Float() != 0
	}
	return !v.IsEmpty()
}

// leaves yields the strings in v, at any depth.
func leaves(v value.Value) iter.Seq[value.Value] {
	return func(yield func(value.Value) bool) { yieldLeaves(v, yield) }
}

func yieldLeaves(v value.Value, yield func(value.Value) bool) bool {
	if v.Kind() == value.KindString {
		return yield(v)
	}
	return !slices.ContainsFunc(v.Items(), func(item value.Value) bool { return !yieldLeaves(item, yield) }) &&
		!slices.ContainsFunc(v.Entries(), func(e value.Entry) bool { return !yieldLeaves(e.Value, yield) })
}

// split cuts a string at a separator that is not empty. The pieces keep their marks.
func split(v value.Value, separator string) []value.Value {
	var pieces []value.Value
	start := 0
	for piece := range strings.SplitSeq(plain(v), separator) {
		pieces = append(pieces, v.Slice(start, start+len(piece)))
		start += len(piece) + len(separator)
	}
	return pieces
}

// join checks the size of the text before it builds it.
func join(pieces []value.Value, separator value.Value) (value.Value, error) {
	size := 0
	for _, piece := range pieces {
		size += textSize(piece) + textSize(separator)
	}
	if size > maxValue {
		return unknown, errTooLarge
	}
	if len(pieces) == 1 {
		return pieces[0].PythonText(), nil // an unknown keeps what it stands for
	}
	var b value.Builder
	for i, piece := range pieces {
		if i > 0 {
			b.Write(separator)
		}
		b.Write(piece)
	}
	return b.Value(), nil
}

// longestNumber is Python's own limit on digits.
const longestNumber = 4300

var decimal = regexp.MustCompile(`^[-+]?(\d+(_\d+)*\.?|\.\d)[\d_]*([eE][-+]?\d+)?$`)

// toNumber reads a number as Heat does: an integer if it can be, or else a float.
func toNumber(v value.Value) (value.Value, bool) {
	switch text := strings.TrimSpace(plain(v)); {
	case v.Kind() == value.KindInt || v.Kind() == value.KindFloat || v.Kind() == value.KindBool:
		return v, true
	case len(text) <= longestNumber && decimal.MatchString(text):
		text = strings.ReplaceAll(text, "_", "")
		if n, ok := new(big.Int).SetString(text, 10); ok {
			return value.BigInt(n).DerivedFrom(v), true
		}
		f, err := strconv.ParseFloat(text, 64)
		return value.Float(f).DerivedFrom(v), err == nil
	}
	return value.Null, false
}

// toInt is Python's int, within the range that a count or an index can have.
func toInt(v value.Value) (int, bool) {
	n, ok := toNumber(v)
	if !ok || v.Kind() == value.KindString && n.Kind() != value.KindInt {
		return 0, false
	}
	if n.Bool() {
		return 1, true
	}
	const largest = 1 << 30
	return int(max(-largest, min(largest, n.Float()))), true
}

func fromJSON(text value.Value) (value.Value, error) {
	var parsed value.Value
	if json.Unmarshal([]byte(plain(text)), &parsed) != nil {
		return unknown, errors.New("the text is not valid JSON")
	}
	return parsed.DerivedFrom(text), nil
}

// at is Python's indexing of a list, a string or a map.
func at(v, key value.Value) (value.Value, bool) {
	index := int(key.Int())
	switch {
	case v.IsUnknown() && v.Ref() != "" && key.IsKnown() && !v.HasSecret() && !key.HasSecret():
		return v.Part(key.PythonText().Text()), true
	case v.IsUnknown() || key.IsUnknown():
		return unknown.DerivedFrom(v, key), true
	case v.Kind() == value.KindMap && (key.Kind() == value.KindString || key.Kind() == value.KindInt):
		entry, ok := v.Entry(plain(key.PythonText()))
		return entry.Value, ok
	case key.Kind() != value.KindInt:
	case v.Kind() == value.KindList && -v.Len() <= index && index < v.Len():
		return v.Index((index + v.Len()) % v.Len()), true
	case v.Kind() == value.KindString:
		if runes := []rune(plain(v)); -len(runes) <= index && index < len(runes) {
			return value.String(string(runes[(index+len(runes))%len(runes)])).DerivedFrom(v), true
		}
	}
	return value.Null, false
}

// descend follows get_attr's path. A step that leads nowhere gives null.
func descend(v value.Value, path []value.Value) value.Value {
	for _, key := range path {
		v, _ = at(v, key)
	}
	return v
}

// identity is a map key that is the same for values that Python finds equal, such as true, 1 and 1.0.
func identity(v value.Value) string {
	if v.Kind() == value.KindBool || v.Kind() == value.KindFloat {
		if n, _ := toInt(v); v.Kind() == value.KindBool || float64(n) == v.Float() {
			return strconv.Itoa(n)
		}
	}
	return v.Key()
}

// same is Python's ==, for known values.
func same(a, b value.Value) bool {
	if a.Kind() == value.KindBool || b.Kind() == value.KindBool {
		return identity(a) == identity(b)
	}
	return a.Equal(b)
}
