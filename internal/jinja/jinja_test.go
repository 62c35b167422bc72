package jinja

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/damperhq/damper/internal/value"
)

var variables = value.Of(map[string]any{
	"name": "web", "size": 524288, "on": true, "disks": []any{map[string]any{"dev": "sda"}, map[string]any{"dev": "sdb", "ro": true}},
	"password": value.String("hunter22").Secret(), "address": value.Unknown("vm.ip"),
})

func TestRendersAsJinjaDoes(t *testing.T) {
	for text, want := range map[string]string{
		"{{ name }} {{ size * 2 }} {{ on }}\n":                                  "web 1048576 True",
		"{% for d in disks %}{{ d.dev }}{% if d.ro %}!{% endif %} {% endfor %}": "sda sdb! ",
		"{% if vcpu is defined %}{{ vcpu }}{% else %}1{% endif %}":              "1",
		"[{{ absent }}]{% for x in absent %}x{% endfor %}":                      "[]",
		"{{ absent | default('a<b') | upper }} {{ disks[1]['dev'] }}":           "A<B sdb",
	} {
		if got, err := Render("t", text, variables); err != nil || got.Text() != want {
			t.Errorf("%q gave %v, %v; want %q", text, got, err, want)
		}
	}
}

func TestMarksFollowTheVariablesThatAreUsed(t *testing.T) {
	if got, err := Render("t", "p={{ password }}", variables); err != nil || got.Text() != value.Mask || got.Reveal().Text() != "p=hunter22" {
		t.Errorf("a secret gave %v, %v", got, err)
	}
	if got, err := Render("t", "{{ address }}", variables); err != nil || !got.IsUnknown() || got.HasSecret() {
		t.Errorf("an unknown gave %v, %v", got, err)
	}
}

func TestFaults(t *testing.T) {
	file := filepath.Join(t.TempDir(), "other")
	if err := os.WriteFile(file, []byte("private"), 0o600); err != nil {
		t.Fatal(err)
	}
	for text, want := range map[string]string{
		"a\n{{ name ":                                     "Line: 2",
		"{{ address }}\n{% for %}":                        "'for'",
		"{% include '" + file + "' %}":                    "cannot include other files",
		"{% extends '" + file + "' %}":                    "cannot include other files",
		"{{ disks | random }}":                            "random is not supported",
		"{{ 1 % 0 }}":                                     "divide by zero",
		"{{ 'x' * 5000000 }}":                             "limit of 4 MiB",
		"{{ ('x' * 400000000)|upper }}":                   "limit of 256 MiB",
		"{% macro m() %}{{ m() }}{% endmacro %}{{ m() }}": "limit of 256 MiB",
	} {
		got, err := Render("t.xml", text, variables)
		if err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), "t.xml") || !got.IsUnknown() {
			t.Errorf("%q gave %.50v, %.300v; want a fault with %q", text, got, err, want)
		}
	}
}
