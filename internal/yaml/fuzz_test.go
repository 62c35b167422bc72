package yaml_test

import (
	"testing"

	"github.com/damperhq/damper/internal/diag"
	"github.com/damperhq/damper/internal/yaml"
)

func FuzzParse(f *testing.F) {
	f.Add("a: &x [yes, 0755, 1:30, 1e3, 1.5e+3, ~, 2001-01-01]\nb: {<<: &m {k: *x}, ? q : !!str 1}\nc: |+\n  text\n\n")
	f.Add(`{"a": [1, 2.0, "\ud83d\ude00\t"], "b": null}`)
	f.Add("\ufeff- {concat:[a, 'b''c']}\r\n- >-\r\n  folded\r\n- !!binary aGk=\r\n")
	f.Fuzz(func(t *testing.T, text string) {
		read, err := yaml.Parse("f.yaml", []byte(text))
		for _, fault := range diag.Split(err) {
			if fault.Pos.File != "f.yaml" {
				t.Errorf("%v names no file", fault)
			}
		}
		if err != nil {
			return
		}
		dumped := yaml.Dump(read).Text()
		if again := parse(t, dumped); yaml.Dump(again).Text() != dumped {
			t.Errorf("%s is written as %q, which reads as %s", read, dumped, again)
		}
	})
}
