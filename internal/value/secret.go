package value

import (
	"math/big"
	"slices"
	"strings"
)

// Secret returns v with every part of it marked secret. Null and empty text have nothing to hide.
func (v Value) Secret() Value {
	switch data := v.data.(type) {
	case nil:
		return v
	case text:
		if data.plain == "" {
			return v
		}
		v.data = text{plain: data.plain, secrets: []span{{0, len(data.plain)}}}
	case unknown:
		data.sketch = ""
		v.data = data
	default:
		v = v.Transform(Value.Secret)
	}
	v.secret, v.tainted = true, true
	return v
}

// IsSecret reports whether v is secret as a whole, which for a map includes its keys.
func (v Value) IsSecret() bool { return v.secret }

// HasSecret reports whether any part of v is secret.
func (v Value) HasSecret() bool { return v.tainted }

// Reveal returns v without its secret marks. Call it where a value leaves for the cloud,
// or to compute with it; never on the way to a log, a plan or an error.
func (v Value) Reveal() Value {
	if !v.tainted {
		return v
	}
	v.secret, v.tainted = false, false
	if t, ok := v.data.(text); ok {
		v.data = text{plain: t.plain}
	}
	return v.Transform(Value.Reveal)
}

// DerivedFrom returns v as the result of a computation on inputs that kept no track of marks:
// unknown if any input is, and secret if any input holds a secret.
func (v Value) DerivedFrom(inputs ...Value) Value {
	all := List(inputs...)
	if all.partial || v.IsUnknown() && v.Ref() == "" && len(inputs) > 0 {
		v = Unknown("").Following(v, all)
	}
	if all.tainted {
		return v.Secret()
	}
	return v
}

// shortestScrubbed keeps a secret such as "1" from garbling every message.
const shortestScrubbed = 4

// Scrub masks the secrets of values in a message from outside, such as an error that echoes a request.
func Scrub(message string, values ...Value) string {
	var spellings []string
	for _, secret := range List(values...).secretTexts(nil) {
		if len(secret) >= shortestScrubbed {
			spellings = append(spellings, secret, escapeJSON(secret), escapePython(secret, '\''))
		}
	}
	return text{plain: message}.marking(spellings).masked()
}

// Conceal returns v, which came from outside, with each part that repeats a secret of values marked
// secret: a string that holds one, and a map with a key of a map that is secret as a whole.
func (v Value) Conceal(values ...Value) Value {
	all := List(values...)
	if !all.tainted {
		return v
	}
	texts := slices.DeleteFunc(all.secretTexts(nil), func(s string) bool { return len(s) < shortestScrubbed })
	keys := all.secretKeys(nil)
	var conceal func(Value) Value
	conceal = func(v Value) Value {
		t, _ := v.data.(text)
		if slices.ContainsFunc(texts, func(s string) bool { return strings.Contains(t.plain, s) }) || slices.ContainsFunc(keys, v.Has) {
			return v.Secret()
		}
		return v.Transform(conceal)
	}
	return conceal(v)
}

func (v Value) secretKeys(found []string) []string {
	if v.secret {
		found = append(found, v.Keys()...)
	}
	for _, item := range v.Items() {
		found = item.secretKeys(found)
	}
	for _, entry := range v.Entries() {
		found = entry.Value.secretKeys(found)
	}
	return found
}

func (v Value) secretTexts(found []string) []string {
	if !v.tainted {
		return found
	}
	switch data := v.data.(type) {
	case text:
		for _, secret := range data.secrets {
			found = append(found, data.plain[secret.Start:secret.End])
		}
	case []Value:
		for _, item := range data {
			found = item.secretTexts(found)
		}
	case *mapping:
		for _, entry := range data.entries {
			found = entry.Value.secretTexts(found)
		}
	case int64, *big.Int, float64:
		found = append(found, Concat(v.Reveal()).Text())
	}
	return found
}
