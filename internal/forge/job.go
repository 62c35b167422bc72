package forge

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
)

// Job is a run of CI for a pull request.
type Job struct {
	Place
	Pull PullRequest
	URL  string // of its log
	// Token is the job's own, if it has been given one that can comment.
	Token string
}

// ErrNoPullRequest means that the job is for something else, such as a push.
var ErrNoPullRequest = errors.New("this job is not for a pull request")

// FindJob reads the variables of GitLab CI, and of the Actions of GitHub, Gitea and Forgejo.
func FindJob(getenv func(string) string) (Job, error) {
	switch {
	case getenv("GITLAB_CI") != "":
		return gitlabJob(getenv)
	case getenv("GITEA_ACTIONS") != "" || getenv("FORGEJO_ACTIONS") != "": // they set GitHub's variables too
		return actionsJob(getenv, Gitea, strings.TrimRight(getenv("GITHUB_SERVER_URL"), "/")+"/api/v1", getenv("GITHUB_RUN_NUMBER"))
	case getenv("GITHUB_ACTIONS") != "":
		return actionsJob(getenv, GitHub, getenv("GITHUB_API_URL"), getenv("GITHUB_RUN_ID"))
	}
	return Job{}, errors.New("this is not a job of GitLab CI, or of the Actions of GitHub, Gitea or Forgejo")
}

func actionsJob(getenv func(string) string, kind Kind, api, run string) (Job, error) {
	// GITHUB_SHA is a trial merge, on which nobody would see a status.
	var event struct {
		Pull githubPull `json:"pull_request"`
	}
	data, err := os.ReadFile(getenv("GITHUB_EVENT_PATH"))
	if err == nil {
		err = json.Unmarshal(data, &event)
	}
	switch {
	case err != nil:
		return Job{}, fmt.Errorf("read $GITHUB_EVENT_PATH: %w", err)
	case event.Pull.Number == 0:
		return Job{}, ErrNoPullRequest
	}
	job := Job{Place: Place{kind, api, getenv("GITHUB_REPOSITORY")}, Pull: event.Pull.common()}
	if kind == GitHub {
		job.Token = getenv("GITHUB_TOKEN")
	} else { // there, GITHUB_TOKEN may be a secret that is meant for GitHub
		job.Token = cmp.Or(getenv("GITEA_TOKEN"), getenv("FORGEJO_TOKEN"))
	}
	if run != "" {
		job.URL = strings.TrimRight(getenv("GITHUB_SERVER_URL"), "/") + "/" + job.Repository + "/actions/runs/" + run
	}
	return job, nil
}

func gitlabJob(getenv func(string) string) (Job, error) {
	number, err := strconv.Atoi(getenv("CI_MERGE_REQUEST_IID"))
	if err != nil {
		return Job{}, ErrNoPullRequest
	}
	project := getenv("CI_MERGE_REQUEST_PROJECT_ID") // the job itself may run in a fork
	return Job{
		Place: Place{GitLab, getenv("CI_API_V4_URL"), project}, URL: getenv("CI_JOB_URL"),
		Pull: PullRequest{
			Number: number, Ref: gitlabRef(number), Target: getenv("CI_MERGE_REQUEST_TARGET_BRANCH_NAME"),
			// The first is set only where the second is a trial merge.
			Head: cmp.Or(getenv("CI_MERGE_REQUEST_SOURCE_BRANCH_SHA"), getenv("CI_COMMIT_SHA")),
			Fork: getenv("CI_MERGE_REQUEST_SOURCE_PROJECT_ID") != project,
		},
	}, nil
}
