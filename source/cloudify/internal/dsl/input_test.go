package dsl

import (
	"strings"
	"testing"

	"github.com/damperhq/damper/internal/value"
)

const inputsHeader = header + "node_templates: {}\ninputs:\n"

func TestInputsTakeTheLastValueAndTheirType(t *testing.T) {
	options := repository(inputsHeader+`
  a: {default: 0}
  b: {default: 0}
  c: {default: 0}
  text: {default: x}
  flag: {type: boolean}
  list: {type: list}
  absent: {required: false}`, "one.yaml", "{a: 1, b: 1, c: 1}", "two.yaml", "{b: '2', c: 2}", "empty.yaml", "")
	options.InputsFiles = []string{"one.yaml", "two.yaml", "empty.yaml"}
	options.Inputs = value.Of(map[string]any{"c": "3", "text": "007", "flag": "yes", "list": "[1, b]"})
	expectValue(t, mustRead(t, options).Inputs, "{a: 1, b: '2', c: 3, text: '007', flag: true, list: [1, b], absent: null}")
}

func TestInputFaults(t *testing.T) {
	options := repository(inputsHeader+"  size: {type: integer}\n  name: {}", "in.yaml", "size: big\nnames: x")
	options.InputsFiles = []string{"in.yaml"}
	_, err := Read(options)
	expectFaults(t, err, `in.yaml:1: value of input "size" must be an integer`, `in.yaml:2: the blueprint has no input "names"; did you mean "name"?`, `main.yaml:6: input "name" needs a value`)

	options.InputsFiles, options.Inputs = nil, parse(t, "{size: null, name: null}")
	_, err = Read(options)
	expectFaults(t, err, `damper.yaml:1: input "size" is empty`)

	options.Inputs, options.AllowUnset = value.Null, true
	if b := mustRead(t, options); !b.Inputs.Get("size").IsUnknown() {
		t.Errorf("an unset input is %s", b.Inputs.Get("size"))
	}
}

func TestConstraints(t *testing.T) {
	for _, c := range []struct{ constraint, good, bad string }{
		{"equal: 2", "2.0", "3"}, {"valid_values: [a, 1]", "1", "b"}, {"greater_than: 1", "2", "1"}, {"greater_or_equal: 1", "1", "0"},
		{"less_than: 1", "0.5", "1"}, {"less_or_equal: 1", "1", "x"}, {"in_range: [1, 3]", "3", "4"}, {"length: 2", "éé", "[1]"},
		{"min_length: 1", "{a: 1}", "''"}, {"max_length: 1", "[1]", "12"}, {`pattern: '(?=.*\d)a'`, "a1b", "ba1"},
	} {
		text := inputsHeader + "  x: {constraints: [{" + c.constraint + "}], default: "
		mustRead(t, repository(text+c.good+"}"))
		_, err := Read(repository(text + c.bad + "}"))
		expectFaults(t, err, `main.yaml:5: input "x" is `)
	}
}

func TestAnInputFromASecretIsCheckedOnceEvaluatedAndNeverShown(t *testing.T) {
	b := mustRead(t, repository(inputsHeader+"  pin: {type: integer, default: {get_secret: pin}, constraints: [{less_than: 5000}]}"))
	got, err := b.CheckInput("pin", value.String("1234").Secret())
	if err != nil || got.Int() != 1234 || !got.IsSecret() {
		t.Errorf("got %v, %v", got.Reveal(), err)
	}
	if _, err = b.CheckInput("pin", value.String("9876").Secret()); err == nil || strings.Contains(err.Error(), "9876") {
		t.Errorf("got the fault %v", err)
	}
}

func TestOneSlowPatternEndsTheChecks(t *testing.T) {
	slow := "{default: " + strings.Repeat("a", 60) + "!, constraints: [pattern: '(a+)+$']}\n"
	_, err := Read(repository(inputsHeader + "  x: " + slow + "  y: " + slow))
	expectFaults(t, err, `a constraint of input "x" takes longer than 1s`)
}
