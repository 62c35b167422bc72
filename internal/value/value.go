// Package value holds the one data type that flows from templates to clouds.
//
// A Value is immutable and shaped like JSON. Any part of it may be unknown until apply, or secret.
// Text, printing, JSON and slog all mask secrets; only Reveal takes the mask off.
package value

import (
	"math/big"
	"slices"

	"github.com/damperhq/damper/internal/diag"
)

// Kind is the type of a Value.
type Kind uint8

// The kinds of Value.
const (
	KindNull Kind = iota
	KindBool
	KindInt
	KindFloat
	KindString
	KindList
	KindMap
	KindUnknown
)

// String names the kind as a message would: "a list".
func (k Kind) String() string {
	return [...]string{"null", "a boolean", "an integer", "a number", "a string", "a list", "a map", "an unknown value"}[k]
}

// Value is null when zero. Accessors of the wrong kind return zero results, so lookups chain safely.
type Value struct {
	data    any // bool, int64, *big.Int, float64, text, []Value, *mapping or unknown
	pos     *diag.Pos
	kind    Kind
	secret  bool // the value is masked as a whole
	tainted bool // it is secret, or some part of it is
	partial bool // it is unknown, or some part of it is
}

// Null is the value of anything unset.
var Null Value

// Bool returns a boolean.
func Bool(b bool) Value { return Value{kind: KindBool, data: b} }

// Int returns an integer.
func Int[T int | int64](n T) Value { return Value{kind: KindInt, data: int64(n)} }

// BigInt returns an integer of any size, as YAML and JSON allow.
func BigInt(n *big.Int) Value {
	if n.IsInt64() {
		return Int(n.Int64())
	}
	return Value{kind: KindInt, data: new(big.Int).Set(n)}
}

// Float returns a floating-point number. 1.0 stays distinct from 1, because it prints differently.
func Float(f float64) Value { return Value{kind: KindFloat, data: f} }

// String returns text with no secret in it.
func String(s string) Value { return Value{kind: KindString, data: text{plain: s}} }

// List returns a list. It keeps items, which the caller must not change afterwards.
func List(items ...Value) Value {
	list := Value{kind: KindList, data: items}
	for _, item := range items {
		list.absorb(item)
	}
	return list
}

// Strings returns a list of strings.
func Strings(items ...string) Value {
	values := make([]Value, len(items))
	for i, item := range items {
		values[i] = String(item)
	}
	return List(values...)
}

// Unknown returns a value that only apply will tell. ref names where it will come from: an address
// for a resource's ID, "address.attribute" for an attribute, or nothing for a computed result.
func Unknown(ref string) Value {
	return Value{kind: KindUnknown, data: unknown{ref: ref}, partial: true}
}

func (v *Value) absorb(part Value) {
	v.tainted = v.tainted || part.tainted
	v.partial = v.partial || part.partial
}

// Kind returns the type of v.
func (v Value) Kind() Kind { return v.kind }

// IsNull reports whether v is null.
func (v Value) IsNull() bool { return v.kind == KindNull }

// IsUnknown reports whether v itself is unknown, as opposed to a list or map with an unknown part.
func (v Value) IsUnknown() bool { return v.kind == KindUnknown }

// IsKnown reports whether v is known through and through.
func (v Value) IsKnown() bool { return !v.partial }

// IsEmpty reports whether v is null, or a string, list or map with nothing in it.
func (v Value) IsEmpty() bool {
	return v.kind == KindNull || (v.kind == KindString || v.kind == KindList || v.kind == KindMap) && v.Len() == 0
}

// WithoutUnknowns returns v with null in place of each part that is unknown.
func (v Value) WithoutUnknowns() Value {
	if v.IsUnknown() {
		return Null
	}
	return v.Transform(Value.WithoutUnknowns)
}

// Ref returns what an unknown value stands for.
func (v Value) Ref() string {
	u, _ := v.data.(unknown)
	return u.ref
}

// Pos returns where v was written, if it came from a file.
func (v Value) Pos() diag.Pos {
	if v.pos == nil {
		return diag.Pos{}
	}
	return *v.pos
}

// At returns v as written at pos. Positions play no part in equality.
func (v Value) At(pos diag.Pos) Value {
	v.pos = &pos
	return v
}

// OrAt is At for a value that has no position yet.
func (v Value) OrAt(pos diag.Pos) Value {
	if v.Pos() != (diag.Pos{}) {
		return v
	}
	return v.At(pos)
}

// Bool returns a boolean's value.
func (v Value) Bool() bool {
	b, _ := v.data.(bool)
	return b
}

// Int returns an integer's value, or 0 if it does not fit.
func (v Value) Int() int64 {
	n, _ := v.data.(int64)
	return n
}

// Float returns the value of any number.
func (v Value) Float() float64 {
	switch n := v.data.(type) {
	case int64:
		return float64(n)
	case *big.Int:
		f, _ := n.Float64()
		return f
	case float64:
		return n
	}
	return 0
}

// Len counts the bytes of a string, the items of a list or the entries of a map.
func (v Value) Len() int {
	switch data := v.data.(type) {
	case text:
		return len(data.plain)
	case []Value:
		return len(data)
	case *mapping:
		return len(data.entries)
	}
	return 0
}

// Items returns a list's items, which the caller must not change.
func (v Value) Items() []Value {
	items, _ := v.data.([]Value)
	return slices.Clip(items)
}

// Index returns item i of a list, or null.
func (v Value) Index(i int) Value {
	if items := v.Items(); i >= 0 && i < len(items) {
		return items[i]
	}
	return Null
}

// Transform returns a list or map with f applied to each of its values. Other kinds are unchanged.
func (v Value) Transform(f func(Value) Value) Value {
	var result Value
	switch v.kind {
	case KindList:
		items := make([]Value, v.Len())
		for i, item := range v.Items() {
			items[i] = f(item)
		}
		result = List(items...)
	case KindMap:
		entries := slices.Clone(v.Entries())
		for i := range entries {
			entries[i].Value = f(entries[i].Value)
		}
		result = Map(entries...)
	default:
		return v
	}
	result.pos, result.secret, result.tainted = v.pos, v.secret, result.tainted || v.secret
	return result
}
