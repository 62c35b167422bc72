package providers

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/damperhq/damper/internal/diag"
	"github.com/damperhq/damper/internal/value"
	"github.com/damperhq/damper/internal/yaml"
)

var widget = Kind{Type: "Widget", Fields: []Field{
	{Name: "network", Aliases: []string{"network_id"}, Required: true, Refers: "networks"},
	{Name: "size", Type: Integer},
	{Name: "ratio", Type: Number},
	{Name: "up", Type: Boolean},
	{Name: "specs", Type: Map},
	{Name: "password", Secret: true, Clean: lowerCaseWord},
	{Name: "word", Clean: lowerCaseWord},
	{Name: "legacy", Type: Boolean, Default: false, Unsupported: "it is gone"},
	{Name: "derived", Internal: true},
	{Name: "rules", Type: List, Item: &Field{Type: Map, Fields: []Field{
		{Name: "direction", Default: "ingress", Allowed: []string{"ingress", "egress"}},
		{Name: "peer", Refers: "networks"},
	}}},
}}

func lowerCaseWord(v value.Value) (value.Value, error) {
	if strings.Contains(v.Text(), " ") {
		return v, errors.New(v.Text() + " is not one word")
	}
	return value.String(strings.ToLower(v.Text())), nil
}

func parseYAML(t *testing.T, text string) value.Value {
	t.Helper()
	v, err := yaml.Parse("t.yaml", []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return v
}

func TestNormalizeAcceptsWhatHeatDoes(t *testing.T) {
	for given, want := range map[string]string{
		`{network_id: a}`:                         `{network: a}`,
		`{network: "", network_id: a}`:            `{network: a}`,
		`{network: a, network_id: "", size: ~}`:   `{network: a}`,
		`{network: 7, size: " 6000", up: "TRUE"}`: `{network: "7", size: 6000, up: true}`,
		`{network: no, size: 2.9, ratio: "1.5"}`:  `{network: "False", size: 2, ratio: 1.5}`,
		`{network: a, specs: '{"a": 1}'}`:         `{network: a, specs: {a: 1}}`,
		`{network: a, word: UP, legacy: "false"}`: `{network: a, word: up}`,
		`{network: a, rules: [{}, null]}`:         `{network: a, rules: [{direction: ingress}]}`,
	} {
		got, err := widget.Normalize(parseYAML(t, given), diag.Pos{})
		if err != nil || !got.Equal(parseYAML(t, want)) {
			t.Errorf("%s: got %v and %v, want %s", given, got, err, want)
		}
		if again, err := widget.Normalize(got, diag.Pos{}); err != nil || !again.Equal(got) {
			t.Errorf("%s: a second time gave %v and %v", given, again, err)
		}
	}
}

func TestNormalizeReportsEveryFault(t *testing.T) {
	got, err := widget.Normalize(parseYAML(t, `sise: 1
up: "yes"
ratio: [1]
password: CANARY two
legacy: true
derived: x
rules:
  - direction: ingres
  - {peer: a}
`), diag.Pos{})
	want := `t.yaml:1: Widget has no property "sise"; did you mean "size"?
t.yaml:1: property network is required
t.yaml:2: property up: expected a boolean, found "yes"
t.yaml:3: property ratio: expected a number, found a list
t.yaml:4: property password: the value, which is secret, is not valid
t.yaml:5: property legacy is not supported: it is gone
t.yaml:6: Widget has no property "derived"
t.yaml:8: property rules[0].direction: "ingres" is not one of ingress, egress; did you mean "ingress"?`
	if fmt.Sprint(err) != want {
		t.Errorf("got\n%v\nwant\n%s", err, want)
	}
	if sound := got.Get("rules").Index(1); !got.Get("up").IsUnknown() || sound.Get("peer").Text() != "a" || sound.Pos().Line != 9 {
		t.Errorf("what is sound must be left for policy, in its place; got %v", got)
	}
}

func TestNormalizeKeepsMarks(t *testing.T) {
	secret := func(text string) value.Value { return value.String(text).Secret() }
	got, err := widget.Normalize(value.Of(map[string]any{
		"network": value.Unknown("net"), "size": secret("1234"), "word": secret("CANARY"), "password": "CANARY", "specs": secret(`{"a": "CANARY"}`),
	}), diag.Pos{})
	if err != nil || got.Get("network").Ref() != "net" || got.Get("size").Int() != 1234 || got.Get("word").Reveal().Text() != "canary" {
		t.Errorf("got %v and %v", got.Reveal(), err)
	}
	_, err = widget.Normalize(value.Of(map[string]any{"size": secret("CANARY"), "rules": value.Of([]any{map[string]any{"direction": "CANARY"}}).Secret()}), diag.Pos{})
	if shown := strings.ToUpper(fmt.Sprint(got, got.Get("specs").Get("a"), err)); strings.Contains(shown, "CANARY") || strings.Contains(shown, "1234") {
		t.Errorf("a secret shows in %s", shown)
	}
}

func TestSubstituteReachesNestedFields(t *testing.T) {
	got := widget.Substitute(parseYAML(t, `{network: a, word: b, rules: [{peer: c}, {}]}`),
		func(f *Field) bool { return f.Refers != "" },
		func(_ *Field, name value.Value) value.Value { return value.String("id-" + name.Text()) })
	if !got.Equal(parseYAML(t, `{network: id-a, word: b, rules: [{peer: id-c}, {}]}`)) {
		t.Errorf("got %v", got)
	}
}
