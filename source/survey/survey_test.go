package survey_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/damperhq/damper/source"
	"github.com/damperhq/damper/source/survey"
	"github.com/google/go-cmp/cmp"
)

const (
	bare      = "heat_template_version: wallaby\n"
	sized     = bare + "parameters: {size: {type: number}, zone: {type: string, default: a}}\n"
	blueprint = "tosca_definitions_version: cloudify_dsl_1_3\n"
)

func nesting(typeName string) string { return sized + "resources: {a: {type: " + typeName + "}}" }

func outline(s *survey.Survey) (lines []string) {
	for _, stack := range s.Stacks {
		line := strings.Join(append([]string{stack.Name + ":", stack.Template}, stack.Environments...), " ")
		if len(stack.Optional) > 0 {
			line += fmt.Sprint(" or ", stack.Optional)
		}
		if len(stack.Unset) > 0 {
			line += fmt.Sprint(" needs ", stack.Unset)
		}
		lines = append(lines, line)
	}
	for _, file := range s.Unpaired {
		lines = append(lines, "unpaired "+file)
	}
	return append(lines, s.Problems...)
}

func TestTake(t *testing.T) {
	for name, c := range map[string]struct {
		files map[string]string
		want  []string
	}{
		"a template that is named anywhere is nested": {
			map[string]string{
				"top.yaml": nesting("lib/a.yaml"), "lib/a.yaml": bare + "parameters: {kind: {default: ../b.template}}", "b.template": bare,
				"c.yaml": bare, "top.env": "parameters: {size: 1}\nresource_registry: {My::C: c.yaml}",
			},
			[]string{"top: top.yaml top.env"},
		},
		"a template may nest itself": {map[string]string{"tree.yaml": nesting("tree.yaml")}, []string{"tree: tree.yaml needs [size]"}},
		"rival environments make a stack each, over the common one": {
			map[string]string{
				"web.yaml": sized, "env/prod.yaml": "parameters: {size: 9}", "env/staging.yaml": "parameters: {size: 1}",
				"env/shared.yaml": "parameters: {size: 2, zone: b}",
			},
			[]string{"web-prod: web.yaml env/shared.yaml env/prod.yaml", "web-staging: web.yaml env/shared.yaml env/staging.yaml"},
		},
		"a name decides between templates that fit": {
			map[string]string{"t/db.yaml": sized, "t/db-big.yaml": sized, "e/db.yaml": "parameters: {size: 1}", "e/db_big_env.json": `{"parameters": {"size": 2}}`},
			[]string{"db: t/db.yaml e/db.yaml", "db-big: t/db-big.yaml e/db_big_env.json"},
		},
		"a folder decides too, and names the stack": {
			map[string]string{"a/main.yaml": sized, "b/main.yaml": sized, "b/env.yaml": "\ufeffparameters:\r\n  size: 1\r\n"},
			[]string{"a: a/main.yaml needs [size]", "b: b/main.yaml b/env.yaml"},
		},
		"an unknown parameter does not fit": {
			map[string]string{"web.yaml": sized, "web.env": "parameters: {size: 1, colour: red}"},
			[]string{"web: web.yaml needs [size]", "unpaired web.env"},
		},
		"a choice of types is left to a person": {
			map[string]string{"web.yaml": nesting("My::Net"), "flat.yaml": "resource_registry: {My::Net: OS::Heat::None}", "vlan.yaml": "resource_registry: {My::Net: OS::Neutron::Net}"},
			[]string{"web: web.yaml or [flat.yaml vlan.yaml] needs [size]"},
		},
		"an encrypted environment is a layer": {
			map[string]string{"web.yaml": sized, "a.yaml": "parameters: {zone: b}", "secrets.yaml": "parameters: {size: 'ENC[x]'}\nsops: {mac: x}"},
			[]string{"web: web.yaml a.yaml secrets.yaml"},
		},
		"a blueprint takes inputs, also for what it imports": {
			map[string]string{
				"app.yaml": blueprint + "imports: [types.yaml]\ninputs: {a: {}, b: {default: 1}}", "types.yaml": blueprint + "inputs: {c: {}}",
				"inputs.yaml": "c: 1", "other.yaml": "d: 1",
			},
			[]string{"app: app.yaml inputs.yaml needs [a]"},
		},
		"what is declared is left alone, and keeps its name": {
			map[string]string{"old/damper.yaml": "stacks: {web: {template: ../db.yaml}}", "old/x.yaml": bare, "db.yaml": bare, "web.yaml": bare, ".cache/y.yaml": bare},
			[]string{"web-2: web.yaml"},
		},
		"odd names stay text": {
			map[string]string{"no.yaml": bare, "1.10.yaml": bare, "a: #b\n.yaml": bare, "雲.yaml": bare},
			[]string{"a-b: a: #b\n.yaml", "no: no.yaml", "stack: 雲.yaml", "stack-1-10: 1.10.yaml"},
		},
		"what cannot be used is told": {
			map[string]string{"aws.json": `{"AWSTemplateFormatVersion": "2010-09-09"}`, "web.yaml": bare},
			[]string{"web: web.yaml", "aws.json: Damper does not read CloudFormation templates"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			files := source.Files{}
			for name, text := range c.files {
				files[name] = []byte(text)
			}
			s, err := survey.Take(files.FS(), ".")
			if err != nil {
				t.Fatal(err)
			}
			if diff := cmp.Diff(c.want, outline(s)); diff != "" {
				t.Error(diff)
			}
			files["damper.yaml"] = s.Manifest()
			repository := source.Load(files.FS())
			for _, stack := range repository.Stacks {
				if stack.Err != nil {
					t.Error(stack.Err)
				}
			}
			if repository.Err != nil || len(repository.Stacks) < len(s.Stacks) {
				t.Errorf("%v in\n%s", repository.Err, s.Manifest())
			}
		})
	}
}

func TestReferenceSystems(t *testing.T) {
	shared := os.Getenv("DAMPER_SHARED")
	if shared == "" {
		t.Skip("DAMPER_SHARED is not set")
	}
	s, err := survey.Take(os.DirFS(filepath.Join(shared, "reference")), ".")
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff([]string{
		"cluster: libvirt-cluster/cluster.yaml",
		"gc: slurm-cluster/gc_HOT.yaml slurm-cluster/lab.env.yaml",
		"kollacluster: kolla-node/kollacluster.yaml kolla-node/lab.env.yaml",
		"lab: openshift-infra/lab.yaml openshift-infra/lab.env.yaml",
		"worker: hpc-worker/worker.yaml hpc-worker/lab.env.yaml",
	}, outline(s)); diff != "" {
		t.Error(diff)
	}
}
