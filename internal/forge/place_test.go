package forge_test

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/damperhq/damper/internal/forge"
)

func TestLocate(t *testing.T) {
	for _, c := range [][5]string{
		{"github", "", "git@github.com:ops/cloud.git", "https://api.github.com", "ops/cloud"},
		{"github", "", "ssh://git@ssh.github.com:443/ops/cloud.git", "https://api.github.com", "ops/cloud"},
		{"github", "", "https://x:CANARY@corp.ghe.com/ops/cloud/", "https://api.corp.ghe.com", "ops/cloud"},
		{"github", "", "https://git.example.org:8443/ops/cloud", "https://git.example.org:8443/api/v3", "ops/cloud"},
		{"gitlab", "", "ssh://git@example.org:2222/ops/hpc/cloud.git", "https://example.org/api/v4", "ops/hpc/cloud"},
		{"gitlab", "https://example.org/gitlab/", "https://example.org/gitlab/ops/hpc/cloud.git", "https://example.org/gitlab/api/v4", "ops/hpc/cloud"},
		{"gitlab", "https://example.org/gitlab", "git@ssh.example.org:gitlab/cloud.git", "https://example.org/gitlab/api/v4", "gitlab/cloud"},
		{"gitea", "", "https://example.org/git/ops/cloud.git", "https://example.org/git/api/v1", "ops/cloud"},
	} {
		place, err := forge.Locate(forge.Kind(c[0]), c[1], c[2])
		must(t, err)
		same(t, forge.Place{Kind: forge.Kind(c[0]), API: c[3], Repository: c[4]}, place)
	}
	_, err := forge.Locate(forge.GitHub, "", "/srv/cloud.git")
	wantError(t, err, "https or ssh URL")
	_, err = forge.Locate(forge.GitHub, "", "https://CANARY@example.org/a/b/c")
	wantError(t, err, "not the owner and the name")
}

func TestFindJob(t *testing.T) {
	event := filepath.Join(t.TempDir(), "event.json")
	must(t, os.WriteFile(event, []byte(`{"pull_request": {"number": 7, "head": {"sha": "h", "ref": "topic", "repo": null}, "base": {"ref": "main", "repo": {"id": 1}}}}`), 0o600))
	env := map[string]string{
		"GITHUB_EVENT_PATH": event, "GITHUB_SHA": "trial", "GITHUB_REPOSITORY": "ops/cloud", "GITHUB_RUN_ID": "55", "GITHUB_RUN_NUMBER": "5",
		"GITHUB_SERVER_URL": "https://example.org", "GITHUB_API_URL": "https://example.org/api/v3",
		"CI_API_V4_URL": "https://example.org/api/v4", "CI_MERGE_REQUEST_IID": "7", "CI_COMMIT_SHA": "trial", "CI_JOB_URL": "https://example.org/job",
		"CI_MERGE_REQUEST_SOURCE_BRANCH_SHA": "h", "CI_MERGE_REQUEST_PROJECT_ID": "3", "CI_MERGE_REQUEST_SOURCE_PROJECT_ID": "3", "CI_MERGE_REQUEST_TARGET_BRANCH_NAME": "main",
	}
	find := func() (forge.Job, error) { return forge.FindJob(func(name string) string { return env[name] }) }
	_, err := find()
	wantError(t, err, "not a job of")

	pull := forge.PullRequest{Number: 7, Head: "h", Ref: "refs/pull/7/head", Target: "main", Fork: true}
	for _, c := range []struct {
		variable, api, repository, url string
		kind                           forge.Kind
		pull                           forge.PullRequest
	}{
		{"GITHUB_ACTIONS", "/api/v3", "ops/cloud", "/ops/cloud/actions/runs/55", forge.GitHub, pull},
		{"FORGEJO_ACTIONS", "/api/v1", "ops/cloud", "/ops/cloud/actions/runs/5", forge.Gitea, pull},
		{"GITLAB_CI", "/api/v4", "3", "/job", forge.GitLab, forge.PullRequest{Number: 7, Head: "h", Ref: "refs/merge-requests/7/head", Target: "main"}},
	} {
		env[c.variable] = "true"
		job, err := find()
		must(t, err)
		place := forge.Place{Kind: c.kind, API: "https://example.org" + c.api, Repository: c.repository}
		same(t, forge.Job{Place: place, Pull: c.pull, URL: "https://example.org" + c.url}, job)
	}

	delete(env, "CI_MERGE_REQUEST_IID")
	if _, err := find(); !errors.Is(err, forge.ErrNoPullRequest) {
		t.Errorf("a branch's pipeline gave %v", err)
	}
}
