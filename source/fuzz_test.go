package source

import (
	"io/fs"
	"testing"

	"github.com/damperhq/damper/internal/diag"
)

func FuzzManifest(f *testing.F) {
	f.Add(everySetting)
	f.Fuzz(func(t *testing.T, text string) {
		repository := load("site/damper.yaml", text, "site/common.yaml", "")
		found := diag.Split(repository.Err)
		for _, stack := range repository.Stacks {
			found = append(found, diag.Split(stack.Err)...)
			if stack.Err == nil && (CheckName(stack.Name) != nil || !fs.ValidPath(stack.Template)) {
				t.Errorf("stack %q with template %q is accepted", stack.Name, stack.Template)
			}
		}
		for _, fault := range found {
			if fault.Pos.File == "" {
				t.Errorf("%v names no file", fault)
			}
		}
	})
}
