package value

import (
	"encoding/json"
	"fmt"
	"log/slog"
	"math"
	"math/big"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/damperhq/damper/internal/diag"
	"github.com/damperhq/damper/internal/property"
)

const canary = "CANARY"

// anyValue makes known values of every kind. The canary occurs in them only as a secret.
func anyValue(depth int) *rapid.Generator[Value] {
	return rapid.Custom(func(t *rapid.T) Value {
		text := rapid.StringMatching(`[a-c"'\\\né😀]{0,4}`)
		choices := []*rapid.Generator[Value]{
			rapid.Just(Null),
			rapid.Map(rapid.Bool(), Bool),
			rapid.Map(rapid.Int64(), Int[int64]),
			rapid.Just(BigInt(new(big.Int).Lsh(big.NewInt(1), 80))),
			rapid.Map(rapid.OneOf(rapid.Float64(), rapid.SampledFrom([]float64{1, math.NaN(), math.Inf(-1)})), Float),
			rapid.Map(rapid.OneOf(text, rapid.Just("\xff\xfe")), func(s string) Value {
				return Concat(String(s), String(canary+s).Secret(), String(s))
			}),
			rapid.Map(text, String),
		}
		if depth > 0 {
			items := rapid.SliceOfN(anyValue(depth-1), 0, 4)
			choices = append(choices, rapid.Map(items, func(items []Value) Value { return List(items...) }),
				rapid.Map(items, func(items []Value) Value {
					entries := make([]Entry, len(items))
					for i, item := range items {
						entries[i] = Entry{Key: fmt.Sprint(9 - i), Value: item}
					}
					return Map(entries...)
				}))
		}
		v := rapid.OneOf(choices...).Draw(t, "value")
		if rapid.IntRange(0, 5).Draw(t, "secret") == 5 {
			return v.Secret()
		}
		return v
	})
}

func TestStoredKeepsEveryByteAndMark(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		v := anyValue(3).Draw(t, "v")
		data, err := json.Marshal(Stored(v))
		if err != nil {
			t.Fatal(err)
		}
		var stored Stored
		if err := json.Unmarshal(data, &stored); err != nil {
			t.Fatal(err)
		}
		loaded := Value(stored)
		if !loaded.Equal(v) || loaded.HasSecret() != v.HasSecret() || loaded.String() != v.String() ||
			!loaded.Reveal().PythonText().Equal(v.Reveal().PythonText()) {
			t.Fatalf("%v came back as %v", v, loaded)
		}
	})
	if _, err := json.Marshal(Stored(List(Unknown("port")))); err == nil {
		t.Error("an unknown value was stored")
	}
}

func TestOnlyRevealShowsASecret(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		v := anyValue(3).Draw(t, "v")
		var shown strings.Builder
		for _, derived := range []Value{
			v, v.PythonText(), v.PythonJSON(), v.SortedPythonJSON(), v.Index(0), v.Get("9"), v.Without("8"), Map().Merge(v),
			Concat(v, Unknown("")), List(v, Unknown("")).PythonJSON(), String(v.Reveal().String()).DerivedFrom(v),
		} {
			fmt.Fprintf(&shown, "%v %+v %#v %s %q %v", derived, derived, derived, derived, derived.Text(), derived.Native())
			_ = json.NewEncoder(&shown).Encode(derived)
			slog.New(slog.NewJSONHandler(&shown, nil)).Info("", "value", derived)
		}
		shown.WriteString(Scrub(v.Reveal().PythonJSON().Text()+v.Reveal().PythonText().Text(), v))
		if strings.Contains(shown.String(), canary) {
			t.Fatalf("a secret shows in %s", &shown)
		}
		if v.Reveal().HasSecret() || !v.Reveal().Equal(v) || !v.PythonJSON().Equal(v.Reveal().PythonJSON()) {
			t.Fatal("marks changed the data")
		}
	})
}

