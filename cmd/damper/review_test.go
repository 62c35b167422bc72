package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/damperhq/damper/internal/yaml"
	"github.com/damperhq/damper/reconcile"
	"github.com/rogpeppe/go-internal/testscript"
)

// commit MESSAGE commits the present folder, which it makes a repository if it is none.
func commitCmd(ts *testscript.TestScript, _ bool, args []string) {
	for _, role := range []string{"AUTHOR", "COMMITTER"} {
		ts.Setenv("GIT_"+role+"_NAME", "Test")
		ts.Setenv("GIT_"+role+"_EMAIL", "test@example.org")
	}
	ts.Check(ts.Exec("git", "init", "--quiet", "--initial-branch=main"))
	ts.Check(ts.Exec("git", "add", "--all"))
	ts.Check(ts.Exec("git", "commit", "--quiet", "--message", args[0]))
}

// replace FILE OLD NEW edits a file. \n stands for the end of a line.
func replaceCmd(ts *testscript.TestScript, _ bool, args []string) {
	text, old := ts.ReadFile(args[0]), strings.ReplaceAll(args[1], `\n`, "\n")
	if !strings.Contains(text, old) {
		ts.Fatalf("%s lacks %q", args[0], old)
	}
	ts.Check(os.WriteFile(ts.MkAbs(args[0]), []byte(strings.ReplaceAll(text, old, strings.ReplaceAll(args[2], `\n`, "\n"))), 0o600))
}

// Public templates are full of values that a check cannot know. None may pass for a change.
func TestARevisionDoesNotDifferFromItself(t *testing.T) {
	dirs := []string{"../../examples"}
	if shared := os.Getenv("DAMPER_SHARED"); shared != "" {
		dirs = append(dirs, filepath.Join(shared, "reference"))
	}
	for _, dir := range dirs {
		a := &app{}
		sides, err := a.openForCheck(templateFlags{}, []string{dir, dir})
		if err != nil {
			t.Fatal(err)
		}
		review, err := a.reconciler(nil, nil).Review(t.Context(), sides[0].Checkout, sides[1].Checkout, reconcile.ReviewOptions{})
		if err != nil || len(review.Stacks) == 0 {
			t.Fatal(dir, err)
		}
		for _, stack := range review.Stacks {
			if len(stack.Changes) > 0 || stack.Added || stack.Removed {
				t.Errorf("%s changes: %v", stack.Name, stack.Changes)
			}
		}
		if fresh := slices.DeleteFunc(review.Findings, func(f reconcile.Finding) bool { return f.Old }); len(fresh)+len(review.Fixed)+len(review.Terms) > 0 {
			t.Errorf("new: %v\nfixed: %v\nterms: %v", fresh, review.Fixed, review.Terms)
		}
	}
}

// The Action's script is run as a runner would, with a damper that prints its arguments.
func TestTheActionPassesItsInputsAsText(t *testing.T) {
	data, err := os.ReadFile("../../action.yml")
	if _, missing := exec.LookPath("bash"); missing != nil {
		t.Skip(missing)
	}
	action, parseErr := yaml.Parse("action.yml", data)
	if err != nil || parseErr != nil {
		t.Fatal(err, parseErr)
	}
	steps := action.Get("runs").Get("steps").Items()
	for _, step := range steps {
		if strings.Contains(step.Get("run").Text(), "${{") {
			t.Errorf("step %s has an expression in its script", step.Get("name"))
		}
	}
	const odd = "a b; $(echo no) `echo no` *"
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "damper"), []byte("#!/bin/sh\nprintf '%s\\n' \"$@\"\n"), 0o700); err != nil {
		t.Fatal(err)
	}
	script := exec.CommandContext(t.Context(), "bash", "-eo", "pipefail", "-c", steps[len(steps)-1].Get("run").Text())
	script.Env = []string{
		"RUNNER_TEMP=" + dir, "GITHUB_STEP_SUMMARY=summary", "REVIEW_COMMAND=check", "REVIEW_POLICY=audit",
		"REVIEW_COMMENT=true", "REVIEW_BASE=" + odd, "REVIEW_SARIF=" + odd, "REVIEW_PATH=--" + odd,
	}
	printed, err := script.Output()
	if err != nil {
		t.Fatal(err)
	}
	cmd, args, err := newRoot().Find(strings.Split(strings.TrimSpace(string(printed)), "\n"))
	if err == nil {
		err = cmd.ParseFlags(args)
	}
	if err != nil || cmd.Flag("base").Value.String() != odd || !slices.Equal(cmd.Flags().Args(), []string{"--" + odd}) {
		t.Errorf("damper got %q: %v", printed, err)
	}
}
