package main

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	gogit "github.com/go-git/go-git/v5"
	gitobject "github.com/go-git/go-git/v5/plumbing/object"

	"github.com/damperhq/damper/reconcile"
	"github.com/damperhq/damper/source"
	"github.com/damperhq/damper/source/folder"
	"github.com/damperhq/damper/source/git"
)

// reading is a place that reads a file. Its content shows the word CANARY, once it has been read.
type reading struct {
	content  string
	settings string // of the stack, beside its template
	main     string // the template
	more     map[string]string
	fixed    string // the file's name, if the repository cannot choose it
	barred   bool   // no file at all can be read here
}

const (
	hotHead       = "heat_template_version: wallaby\n"
	hotValue      = hotHead + "parameters: {p: {type: string, default: x}}\nresources: {r: {type: OS::Heat::Value, properties: {value: {get_param: p}}}}"
	hotCanary     = hotHead + "resources: {r: {type: OS::Heat::Value, properties: {value: CANARY}}}"
	blueprintHead = "tosca_definitions_version: cloudify_dsl_1_3\nimports: [cloudify/types/types.yaml, 'plugin:cloudify-utilities-plugin', 'plugin:cloudify-libvirt-plugin'"
	tellingRule   = "package house\ndeny_all contains {\"msg\": %s} if true"
)

func hotResource(definition string) string { return hotHead + "resources: {r: " + definition + "}" }
func blueprintNode(node string) string     { return blueprintHead + "]\nnode_templates: {n: " + node + "}" }

func operation(definition string) string {
	return blueprintNode("{type: cloudify.nodes.Root, interfaces: {cloudify.interfaces.lifecycle: {create: {executor: central_deployment_agent, " + definition + "}}}}")
}

// readings has every place that takes a path from a repository. PATH stands for the path, and FOLDER for its folder.
// SOPS files are environments or inputs, and are read before they are known for what they are.
var readings = map[string]reading{
	"manifest":    {content: "stacks: {CANARY: {template: main.yaml}}", main: hotValue, fixed: "damper.yaml"},
	"template":    {content: hotCanary, more: map[string]string{"damper.yaml": "stacks: {s: {template: 'PATH'}}"}},
	"environment": {content: "parameters: {p: CANARY}", main: hotValue, settings: "environments: ['PATH']"},
	"get_file":    {content: "CANARY", main: hotResource("{type: OS::Heat::Value, properties: {value: {get_file: 'PATH'}}}")},
	"nested":      {content: hotCanary, main: hotResource("{type: 'PATH'}")},
	"embedded":    {content: hotCanary, main: hotResource("{type: OS::Heat::Stack, properties: {template: {get_file: 'PATH'}}}")},
	"member": {
		content: hotCanary, settings: "parameters: {p: 'PATH'}",
		main: hotResource("{type: OS::Heat::ResourceGroup, properties: {resource_def: {type: {get_param: p}}}}") + "\nparameters: {p: {type: string}}",
	},
	"registry": {
		content: hotCanary, main: hotResource("{type: My::Type}"), settings: "environments: [env.yaml]",
		more: map[string]string{"env.yaml": "resource_registry: {My::Type: 'PATH'}"},
	},
	"base_url": {
		content: hotCanary, main: hotResource("{type: My::Type}"), settings: "environments: [env.yaml]",
		more: map[string]string{"env.yaml": "resource_registry: {base_url: 'FOLDER', My::Type: file.yaml}"},
	},
	"import": {content: "node_templates: {n: {type: cloudify.nodes.Root}, CANARY: {type: cloudify.nodes.Root}}", main: blueprintHead + ", 'PATH']"},
	"inputs": {
		content: "p: CANARY", settings: "inputs: 'PATH'", more: map[string]string{"a.sh": "true"},
		main: operation("implementation: a.sh, inputs: {P: {get_input: p}}") + "\ninputs: {p: {default: x}}",
	},
	"script":       {content: "echo CANARY", main: operation("implementation: script.script_runner.tasks.run, inputs: {script_path: 'PATH'}")},
	"short script": {content: "echo CANARY", main: operation("implementation: 'PATH'")},
	"download":     {content: "CANARY", main: operation("implementation: a.sh"), more: map[string]string{"a.sh": "ctx download-resource PATH"}},
	"terminal": {
		content: "CANARY",
		main:    operation("implementation: terminal.cloudify_terminal.tasks.run, inputs: {terminal_auth: {ip: a.example, user: u}, calls: [template: 'PATH']}"),
	},
	"file_resource": {
		content: "CANARY",
		main: blueprintNode("{type: cloudify.nodes.CloudInit.CloudConfig, properties: {resource_config: {write_files: [content: {resource_type: file_resource, resource_name: 'PATH'}]}}}") +
			"\noutputs: {o: {value: {get_attribute: [n, cloud_config]}}}",
	},
	"libvirt template": {
		content: "<network><name>CANARY</name></network>",
		main:    blueprintNode("{type: cloudify.libvirt.network, interfaces: {cloudify.interfaces.lifecycle: {create: {inputs: {template_resource: 'PATH'}}}}}"),
	},
	"rule": {content: fmt.Sprintf(tellingRule, `"CANARY"`), main: hotValue, fixed: "policy/a.rego"},
	"rule data": {
		content: "word: CANARY", main: hotValue, fixed: "policy/data.yaml", more: map[string]string{"policy/a.rego": fmt.Sprintf(tellingRule, "data.word")},
	},
	"schema in a rule": {
		content: `{"required": ["CANARY"]}`, main: hotValue, barred: true,
		more: map[string]string{"policy/a.rego": fmt.Sprintf(tellingRule, `json.match_schema({}, {"$ref": "PATH"})[1][0].desc`)},
	},
	"include in Jinja": {
		content: "<network><name>CANARY</name></network>", barred: true,
		main: blueprintNode(`{type: cloudify.libvirt.network, interfaces: {cloudify.interfaces.lifecycle: {create: {inputs: {template_content: '{% include "PATH" %}'}}}}}`),
	},
}

