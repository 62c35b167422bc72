package hot_test

import (
	"os"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/damperhq/damper/internal/property"
	"github.com/damperhq/damper/internal/value"
)

func functionTable(t testing.TB) value.Value {
	data, err := os.ReadFile("testdata/functions.yaml")
	if err != nil {
		t.Fatal(err)
	}
	return parse(t, string(data))
}

// evaluating returns a template whose resource r has the expression as its property v.
func evaluating(parameters, expression string) setup {
	return template("parameters: " + parameters + "\nresources: {r: {type: T, properties: {v: " + expression + "}}}")
}

func (w *world) result() value.Value { return w.nodes["r"].Properties.Get("v") }

func TestFunctions(t *testing.T) {
	table := functionTable(t)
	for _, version := range table.Get("cases").Entries() {
		for _, c := range version.Value.Items() {
			s := evaluating(table.Get("parameters").PythonJSON().Text(), c.Index(0).PythonJSON().Text())
			s.version = version.Key
			switch w := s.try(t); {
			case c.Len() == 1 && w.err == nil:
				t.Errorf("line %d gives %s, want a fault", c.Pos().Line, w.result())
			case c.Len() == 2 && (w.err != nil || w.result().Key() != c.Index(1).Key()):
				t.Errorf("line %d gives %s (%v), want %s", c.Pos().Line, w.result(), w.err, c.Index(1))
			}
		}
	}
}

// usesOfP are expressions whose result depends on the text of parameter p, which is written P.
var usesOfP = []string{
	"P", "{list_join: [P, [a, b]]}", "{list_join: ['', [{k: P}]]}", "{str_replace: {template: xAx, params: {A: P}}}",
	"{str_replace: {template: P, params: {A: b}}}", "{str_split: [',', P]}", "{str_split: [',', P, 0]}", "{digest: [md5, P]}",
	"{repeat: {for_each: {A: [P]}, template: xA}}", "{repeat: {for_each: {A: [P]}, template: {A: 1}}}", "{repeat: {for_each: {A: [b]}, template: P}}",
	"{map_merge: [{a: 1}, {b: P}]}", "{map_merge: {repeat: {for_each: {A: [P]}, template: {A: 1}}}}",
	"{map_replace: [{a: 1}, {keys: {a: P}}]}", "{map_replace: [{a: b}, {values: {b: P}}]}",
	"{filter: [[a], [P]]}", "{list_concat: [[P], [a]]}", "{list_concat_unique: [[P], [P]]}", "{if: [true, P, b]}",
	"{make_url: {host: h, password: P}}", "{make_url: {query: {k: P}}}", "{yaql: {expression: $.data + x, data: P}}",
}

func TestMarksTravelThroughEveryFunction(t *testing.T) {
	for _, use := range usesOfP {
		s := evaluating("{p: {type: string}}", strings.ReplaceAll(use, "P", "{get_param: p}"))
		open := s.given(map[string]any{"p": "canary"}).expand(t).result()
		secret := s.given(map[string]any{"p": value.String("canary").Secret()}).expand(t).result()
		if !secret.Equal(open) || !secret.HasSecret() || strings.Contains(secret.String(), "canary") {
			t.Errorf("%s of a secret shows as %s, and is %s", use, secret, secret.Reveal())
		}
		if got := s.given(map[string]any{"p": value.Unknown("").Secret()}).expand(t).result(); got.IsKnown() || !got.HasSecret() {
			t.Errorf("%s of an unknown secret is %s", use, got)
		}
	}
}

func TestTextKeepsWhatIsKnownAndOpen(t *testing.T) {
	s := evaluating("{p: {type: string, hidden: true, default: canary}, q: {type: string}}",
		"[{str_replace: {template: pass=A, params: {A: {get_param: p}, B: {get_param: q}}}}, {list_join: ['=', [ip, {get_param: q}]]}]")
	s.allowUnset = true
	wantValue(t, s.expand(t).result(), `["pass=******", "ip=(known after apply)"]`)
}

func TestUnsupportedYAQLIsRefusedByName(t *testing.T) {
	evaluating("{}", "{yaql: {expression: 'regex(a, dotAll => true)'}}").try(t).wantFaults("yaql: function regex is not supported")
	evaluating("{}", "{yaql: {expression: '$.data =~ a'}}").try(t).wantFaults("yaql: =~ is not supported")
}

func TestYAQLFunctionsOfPairsAreNoMethods(t *testing.T) {
	for name, expression := range map[string]string{"switch": "false.switch(1 => 2)", "let": "$.let(a => 1) -> $a", "dict": "$.dict(a => 1)"} {
		evaluating("{}", "{yaql: {expression: '"+expression+"'}}").try(t).wantFaults("of function " + name + " is not supported")
	}
}

// anyExpression nests functions with arguments of any shape, most of them wrong.
func anyExpression(depth int) *rapid.Generator[value.Value] {
	leaf := rapid.Map(rapid.SampledFrom([]any{
		nil, true, 0, -1, 1.5, "", "a", "a,b", "md5", "$.data[0]", "other", "refs", "resource.0", "metadata",
		map[string]any{"get_param": "hidden"}, map[string]any{"get_param": "hiddenMap"}, map[string]any{"get_param": "unset"},
	}), value.Of)
	if depth == 0 {
		return leaf
	}
	inner := anyExpression(depth - 1)
	list := rapid.Map(rapid.SliceOfN(inner, 0, 3), func(items []value.Value) value.Value { return value.List(items...) })
	object := rapid.Custom(func(t *rapid.T) value.Value {
		keys := rapid.SampledFrom([][2]string{{"template", "params"}, {"template", "for_each"}, {"expression", "data"}, {"keys", "values"}, {"host", "query"}, {"a", "b"}}).Draw(t, "keys")
		return value.Map().With(keys[0], inner.Draw(t, "first")).With(keys[1], inner.Draw(t, "second"))
	})
	names := rapid.SampledFrom(strings.Fields(`get_param get_attr get_resource resource_facade list_join str_replace str_replace_vstrict repeat digest
		str_split map_merge map_replace if yaql filter make_url list_concat list_concat_unique contains Fn::Select Fn::Replace Fn::MemberListToMap Ref`))
	call := rapid.Custom(func(t *rapid.T) value.Value {
		return value.Map().With(names.Draw(t, "function"), rapid.OneOf(list, list, object, inner).Draw(t, "arguments"))
	})
	return rapid.OneOf(call, call, call, list, object, leaf)
}

func TestNoExpressionPanicsOrLeaks(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		s := template(`
parameters:
  hidden: {type: string, hidden: true, default: canary}
  hiddenMap: {type: json, hidden: true, default: {canary: [canary]}}
  unset: {type: json}
resources:
  other: {type: OS::Heat::ResourceGroup, properties: {resource_def: {type: T}}}
  r: {type: T, properties: {v: ` + anyExpression(3).Draw(t, "expression").PythonJSON().Text() + "}}")
		s.allowUnset, s.version = true, rapid.SampledFrom([]string{"wallaby", "wallaby", "2013-05-23"}).Draw(t, "version")
		w := s.try(t)
		if shown := w.result().String(); strings.Contains(shown, "canary") || w.err != nil && strings.Contains(w.err.Error(), "canary") {
			t.Fatalf("gives %s, %v", shown, w.err)
		}
	})
}
