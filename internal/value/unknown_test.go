package value

import "testing"

func TestComparableUnknownsAreEqualIfComputedAlike(t *testing.T) {
	a, b := Existing("stack", "a"), Existing("stack", "b")
	values := func() []Value {
		return []Value{
			a, b, Existing("other", "a"), Unknown("a"), a.Part("ip"), Unknown(""), Unknown("").Following(String("x")),
			Concat(a, String("x")), Concat(a, String("y")), Concat(b, String("x")), Null.DerivedFrom(a), Null.DerivedFrom(b),
			Concat(a, String("one").Secret()), Concat(a, String("two").Secret()).Secret(), List(Concat(a)),
		}
	}
	for i, v := range values() {
		for j, other := range values() {
			if v.Comparable().Equal(other) != (i == j) {
				t.Errorf("values %d and %d: equal is %t", i, j, i != j)
			}
		}
	}
	if Concat(a).Equal(Concat(a)) {
		t.Error("a computed unknown equals another without being made comparable")
	}
}

func TestRedactor(t *testing.T) {
	r := NewRedactor(Strings("abc", "hunter2", "ter2000", "line one\nline two").Secret(), Int(123456).Secret(), String("public"))
	for v, want := range map[*Value]string{
		new(Strings("abc", "abcd", "public")):        `["******", "abcd", "public"]`,
		new(String("a hunter2000 b line two")):       `"a ****** b ******"`,
		new(Int(123456)):                             `"******"`,
		new(Map().With("hunter2", Null)):             `"******"`,
		new(Concat(Unknown(""), String(" hunter2"))): `"(known after apply) ******"`,
	} {
		if got := r.Value(*v).PythonJSON().Text(); got != want && `"`+got+`"` != want {
			t.Errorf("%s became %s, want %s", v, got, want)
		}
	}
}