// ways lead from a stack's folder to a folder with the file. TOP is the folder around the repository.
// Those with a link go by the link "there", which leads to the folder, or else to the file.
var ways = map[string]struct {
	folder               string
	linkFile, linkFolder bool
}{
	"inside":               {folder: "own"},
	"inside, by a link":    {folder: "own", linkFile: true},
	"up":                   {folder: "../../outside/NAME"},
	"down and up":          {folder: "own/../../../outside/NAME"},
	"absolute":             {folder: "TOP/outside/NAME"},
	"file URL":             {folder: "file://TOP/outside/NAME"},
	"link":                 {folder: "../../outside/NAME", linkFile: true},
	"absolute link":        {folder: "TOP/outside/NAME", linkFile: true},
	"link to a folder":     {folder: "../../outside/NAME", linkFolder: true},
	"git's own":            {folder: "../.git/NAME"},
	"link to git's own":    {folder: "../.git/NAME", linkFolder: true},
	"the operator's":       {folder: "../secrets/NAME"},
	"link to the operator": {folder: "../secrets/NAME", linkFile: true},
}

func put(t *testing.T, file, content string) {
	t.Helper()
	if err := errors.Join(os.MkdirAll(filepath.Dir(file), 0o700), os.WriteFile(file, []byte(content), 0o600)); err != nil {
		t.Fatal(err)
	}
}

func link(t *testing.T, file, target string) {
	t.Helper()
	if err := errors.Join(os.MkdirAll(filepath.Dir(file), 0o700), os.RemoveAll(file), os.Symlink(target, file)); err != nil {
		t.Fatal(err)
	}
}

// layOut writes a folder for each reading and way into top/repo, and returns whether each may read its file.
func layOut(t *testing.T, top string) map[string]bool {
	cases := map[string]bool{}
	for place, r := range readings {
		name := strings.ReplaceAll(place, " ", "_")
		for label, way := range ways {
			dir := filepath.Join(top, "repo", place+", "+label)
			target := strings.NewReplacer("TOP", top, "NAME", name).Replace(way.folder)
			through := target
			switch {
			case r.fixed != "" && !way.linkFile:
				continue
			case way.linkFolder:
				link(t, dir+"/there", target)
				through = "there"
			case way.linkFile:
				through = "there"
			}
			files := map[string]string{"damper.yaml": "stacks: {s: {template: main.yaml, " + r.settings + "}}", "main.yaml": r.main, "own/file.yaml": r.content}
			for _, set := range []map[string]string{files, r.more} {
				for file, text := range set {
					put(t, filepath.Join(dir, file), strings.NewReplacer("PATH", through+"/file.yaml", "FOLDER", through).Replace(text))
				}
			}
			if at := cmp.Or(r.fixed, "there/file.yaml"); way.linkFile && filepath.IsAbs(target) {
				link(t, filepath.Join(dir, at), target+"/file.yaml")
			} else if way.linkFile {
				link(t, filepath.Join(dir, at), strings.Repeat("../", strings.Count(at, "/"))+target+"/file.yaml")
			}
			cases[filepath.Base(dir)] = way.folder == "own" && !r.barred
		}
	}
	return cases
}

