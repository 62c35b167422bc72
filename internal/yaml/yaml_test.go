package yaml_test

import (
	"fmt"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"

	"github.com/damperhq/damper/internal/property"
	"github.com/damperhq/damper/internal/value"
	"github.com/damperhq/damper/internal/yaml"
)

func parse(t rapid.TB, text string) value.Value {
	t.Helper()
	v, err := yaml.Parse("f.yaml", []byte(text))
	if err != nil {
		t.Fatalf("%q: %v", text, err)
	}
	return v
}

func TestParseMeansWhatPyYAMLMeans(t *testing.T) {
	for text, want := range map[string]string{
		"":                                                             "None",
		"# nothing\n":                                                  "None",
		"[yes, On, NO, oFF, y, ~, Null, nULL]":                         "[True, True, False, 'oFF', 'y', None, None, 'nULL']",
		"[0755, 0x1F, 1_000, -0b11, 0o755, 089]":                       "[493, 31, 1000, -3, '0o755', '089']",
		"[1e3, 1.0e+3, 1.10, .5, -.inf, x]":                            "['1e3', 1000.0, 1.1, 0.5, -inf, 'x']",
		"- 1:30\n- 52:54:00:12:34:56\n- 1:30.5":                        "[90, 41135085296, 90.5]",
		"[2014-10-16, 12345678901234567890123]":                        "['2014-10-16', 12345678901234567890123]",
		"[!!str 1, !!int '2', !!float 3, '4']":                         "['1', 2, 3.0, '4']",
		"{a: 1, b: 2, a: 3}":                                           "{'a': 3, 'b': 2}",
		"{yes: 1, 0x10: 2, ~: 3}":                                      "{'true': 1, '16': 2, 'null': 3}",
		"{get_param:foo}":                                              "{'get_param:foo': None}",
		"a: {b:{concat:[x]}}\nc: '{k:[1]}?'":                           "{'a': {'b': {'concat': ['x']}}, 'c': '{k:[1]}?'}",
		`[a?b, "\/", '\/', "\\/"]`:                                     `['a?b', '/', '\\/', '\\/']`,
		"{\n\t\"a\": [1e3, \"\\ud83d\\ude00\"]}":                       "{'a': [1000.0, '😀']}",
		"\ufeffa: |\r\n  x\r\n  y\r\n":                                 `{'a': 'x\ny\n'}`,
		"%YAML 1.1\n---\na: 1\n...\n":                                  "{'a': 1}",
		"- &a {x: 1, y: 1}\n- &b {y: 2, z: 2}\n- {x: 3, <<: [*a, *b]}": "[{'x': 1, 'y': 1}, {'y': 2, 'z': 2}, {'y': 1, 'z': 2, 'x': 3}]",
	} {
		if got := parse(t, text).PythonText().Text(); got != want {
			t.Errorf("%q = %s, want %s", text, got, want)
		}
	}
}

func TestParseKeepsPositions(t *testing.T) {
	const block = "# é\na:\n  - 1\n  - 2\n"
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(block)
	for _, text := range []string{block, utf16, strings.ReplaceAll(block, "\n", "\r\n"), "{\n\"a\": [\n1,\n2]}"} {
		entry, _ := parse(t, text).Entry("a")
		if key, item := entry.Pos.String(), entry.Value.Index(1).Pos().String(); key != "f.yaml:2" || item != "f.yaml:4" {
			t.Errorf("%q: key at %s, item at %s", text, key, item)
		}
	}
}