func TestSliceKeepsMarks(t *testing.T) {
	v := Concat(String("user:"), String("hunter2").Secret(), String("@host"))
	for want, part := range map[string]Value{"user:******@host": v, "r:******": v.Slice(3, 8), "user": v.Slice(0, 4), "******@h": v.Slice(10, 14)} {
		if part.Text() != want || part.HasSecret() != strings.Contains(want, Mask) {
			t.Errorf("got %q, want %q", part.Text(), want)
		}
	}
}

func TestUnknownTravels(t *testing.T) {
	id := Unknown("port")
	if sketch := Concat(String("id="), id); !sketch.IsUnknown() || sketch.Text() != "id="+Placeholder {
		t.Errorf("joined text is %v", sketch)
	}
	if nested := Of(map[string]any{"ids": []Value{id}}); nested.IsKnown() || nested.IsUnknown() || !nested.Without("ids").IsKnown() {
		t.Error("a map is known exactly when its parts are")
	}
	if !id.Equal(Unknown("port")) || id.Equal(Unknown("net")) || Unknown("").Equal(Unknown("")) || id.Key() == String("port").Key() {
		t.Error("unknowns are equal exactly when they have the same source")
	}
}

func TestEqualValuesHaveOneKey(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		a, b := anyValue(2).Draw(t, "a"), anyValue(2).Draw(t, "b")
		twin := a.Secret().At(diag.Pos{Line: 1})
		if a.Kind() == KindMap {
			entries := slices.Clone(twin.Entries())
			slices.Reverse(entries)
			twin = Map(entries...)
		}
		if !a.Equal(twin) || a.Key() != twin.Key() || a.Equal(b) != b.Equal(a) || a.Key() == b.Key() && !a.Equal(b) {
			t.Fatalf("%v, %v and %v", a, twin, b)
		}
	})
	if !Int(1).Equal(Float(1)) || Int(1).Equal(Bool(true)) || Int(1).Equal(String("1")) || List().Equal(Map()) || Null.Equal(String("")) {
		t.Error("only numbers are equal across kinds")
	}
}

// The keys range past the size at which a map gains an index.
func TestMapActsAsAnOrderedDictionary(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		var v Value
		var order []string
		model := map[string]int{}
		for step := range 60 {
			before, shown := v, v.String()
			key := fmt.Sprint(rapid.IntRange(0, 3*largestScannedMap).Draw(t, "key"))
			if step%4 == 3 {
				v, order = v.Without(key), slices.DeleteFunc(order, func(k string) bool { return k == key })
				delete(model, key)
			} else if v, model[key] = v.With(key, Int(step)), step; !slices.Contains(order, key) {
				order = append(order, key)
			}
			if !slices.Equal(v.Keys(), order) || !Of(model).Equal(v) || before.String() != shown {
				t.Fatalf("got %v, want %v in the order %v", v, model, order)
			}
		}
	})
}

func TestPrintsAsPythonDoes(t *testing.T) {
	for input, want := range map[string][2]string{
		`[null, true, 1, 1.0, 1e16, 1e15, 0.00001]`: {`[None, True, 1, 1.0, 1e+16, 1000000000000000.0, 1e-05]`, `[null, true, 1, 1.0, 1e+16, 1000000000000000.0, 1e-05]`},
		`{"b": "it's", "a": "'\""}`:                 {`{'b': "it's", 'a': '\'"'}`, `{"b": "it's", "a": "'\""}`},
		`["é😀\n\u0000\u00a0"]`:                      {`['é😀\n\x00\xa0']`, `["\u00e9\ud83d\ude00\n\u0000\u00a0"]`},
		`[12345678901234567890123, 1e999]`:          {`[12345678901234567890123, inf]`, `[12345678901234567890123, Infinity]`},
	} {
		var v Value
		if err := json.Unmarshal([]byte(input), &v); err != nil {
			t.Fatal(err)
		}
		if got := [2]string{v.PythonText().Text(), v.PythonJSON().Text()}; got != want {
			t.Errorf("%s:\n got %s\nwant %s", input, got, want)
		}
	}
}
