package hot_test

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/damperhq/damper/source/hot"
)

func nest(times int, inner, format string) string {
	for range times {
		inner = fmt.Sprintf(format, inner)
	}
	return inner
}

func TestBombsAreRefused(t *testing.T) {
	const tooLarge = "larger than the limit of 16 MiB"
	ten := "[" + strings.Repeat("x, ", 10) + "]"
	var doubling strings.Builder
	for i := range 60 {
		fmt.Fprintf(&doubling, "  r%d: {type: T, properties: {v: [{get_attr: [r%d, v]}, {get_attr: [r%[2]d, v]}]}}\n", i+1, i)
	}
	long := strings.Repeat("A", 10_000)
	for name, c := range map[string]struct {
		setup
		fault string
	}{
		"nested repeat":   {evaluating("{}", nest(30, "a", "{repeat: {for_each: {A: "+ten+"}, template: %s}}")), tooLarge},
		"wide repeat":     {evaluating("{}", "{repeat: {template: a, for_each: {A: &l "+ten+", B: *l, C: *l, D: *l, E: *l, F: *l, G: *l, H: *l, I: *l}}}"), tooLarge},
		"growing repeat":  {evaluating("{}", "{repeat: {template: "+long+", for_each: {A: ["+long+"]}}}"), tooLarge},
		"str_replace":     {evaluating("{}", nest(30, "a", "{str_replace: {template: AAAAAAAAAA, params: {A: %s}}}")), tooLarge},
		"list_join":       {evaluating("{}", nest(30, "a", "{list_join: [%s, "+ten+"]}")), tooLarge},
		"shared values":   {template("resources:\n  r0: {type: T}\n" + doubling.String()), tooLarge},
		"yaql range":      {evaluating("{}", "{yaql: {expression: 'range(9000000000000)'}}"), "more than the limit of 64 MiB"},
		"yaql replace":    {evaluating("{}", "{yaql: {expression: 'range(9).reduce($1.replace(a, $1), aa)'}}"), "more than the limit"},
		"yaql":            {evaluating("{}", "{yaql: {expression: '[a]"+strings.Repeat(".select([$, $])", 60)+".flatten()'}}"), "more than the limit of 64 MiB"},
		"count":           {template(removable).given(map[string]any{"count": "1e30"}), "limit of 50000 resources"},
		"nested groups":   {template("resources: {g: " + nest(5, "{type: T}", "{type: OS::Heat::ResourceGroup, properties: {count: 100, resource_def: %s}}") + "}"), "limit of 50000 resources"},
		"large members":   {template(strings.Replace(removable, "type: T", "type: T, properties: {v: {get_file: big}}", 1)).with("big", strings.Repeat("x", 4<<20)).given(map[string]any{"count": 1000}), "limit of 512 MiB"},
		"large file":      {evaluating("{}", "{get_file: big}").with("big", strings.Repeat("x", 4<<20+1)), "limit of 4 MiB"},
		"endless pattern": {template("parameters: {p: {type: string, default: " + long[:99] + "!, constraints: [{allowed_pattern: '(A|AA)+\\1B'}]}}"), "takes longer than"},
	} {
		t.Run(name, func(t *testing.T) { c.try(t).wantFaults(c.fault) })
	}
}

func TestPublicTemplatesExpandInOrder(t *testing.T) {
	shared := os.Getenv("DAMPER_SHARED")
	if shared == "" {
		t.Skip("DAMPER_SHARED is not set")
	}
	corpus, expanded := os.DirFS(filepath.Join(shared, "corpus", "templates")), 0
	err := fs.WalkDir(corpus, ".", func(name string, _ fs.DirEntry, err error) error {
		if data, _ := fs.ReadFile(corpus, name); hot.IsTemplate(data) { // folders have no data
			program, _ := hot.Compile(hot.Options{FS: corpus, Template: name, AllowUnset: true})
			w := &world{t: t}
			if w.expand(program); w.err == nil {
				expanded++
			}
		}
		return err
	})
	if err != nil || expanded < 500 {
		t.Errorf("only %d templates expand with no fault: %v", expanded, err)
	}
}

func BenchmarkExpand(b *testing.B) {
	for _, count := range []int{100, 1000, 5000} {
		b.Run(fmt.Sprint(count*5, " resources"), func(b *testing.B) {
			s := template(strings.Replace(removable, "type: T", "type: node.yaml, properties: {name: n%index%}", 1)).with("node.yaml", `
parameters: {name: {type: string}}
resources:
  port: {type: T, properties: {name: {get_param: name}}}
  disk: {type: T, properties: {size: 1}}
  server: {type: T, properties: {networks: [{port: {get_resource: port}}], user_data: {str_replace: {template: hostname N, params: {N: {get_param: name}}}}}}
  attachment: {type: T, properties: {server: {get_resource: server}, volume: {get_resource: disk}}}
  address: {type: T, properties: {port: {get_resource: port}}}
`).given(map[string]any{"count": count})
			program, err := hot.Compile(s.options())
			w := &world{t: b, err: err}
			for b.Loop() && w.err == nil {
				w.expand(program)
			}
			w.wantFaults()
		})
	}
}
