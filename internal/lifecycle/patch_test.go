package lifecycle

import (
	"testing"

	"github.com/damperhq/damper/internal/value"
)

func parse(t *testing.T, text string) (v value.Value) {
	t.Helper()
	if err := v.UnmarshalJSON([]byte(text)); err != nil {
		t.Fatal(err)
	}
	return v
}

func TestPatchesLeadFromAnyStateToAnyOther(t *testing.T) {
	states := []string{
		`{}`, `{"a": null}`, `{"a": 1}`, `{"a": {}}`, `{"a": {"b": 1, "0": 2}}`, `{"a": {"c": [1]}, "d": 2}`,
		`{"a": []}`, `{"a": [1]}`, `{"a": [{"b": 1}]}`, `{"a": [{"c": 1}]}`, `{"a": [[1], 2]}`, `{"a": [[3], 2]}`,
	}
	for _, first := range states {
		for _, second := range states {
			for _, third := range states {
				a, b, c := parse(t, first), parse(t, second), parse(t, third)
				if got := Apply(a, Then(Diff(a, b), Diff(b, c))); !got.Equal(c) {
					t.Fatalf("from %s by way of %s: %s, want %s", a, b, got, c)
				}
			}
		}
	}
}

func TestAPatchLeavesAloneWhatItDidNotChange(t *testing.T) {
	patch := Diff(parse(t, `{"p": {"size": 1, "nics": [{"net": "a"}]}}`), parse(t, `{"p": {"size": 1, "nics": [{"net": "a", "mac": "m"}]}}`))
	for base, want := range map[string]string{
		`{"p": {"size": 2, "nics": [{"net": "b"}, {}]}}`: `{"p": {"size": 2, "nics": [{"net": "b", "mac": "m"}, {}]}}`,
		`{"p": {"nics": []}}`:                            `{"p": {"nics": []}}`,
		`{"p": {}}`:                                      `{"p": {}}`,
	} {
		if got := Apply(parse(t, base), patch); !got.Equal(parse(t, want)) {
			t.Errorf("on %s it gives %s", base, got)
		}
	}
	if twice := Then(patch, patch); twice.Len() != patch.Len() {
		t.Errorf("the patch has grown to %s", twice)
	}
}
