package reconcile_test

import (
	"strings"
	"testing"

	"github.com/damperhq/damper/internal/state"
)

func TestThePlanSuggestsAMoveThatWorks(t *testing.T) {
	group := func(name string) string {
		return "heat_template_version: wallaby\nresources:\n  " + name +
			": {type: OS::Heat::ResourceGroup, properties: {count: 12, resource_def: {type: Toy::Disk, properties: {shape: round}}}}"
	}
	one := func(name, properties string) string {
		return "heat_template_version: wallaby\nresources:\n  " + name + ": {type: Toy::Disk, properties: {" + properties + "}}"
	}
	for name, test := range map[string]struct{ before, after, moved string }{
		"a resource":            {one("old", "shape: round"), one("new", "shape: round"), "moved: {old: new}"},
		"a group":               {group("old"), group("new"), "moved: {old: new}"},
		"into a group":          {one("old", "shape: round"), strings.Replace(group("new"), "12", "1", 1), `moved: {old: "new[0]"}`},
		"another shape is none": {one("old", "shape: round"), one("new", "shape: square"), ""},
	} {
		scenario(t, name, func(s *site) {
			s.files["app.yaml"] = []byte(test.before)
			s.built()
			s.files["app.yaml"] = []byte(test.after)
			for _, c := range s.plan().Pending {
				if _, moved, _ := strings.Cut(c.Reason, "keep it with "); c.Removes() && moved != test.moved {
					s.t.Fatalf("%s: the reason is %q, want %q in it", c, c.Reason, test.moved)
				}
			}
			if test.moved != "" {
				s.settings(test.moved)
				s.pass(state.InSync)
				s.expectWrites()
			}
		})
	}
}
