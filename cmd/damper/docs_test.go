package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/spf13/pflag"
)

var shellBlock = regexp.MustCompile("(?s)```(?:sh|console)\n(.*?)```")

func readManual(t *testing.T) map[string]string {
	t.Helper()
	files, _ := filepath.Glob("../../docs/*.md")
	pages := map[string]string{}
	for _, file := range append(files, "../../README.md") {
		text, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		pages[file] = string(text)
	}
	return pages
}

func TestTheQuickStartRunsAsWritten(t *testing.T) {
	dir := t.TempDir()
	// These stand for the time that a reader takes, and for what the text between the blocks asks for.
	before := map[string]string{
		"cp -r":              "until [ -s /tmp/clouds.yaml ]; do sleep 0.1; done",
		"damper sync --wait": `until damper status --format json | grep '"daemon_running": true'; do sleep 0.1; done`,
		"damper destroy":     "kill %2; wait %2",
	}
	script := []string{"trap 'kill $(jobs -p); wait' EXIT"}
	for _, block := range shellBlock.FindAllStringSubmatch(readManual(t)["../../docs/quick-start.md"], -1) {
		for start, pause := range before {
			if strings.HasPrefix(block[1], start) {
				script = append(script, pause)
			}
		}
		script = append(script, block[1])
	}
	cmd := exec.CommandContext(t.Context(), "bash", "-ec", strings.ReplaceAll(strings.Join(script, "\n"), "/tmp/", dir+"/"))
	cmd.Dir = "../.."
	cmd.Env = []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + dir,
		"GIT_AUTHOR_NAME=Ada", "GIT_AUTHOR_EMAIL=ada@example.org", "GIT_COMMITTER_NAME=Ada", "GIT_COMMITTER_EMAIL=ada@example.org",
	}
	out, err := cmd.CombinedOutput()
	want := `(?s)Plan: \d+ to create.*urls = \["http.*by Ada <ada@example.org>: Add a third server.*web\.yaml:15: firewall: denied by open-all-ports`
	if err != nil || !regexp.MustCompile(want).Match(out) {
		t.Errorf("%v:\n%s", err, out)
	}
}

// The other pages' commands need a forge, a database or a Heat, with which the tests of those subjects run them.
func TestTheManualNamesOnlyCommandsAndFlagsThatExist(t *testing.T) {
	command := regexp.MustCompile("(?m)(?:^|[ `(])damper ((?:[a-z-]+ ?)+[^`|#&;\n]*)")
	flag := regexp.MustCompile(` --([a-z][a-z-]*)`)
	code := regexp.MustCompile("(?s)```(?:sh|console)\n.*?```|`[^`\n]+`")
	tried := 0
	for file, page := range readManual(t) {
		for _, found := range command.FindAllStringSubmatch(strings.Join(code.FindAllString(page, -1), "\n"), -1) {
			line := strings.TrimPrefix(found[1], "damper ") // the first is a user's name
			root := newRoot()
			cmd, _, err := root.Find(strings.Fields(line))
			if tried++; err != nil || cmd == root && !strings.HasPrefix(line, "--") {
				t.Errorf("%s: there is no command damper %s", file, line)
				continue
			}
			known := pflag.NewFlagSet("", pflag.ContinueOnError)
			cmd.InitDefaultHelpFlag()
			known.AddFlagSet(cmd.LocalFlags())
			known.AddFlagSet(cmd.InheritedFlags())
			for _, name := range flag.FindAllStringSubmatch(" "+line, -1) {
				if known.Lookup(name[1]) == nil {
					t.Errorf("%s: %s has no flag --%s", file, cmd.CommandPath(), name[1])
				}
			}
		}
	}
	if tried < 100 {
		t.Errorf("found only %d commands", tried)
	}
}

func TestTheManualsLinksLeadSomewhere(t *testing.T) {
	pages, link := readManual(t), regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]+))?\)`)
	for file, page := range pages {
		for _, found := range link.FindAllStringSubmatch(page, -1) {
			target := file
			if found[1] != "" {
				target = filepath.Join(filepath.Dir(file), found[1])
			}
			if _, err := os.Stat(target); err != nil || found[2] != "" && !hasHeading(pages[target], found[2]) {
				t.Errorf("%s: %s leads nowhere", file, found[0])
			}
		}
		if name := filepath.Base(file); name != "README.md" && !strings.Contains(pages["../../README.md"], fmt.Sprintf("(docs/%s", name)) {
			t.Errorf("the README does not list %s", name)
		}
	}
}

func hasHeading(page, anchor string) bool {
	dropped := regexp.MustCompile(`^#+ |[^\w -]`)
	for line := range strings.Lines(page) {
		if strings.HasPrefix(line, "#") && strings.ReplaceAll(strings.ToLower(dropped.ReplaceAllString(line, "")), " ", "-") == anchor {
			return true
		}
	}
	return false
}

func TestTheManualNamesOnlyTestsThatExist(t *testing.T) {
	sources, err := exec.CommandContext(t.Context(), "grep", "-rhoE", `^func (Test|Benchmark|Fuzz)\w+\(`, "--include=*_test.go", "../..").Output()
	if err != nil {
		t.Fatal(err)
	}
	for file, page := range readManual(t) {
		for _, name := range regexp.MustCompile("`((?:Test|Benchmark)[A-Z]\\w+)").FindAllStringSubmatch(page, -1) {
			if !strings.Contains(string(sources), "func "+name[1]+"(") {
				t.Errorf("%s: there is no %s", file, name[1])
			}
		}
	}
}
