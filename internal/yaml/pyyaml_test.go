package yaml

import "testing"

func TestKeysWithNoSpaceBeforeABracket(t *testing.T) {
	for text, want := range map[string]string{
		`a: {concat:["x", {get_input: y}]}`:                     `{"a":{"concat":["x",{"get_input":"y"}]}}`,
		`a: {b:{c:{d:{e:[1]}}}}`:                                `{"a":{"b":{"c":{"d":{"e":[1]}}}}}`,
		"a: {\n  concat:[x],\n  b:[y]}":                         `{"a":{"b":["y"],"concat":["x"]}}`,
		`a: [concat:[x]]`:                                       `{"a":[{"concat":["x"]}]}`,
		"a: {b:[1]}\nc: '{d:[2]}'\ne: \"x,f:{3}\"\ng: x{h:[4]}": `{"a":{"b":[1]},"c":"{d:[2]}","e":"x,f:{3}","g":"x{h:[4]}"}`,
		"a: {b:[1]}\nc: |\n  echo {d:[2]} ok?\n# {e:[3]}\n":     `{"a":{"b":[1]},"c":"echo {d:[2]} ok?\n"}`,
		"a: {b:[1]}\nc: jq {d:[2]} file\n":                      `{"a":{"b":[1]},"c":"jq {d:[2]} file"}`,
	} {
		if got, err := Parse("f", []byte(text)); err != nil || got.String() != want {
			t.Errorf("%q gave %s, %v; want %s", text, got, err, want)
		}
	}
	got, _ := Parse("f", []byte("a: {b:[1]}\nc: {d:[\n  2]}\n"))
	if pos := got.Get("c").Get("d").Index(0).Pos(); pos.Line != 3 {
		t.Errorf("the item is at %s", pos)
	}
}
