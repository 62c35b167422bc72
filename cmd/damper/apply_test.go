package main

import (
	"bytes"
	"io"
	"os"
	"strings"
	"testing"
)

// hesitant does something else before it answers yes.
type hesitant func()

func (h hesitant) Read(into []byte) (int, error) {
	h()
	return copy(into, "y\n"), io.EOF
}

func TestApplyKeepsToWhatItShowed(t *testing.T) {
	t.Chdir(t.TempDir())
	save := func(resource string) {
		template := "heat_template_version: wallaby\nresources: {" + resource + ": {type: OS::Heat::None}}"
		if err := os.WriteFile("app.yaml", []byte(template), 0o600); err != nil {
			t.Error(err)
		}
	}
	save("shown")
	var progress bytes.Buffer
	root := newRoot()
	root.SetArgs([]string{"apply", "-t", "app.yaml", "--state", "state"})
	root.SetIn(hesitant(func() { save("unseen") }))
	root.SetOut(io.Discard)
	root.SetErr(&progress)
	if err := root.ExecuteContext(t.Context()); err != nil || !strings.Contains(progress.String(), "shown: created") {
		t.Errorf("error %v, and progress:\n%s", err, &progress)
	}
}
