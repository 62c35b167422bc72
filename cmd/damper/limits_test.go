//go:build linux

package main

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"github.com/damperhq/damper/source"
)

const memoryCap = 1536 << 20

// Each input would take all the memory there is, if nothing stopped it.
func TestInputPastALimitIsRefusedUnderACapOnMemory(t *testing.T) {
	const header = "heat_template_version: wallaby\n"
	nest := func(times int, inner, format string) string {
		for range times {
			inner = fmt.Sprintf(format, inner)
		}
		return inner
	}
	output := func(expression string) string { return header + "outputs: {o: {value: " + expression + "}}" }
	var aliases strings.Builder
	aliases.WriteString("a0: &a0 [x, x]\n")
	for i := range 60 {
		fmt.Fprintf(&aliases, "a%d: &a%[1]d [*a%d, *a%[2]d]\n", i+1, i)
	}
	for name, c := range map[string]struct{ file, text, refusal string }{
		"file size":     {"t.yaml", header + "#" + strings.Repeat(" ", 5<<20), "limit of 4 MiB"},
		"nesting":       {"t.yaml", output(strings.Repeat("[", 5000) + strings.Repeat("]", 5000)), "limit of 100"},
		"aliases":       {"t.yaml", header + aliases.String(), "limit of 32 MiB"},
		"manifest":      {"damper.yaml", aliases.String(), "limit of 32 MiB"},
		"recursion":     {"t.yaml", header + "resources: {a: {type: t.yaml}, b: {type: t.yaml}}", "t.yaml"},
		"resources":     {"t.yaml", header + "resources: {g: " + nest(5, "{type: OS::Heat::None}", "{type: OS::Heat::ResourceGroup, properties: {count: 100, resource_def: %s}}") + "}", "limit of 50000 resources"},
		"repeat":        {"t.yaml", output(nest(30, "a", "{repeat: {for_each: {A: [a, b, c, d]}, template: %s}}")), "limit of 16 MiB"},
		"string growth": {"t.yaml", output(nest(30, "a", "{str_replace: {template: AAAAAAAAAA, params: {A: %s}}}")), "limit of 16 MiB"},
		"rules":         {"policy/a.rego", "package main\n" + `warn contains "x" if count([sprintf("%999999d", [i]) | some i in numbers.range(1, 99999)]) < 0`, "the rules"},
	} {
		t.Run(name, func(t *testing.T) {
			files := source.Files{"damper.yaml": []byte("stacks: {s: {template: t.yaml}}"), "t.yaml": []byte(header)}
			files[c.file] = []byte(c.text)
			dir := t.TempDir()
			if err := os.CopyFS(dir, files.FS()); err != nil {
				t.Fatal(err)
			}
			check := exec.CommandContext(t.Context(), "damper", "check", dir)
			said, _ := check.CombinedOutput()
			if check.ProcessState.ExitCode() != 1 || !strings.Contains(string(said), c.refusal) {
				t.Errorf("%s, and no %q in\n%.2000s", check.ProcessState, c.refusal, said)
			}
			used := check.ProcessState.SysUsage().(*syscall.Rusage)
			if used.Maxrss<<10 > memoryCap {
				t.Errorf("it took %d MiB", used.Maxrss>>10)
			}
			t.Logf("%d MiB, %s of CPU", used.Maxrss>>10, check.ProcessState.UserTime()+check.ProcessState.SystemTime())
		})
	}
}
