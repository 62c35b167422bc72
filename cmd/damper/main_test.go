package main

import (
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"testing"
	"time"

	"github.com/damperhq/damper/internal/sandbox"
	"github.com/damperhq/damper/internal/sandbox/sandboxtest"
	"github.com/rogpeppe/go-internal/testscript"
)

var update = flag.Bool("update", false, "rewrite the expected output and the generated page")

func TestMain(m *testing.M) { testscript.Main(m, map[string]func(){"damper": main}) }

// TestCommands runs the scripts in testdata, each with a sandbox cloud and a state of its own.
func TestCommands(t *testing.T) {
	root, err := filepath.Abs("../..")
	if err != nil {
		t.Fatal(err)
	}
	testscript.Run(t, testscript.Params{
		Dir: "testdata", UpdateScripts: *update,
		Setup: func(env *testscript.Env) error {
			cloud := sandboxtest.Start(env.T().(testing.TB), sandbox.Options{PageSize: 3})
			env.Values["cloud"] = cloud
			env.Setenv("OS_CLIENT_CONFIG_FILE", cloud.CloudsFile)
			env.Setenv("OS_CLOUD", "sandbox")
			env.Setenv("DAMPER_STATE", filepath.Join(env.WorkDir, ".state"))
			env.Setenv("PROJECT", root)
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"status": statusCmd, "eventually": eventuallyCmd, "writes": writesCmd, "names": namesCmd, "field": fieldCmd,
			"commit": commitCmd, "freeport": freeportCmd, "rename": renameCmd, "replace": replaceCmd,
			"systemd": systemdCmd, "hangup": hangupCmd, "heard": heardCmd, "webhook": webhookCmd,
			"post": postCmd, "idof": idCmd, "drop": dropCmd,
			"overhear": overhearCmd, "download": downloadCmd, "shows": showsCmd,
		},
	})
}

// status N ARGS... runs damper and checks its exit status.
func statusCmd(ts *testscript.TestScript, _ bool, args []string) {
	status := 0
	if exit, ok := errors.AsType[*exec.ExitError](ts.Exec("damper", args[1:]...)); ok {
		status = exit.ExitCode()
	}
	if fmt.Sprint(status) != args[0] {
		ts.Fatalf("exit status %d, want %s", status, args[0])
	}
}

// eventually PATTERN ARGS... runs damper until its output matches.
func eventuallyCmd(ts *testscript.TestScript, _ bool, args []string) {
	for deadline := time.Now().Add(2 * time.Minute); time.Now().Before(deadline); time.Sleep(100 * time.Millisecond) {
		if ts.Exec("damper", args[1:]...) == nil && regexp.MustCompile(args[0]).MatchString(ts.ReadFile("stdout")) {
			return
		}
	}
	ts.Fatalf("the output never matched %s", args[0])
}

// writes checks that the cloud has been written to since the last such check; with !, that it has not.
func writesCmd(ts *testscript.TestScript, negated bool, _ []string) {
	now := fmt.Sprint(ts.Value("cloud").(*sandboxtest.Sandbox).Cloud.Writes())
	if before := ts.Getenv("WRITES"); (now == before || now == "0") != negated {
		ts.Fatalf("writes went from %q to %s", before, now)
	}
	ts.Setenv("WRITES", now)
}

// names COLLECTION NAME... checks all that a collection of the cloud holds.
func namesCmd(ts *testscript.TestScript, _ bool, args []string) {
	var names []string
	for _, item := range ts.Value("cloud").(*sandboxtest.Sandbox).List(args[0]) {
		names = append(names, fmt.Sprint(item["name"]))
	}
	if slices.Sort(names); !slices.Equal(names, args[1:]) {
		ts.Fatalf("%s has %q", args[0], names)
	}
}

// field VARIABLE KEY sets a variable from the JSON object on stdout.
func fieldCmd(ts *testscript.TestScript, _ bool, args []string) {
	var object map[string]any
	ts.Check(json.Unmarshal([]byte(ts.ReadFile("stdout")), &object))
	ts.Setenv(args[0], fmt.Sprint(object[args[1]]))
}