func TestNoPathLeadsOutOfTheRepository(t *testing.T) {
	top := t.TempDir()
	repo, cases := top+"/repo", layOut(t, top)
	commitAll(t, repo)
	for place, r := range readings {
		for _, beyond := range []string{"outside", "repo/.git", "repo/secrets"} {
			put(t, filepath.Join(top, beyond, strings.ReplaceAll(place, " ", "_"), "file.yaml"), r.content)
		}
	}
	link(t, top+"/alias", repo) // the operator need not spell the folder as the source does
	secrets := top + "/alias/secrets"
	fetch := func(from source.Source, err error) (fs.FS, error) {
		if err != nil {
			return nil, err
		}
		revision, err := from.Fetch(t.Context())
		return cmp.Or(revision, &source.Revision{}).FS, err
	}
	for name, open := range map[string]func() (fs.FS, error){
		"commit":          func() (fs.FS, error) { return fetch(git.Open(git.Options{URL: repo})) },
		"followed folder": func() (fs.FS, error) { return fetch(folder.Open(repo, secrets)) },
		"work tree":       func() (fs.FS, error) { return folder.FS(repo, secrets) },
	} {
		fsys, err := open()
		if err != nil {
			t.Fatal(name, err)
		}
		for dir, allowed := range cases {
			if shown := showAll(t, fsys, dir); strings.Contains(shown, "CANARY") != allowed {
				t.Errorf("%s: %s: %.400s", name, dir, shown)
			}
		}
	}
}

func commitAll(t *testing.T, dir string) {
	t.Helper()
	repository, err := gogit.PlainInit(dir, false)
	if err != nil {
		t.Fatal(err)
	}
	tree, err := repository.Worktree()
	if err == nil {
		err = tree.AddWithOptions(&gogit.AddOptions{All: true})
	}
	if err == nil {
		_, err = tree.Commit("All", &gogit.CommitOptions{Author: &gitobject.Signature{Name: "Test"}})
	}
	if err != nil {
		t.Fatal(err)
	}
}

// showAll checks the stacks of a folder, and returns all that came of it.
func showAll(t *testing.T, fsys fs.FS, dir string) string {
	reconciler, checkout := new(app).reconciler(nil, nil), &reconcile.Checkout{Repository: source.LoadWithin(fsys, dir), FS: fsys}
	results, err := reconciler.Each(t.Context(), checkout, nil, func(d *reconcile.Desired) *reconcile.Result { return reconciler.Check(t.Context(), d) })
	var shown strings.Builder
	fmt.Fprintln(&shown, err, checkout.Err)
	for _, result := range results {
		if fmt.Fprintln(&shown, result.Stack, result.Err, result.Warnings, result.Findings, result.Outputs); result.Plan != nil {
			for _, change := range result.Plan.Changes {
				fmt.Fprintln(&shown, change.Address, change.Want.Properties.Reveal())
			}
		}
	}
	return shown.String()
}

func TestALinkCannotMoveTheTopOfTheRepository(t *testing.T) {
	top := t.TempDir()
	put(t, top+"/repo/.git/HEAD", "")
	put(t, top+"/repo/stack.yaml", hotResource("{type: OS::Heat::Value, properties: {value: {get_file: ../outside/env.yaml}}}"))
	put(t, top+"/outside/env.yaml", "parameter_defaults: {}")
	put(t, top+"/other/.git/HEAD", "")
	put(t, top+"/other/stack.yaml", hotCanary)
	link(t, top+"/repo/env.yaml", "../outside/env.yaml")
	link(t, top+"/repo/stacks", "../other")
	t.Chdir(top + "/repo")
	for _, args := range [][]string{{"-t", "stack.yaml", "-e", "env.yaml"}, {"stacks"}, {"stacks/stack.yaml"}, {top + "/repo/stacks"}} {
		if _, err := runHere(t, append([]string{"check"}, args...)...); err == nil || !strings.Contains(err.Error(), "leads out of the repository") {
			t.Errorf("%s: %v", args, err)
		}
	}
	if output, err := runHere(t, "check", "../other"); err != nil {
		t.Errorf("a folder that is named outright: %v: %s", err, output)
	}
}
