package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/damperhq/damper/internal/forge"
	"github.com/damperhq/damper/internal/forge/forgetest"
)

func runHere(t *testing.T, args ...string) (string, error) {
	var output strings.Builder
	root := newRoot()
	root.SetArgs(args)
	root.SetOut(&output)
	root.SetErr(&output)
	err := root.ExecuteContext(t.Context())
	return output.String(), err
}

func TestCommentFromCI(t *testing.T) {
	f, dir := forgetest.Start(t, forge.GitHub), t.TempDir()
	f.User = "github-actions[bot]"
	write := func(name, content string) string {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		return filepath.Join(dir, name)
	}
	check := func(event, resourceType string, flags ...string) (string, error) {
		t.Setenv("GITHUB_EVENT_PATH", write("event", event))
		template := write("app.yaml", "heat_template_version: wallaby\nresources: {one: {type: "+resourceType+"}}\n")
		return runHere(t, append([]string{"check", template, "--comment"}, flags...)...)
	}
	from := func(repository int) string {
		return fmt.Sprintf(`{"pull_request": {"number": 7, "head": {"sha": "h", "ref": "topic", "repo": {"id": %d}}, "base": {"repo": {"id": 1}}}}`, repository)
	}
	for name, text := range map[string]string{
		"GITHUB_ACTIONS": "true", "GITHUB_API_URL": f.Place.API, "GITHUB_REPOSITORY": f.Place.Repository, "GITHUB_TOKEN": forgetest.Token,
		"GITLAB_CI": "", "GITEA_ACTIONS": "", "FORGEJO_ACTIONS": "", forgeTokenVariable: "",
	} {
		t.Setenv(name, text)
	}

	if _, err := check(from(1), "No::Such::Type"); !errors.Is(err, exitFailure) || !strings.Contains(f.Comments[0].Body, "No::Such::Type") {
		t.Fatalf("got %v and %v", err, f.Comments)
	}
	_, err := check(from(1), "OS::Heat::None", "--forge-token-file", write("token", "\ufeff"+forgetest.Token+"\r\n"))
	if err != nil || len(f.Comments) != 1 || len(f.Statuses) != 2 || f.Statuses[0].State != "failure" || f.Statuses[1].State != "success" {
		t.Fatalf("got %v, %v and %v", err, f.Comments, f.Statuses)
	}

	t.Setenv(forgeTokenVariable, "CANARY-wrong")
	if _, err := check(from(1), "OS::Heat::None"); err == nil || !strings.Contains(err.Error(), "check the token") || strings.Contains(err.Error(), "CANARY") {
		t.Errorf("a wrong token gave %v", err)
	}
	for _, event := range []string{from(2), `{"ref": "refs/heads/main"}`} {
		if output, err := check(event, "OS::Heat::None"); err != nil || !strings.Contains(output, "No comment is posted") {
			t.Errorf("%s gave %v and %s", event, err, output)
		}
	}
}

func TestTheDaemonRefusesHalfAForge(t *testing.T) {
	t.Setenv(forgeTokenVariable, "")
	repository := forgetest.Start(t, forge.GitHub).URL + "/ops/cloud.git"
	for want, args := range map[string][]string{
		"needs a token":       {"--repo", repository, "--forge", "gitea"},
		"which kind of forge": {"--repo", repository, "--forge-token-file", "token"},
		"https or ssh URL":    {"--repo", t.TempDir(), "--forge", "github"},
	} {
		if _, err := runHere(t, append([]string{"run", "--state", t.TempDir()}, args...)...); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gave %v, want %q", args, err, want)
		}
	}
}
