package value

import "testing"

func TestMasker(t *testing.T) {
	m := NewMasker(Concat(String("key: "), String("first \"line\"\n  second line\n").Secret()), Strings("hunter2", "ter2go", "ab").Secret())
	for text, want := range map[string]string{
		"> second line":           "> ******",
		`{"k": "first \"line\""}`: `{"k": "******"}`,
		"Basic aHVudGVyMg==":      "Basic ******==",
		"a hunter2go b":           "a ****** b",
		"ab":                      Mask,
		"key: about":              "key: about",
	} {
		if got := m.Mask(text); got != want {
			t.Errorf("%q is masked as %q, want %q", text, got, want)
		}
	}
	if got := m.Mark(Of(map[string]any{"users": map[string]any{"hunter2": 1}, "n": 1})).String(); got != `{"n":1,"users":"******"}` {
		t.Errorf("a secret key gives %s", got)
	}
}