func TestParseNamesTheLineAndQuotesNothing(t *testing.T) {
	var bomb strings.Builder
	bomb.WriteString("- &a0 [x]\n")
	for i := range 30 {
		fmt.Fprintf(&bomb, "- &a%d [*a%d, *a%[2]d, *a%[2]d, *a%[2]d]\n", i+1, i)
	}
	for text, want := range map[string]string{
		"a:\n  b: 1\n  c:\n    d: 1\n   e: hunter2\nf: 1\n": "f.yaml:5: invalid YAML: this line does not fit the map",
		"a: [1, 2\nb: hunter2\nc: 3\n":                      "f.yaml:1: invalid YAML: a [ is not closed",
		"a: 1\nb: 'hunter2\nc: 3\n":                         "f.yaml:2: invalid YAML: a quote is not closed",
		"a:\u00a0hunter2\nb: 1\n":                           "line 1 has a no-break space",
		"a:\n\tb: 1\n":                                      "f.yaml:2: invalid YAML: a line is indented with a tab",
		"a: 1\nb: hunter2: x\nc: 1\n":                       `f.yaml:2: invalid YAML: unexpected ": "`,
		"a: 1\nb: *hunter2\nc: 1\n":                         "f.yaml:2: invalid YAML: an alias has no anchor",
		"a: 1\nb: !hunter2\n":                               "f.yaml:2: unknown YAML tag",
		"a: 1\nb: !!int hunter2\n":                          "f.yaml:2: the value is not a valid int",
		"a: 1\nb: {{ hunter2 }}\n":                          "f.yaml:2: a map cannot be a key",
		"a: 1\nb: caf\xe9\n":                                "f.yaml:2: the text is not UTF-8",
		"a: 1\n---\nb: 1\n":                                 "f.yaml:2: a second YAML document",
		"a: &a\n  b: *a\n":                                  "f.yaml:2: the alias lies inside its own anchor",
		"<<: 1\n":                                           "f.yaml:1: << takes a map",
		bomb.String():                                       "aliases expand to more than the limit",
		strings.Repeat("[", 200) + strings.Repeat("]", 200): "nested deeper than the limit",
		strings.Repeat("- ", 200) + "x":                     "nested deeper than the limit",
		strings.Repeat("9", 5000):                           "more than 4300 digits",
		strings.Repeat("x", yaml.MaxSize+1):                 "larger than the limit",
	} {
		_, err := yaml.Parse("f.yaml", []byte(text))
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%.60q: got %v, want %s", text, err, want)
		}
	}
}

func TestParseStrictRefusesRepeatedKeys(t *testing.T) {
	for _, text := range []string{"a: 1\n<<: {a: 0}\na: 2\n", "{\"a\": 1,\n\n\"a\": 2}"} {
		v, err := yaml.ParseStrict("f.yaml", []byte(text))
		if want := `f.yaml:3: "a" is already set on line 1`; err == nil || err.Error() != want || v.Get("a").Int() != 2 {
			t.Errorf("%q: got %s, %v", text, v, err)
		}
	}
}

func anyValue(depth int) *rapid.Generator[value.Value] {
	pieces := rapid.SampledFrom([]string{"a", "yes", "0755", "1:30", "=", "<<", "~", " ", "\n", "\t", "#", ": ", "- ", `"`, `\`, "é", "\u2028", "---"})
	text := rapid.OneOf(rapid.String(), rapid.Map(rapid.SliceOfN(pieces, 0, 5), func(s []string) string { return strings.Join(s, "") }))
	choices := []*rapid.Generator[value.Value]{
		rapid.Just(value.Null), rapid.Map(rapid.Bool(), value.Bool), rapid.Map(rapid.Int64(), value.Int),
		rapid.Map(rapid.Float64(), value.Float), rapid.Map(text, value.String), rapid.Map(text, value.String),
	}
	if depth > 0 {
		item := anyValue(depth - 1)
		choices = append(choices,
			rapid.Map(rapid.SliceOfN(item, 0, 4), func(items []value.Value) value.Value { return value.Of(items) }),
			rapid.Map(rapid.MapOfN(text, item, 0, 4), func(entries map[string]value.Value) value.Value { return value.Of(entries) }))
	}
	return rapid.OneOf(choices...)
}

func TestDumpLoadsBackWhetherOrNotItIsSecret(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		item := anyValue(3).Draw(t, "item")
		v := value.List(item)
		text := yaml.Dump(v).Text()
		if got := parse(t, text); got.PythonText().Text() != v.PythonText().Text() {
			t.Fatalf("%s loads as %s", text, got)
		}
		if secret := yaml.Dump(value.List(item.Secret())).Reveal().Text(); secret != text {
			t.Fatalf("as a secret it is %q, not %q", secret, text)
		}
	})
}

func TestDumpKeepsMarks(t *testing.T) {
	v := value.Of(map[string]any{
		"password": value.Concat(value.String("root:"), value.String("hunter2").Secret()),
		"users":    value.Of(map[string]any{"hunter2": 1}).Secret(),
		"runcmd":   []any{"a\nb\n", map[string]any{"mode": "0755", "size": 1.0}},
	})
	const want = "password: \"root:******\"\nruncmd:\n- |\n  a\n  b\n- mode: \"0755\"\n  size: 1.0\nusers:\n  ******\n"
	if got := yaml.Dump(v).Text(); got != want {
		t.Errorf("got\n%s", got)
	}
	if got := yaml.Dump(v.With("id", value.Unknown("port"))); !got.IsUnknown() || !got.HasSecret() {
		t.Errorf("with an unknown part: %s", got)
	}
}
