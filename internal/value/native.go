package value

import (
	"bytes"
	"encoding/json"
	"fmt"
	"log/slog"
	"maps"
	"math"
	"math/big"
	"reflect"
	"slices"
	"strings"
)

// Of converts Go data: nil, booleans, numbers, strings, Values, and slices and string-keyed maps
// of those. Keys are sorted. Anything else is a mistake in the program, and panics.
func Of(data any) Value {
	switch data := data.(type) {
	case nil:
		return Null
	case Value:
		return data
	case string:
		return String(data)
	case json.Number:
		return number(data)
	case map[string]any:
		entries := make([]Entry, 0, len(data))
		for _, key := range slices.Sorted(maps.Keys(data)) {
			entries = append(entries, Entry{Key: key, Value: Of(data[key])})
		}
		return Map(entries...)
	}
	return reflected(reflect.ValueOf(data))
}

func reflected(r reflect.Value) Value {
	switch {
	case r.CanInt():
		return Int(r.Int())
	case r.CanFloat():
		return Float(r.Float())
	case r.Kind() == reflect.Bool:
		return Bool(r.Bool())
	case r.Kind() == reflect.String:
		return String(r.String())
	case r.Kind() == reflect.Slice:
		items := make([]Value, r.Len())
		for i := range items {
			items[i] = Of(r.Index(i).Interface())
		}
		return List(items...)
	case r.Kind() == reflect.Map:
		plain := make(map[string]any, r.Len())
		for key, item := range r.Seq2() {
			plain[key.String()] = item.Interface()
		}
		return Of(plain)
	}
	panic(fmt.Sprintf("value.Of: cannot convert %s", r.Type()))
}

func number(n json.Number) Value {
	if small, err := n.Int64(); err == nil {
		return Int(small)
	}
	if large, ok := new(big.Int).SetString(n.String(), 10); ok {
		return BigInt(large)
	}
	f, _ := n.Float64() // out of range is infinity, as in Python
	return Float(f)
}

// Native returns v as the Go data that encoding/json writes, with secrets masked
// and placeholders for what is unknown.
func (v Value) Native() any {
	if v.secret && !v.IsUnknown() {
		return Mask
	}
	switch data := v.data.(type) {
	case text:
		return data.masked()
	case unknown:
		return Concat(v).Text()
	case []Value:
		items := make([]any, len(data))
		for i, item := range data {
			items[i] = item.Native()
		}
		return items
	case *mapping:
		entries := make(map[string]any, len(data.entries))
		for _, entry := range data.entries {
			entries[entry.Key] = entry.Value.Native()
		}
		return entries
	case *big.Int:
		return json.Number(data.String())
	case float64:
		if math.IsNaN(data) || math.IsInf(data, 0) {
			return formatFloat(data, &jsonSyntax)
		}
	}
	return v.data
}

// MarshalJSON writes v masked. Stored keeps everything.
func (v Value) MarshalJSON() ([]byte, error) { return json.Marshal(v.Native()) }

// UnmarshalJSON reads JSON, and keeps the order of keys and the difference between 1 and 1.0.
func (v *Value) UnmarshalJSON(data []byte) (err error) {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	*v, err = decode(decoder)
	return err
}

func decode(decoder *json.Decoder) (Value, error) {
	token, err := decoder.Token()
	opening, nested := token.(json.Delim)
	if err != nil || !nested {
		return Of(token), err
	}
	var items []Value
	for decoder.More() {
		item, err := decode(decoder)
		if err != nil {
			return Null, err
		}
		items = append(items, item)
	}
	if _, err := decoder.Token(); err != nil || opening == '[' {
		return List(items...), err
	}
	entries := make([]Entry, 0, len(items)/2)
	for pair := range slices.Chunk(items, 2) {
		entries = append(entries, Entry{Key: pair[0].Text(), Value: pair[1]})
	}
	return Map(entries...), nil
}

// String prints v masked, as compact JSON, for messages.
func (v Value) String() string {
	var out strings.Builder
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(v.Native()) // Native returns only what JSON can hold
	return strings.TrimSuffix(out.String(), "\n")
}

// GoString keeps %#v from printing secrets.
func (v Value) GoString() string { return v.String() }

// LogValue logs v masked.
func (v Value) LogValue() slog.Value { return slog.AnyValue(v.Native()) }
