package forge

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
)

type gitlab struct {
	api     *api
	project string // its path in the API
}

func newGitLab(api *api, repository string) gitlab {
	api.pageSize = url.Values{"per_page": {strconv.Itoa(perPage)}}
	return gitlab{api, "/projects/" + url.PathEscape(repository)}
}

// limits keep a comment to half of the million characters allowed, which leaves room for inert.
func (gitlab) limits() limits { return limits{comment: 500_000, description: 255} }

type mergeRequest struct {
	IID           int
	SHA, State    string
	TargetBranch  string `json:"target_branch"`
	SourceProject int64  `json:"source_project_id"`
	TargetProject int64  `json:"target_project_id"`
}

func (m mergeRequest) common() PullRequest {
	return PullRequest{
		Number: m.IID, Head: m.SHA, Ref: gitlabRef(m.IID), Target: m.TargetBranch,
		Fork: m.SourceProject == 0 || m.SourceProject != m.TargetProject,
	}
}

func gitlabRef(number int) string { return fmt.Sprintf("refs/merge-requests/%d/head", number) }

func (g gitlab) open(ctx context.Context, branch string) ([]PullRequest, error) {
	requests, err := list[mergeRequest](ctx, g.api, g.project+"/merge_requests", url.Values{"state": {"opened"}, "target_branch": {branch}})
	return common(slices.DeleteFunc(requests, func(m mergeRequest) bool { return m.SHA == "" }), err) // its branch is gone
}

func (g gitlab) mergedBy(ctx context.Context, commit string) ([]PullRequest, error) {
	requests, err := list[mergeRequest](ctx, g.api, g.commitPath(commit)+"/merge_requests", nil)
	return common(slices.DeleteFunc(requests, func(m mergeRequest) bool { return m.State != "merged" }), err)
}

func (g gitlab) whoAmI(ctx context.Context) (string, error) { return g.api.whoAmI(ctx) }

func (g gitlab) commitPath(commit string) string {
	return g.project + "/repository/commits/" + url.PathEscape(commit)
}

func (g gitlab) commentsPath(number int) string {
	return fmt.Sprintf("%s/merge_requests/%d/notes", g.project, number)
}

func (g gitlab) commentPath(number int, id int64) (path, edit string) {
	return fmt.Sprintf("%s/%d", g.commentsPath(number), id), http.MethodPut
}

// inert indents each line that GitLab could run as a quick action, such as /approve.
func (gitlab) inert(body string) string { return strings.ReplaceAll(body, "\n/", "\n /") }

var gitlabStates = map[State]string{Running: "running", Waiting: "pending", Success: "success", Failure: "failed"}

func (g gitlab) setStatus(ctx context.Context, commit Commit, name string, status Status) error {
	state, query := gitlabStates[status.State], url.Values{"name": {name}}
	body := map[string]string{"name": name, "description": status.Description}
	if commit.Ref != "" {
		query["ref"], body["ref"] = []string{commit.Ref}, commit.Ref
	}
	if status.URL != "" {
		body["target_url"] = status.URL
	}
	post := func(state string) error {
		body["state"] = state
		return g.api.write(ctx, http.MethodPost, g.project+"/statuses/"+url.PathEscape(commit.ID), body, nil)
	}

	latest, err := g.api.latestStatus(ctx, g.commitPath(commit.ID)+"/statuses", query, name)
	if err != nil || latest.says(state, status) {
		return err
	}
	// A status is a job, which only moves forward. To go back or stand still, it has to end and make way for another.
	if was := latest.state(); was == "running" && (state == "running" || state == "pending") || was == "pending" && state == "pending" {
		if err := post("canceled"); err != nil {
			return err
		}
	}
	return post(state)
}
