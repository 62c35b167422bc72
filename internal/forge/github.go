package forge

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
)

// actionsUser writes the comments of a workflow's own token.
const actionsUser = "github-actions[bot]"

type github struct {
	api  *api
	repo string // its path in the API
}

func newGitHub(api *api, repository string) github {
	api.header.Set("Accept", "application/vnd.github+json")
	api.header.Set("X-GitHub-Api-Version", "2022-11-28")
	api.pageSize = url.Values{"per_page": {strconv.Itoa(perPage)}}
	return github{api, reposPath(repository)}
}

func reposPath(repository string) string {
	return (&url.URL{Path: "/repos/" + repository}).EscapedPath()
}

func (github) limits() limits { return limits{comment: 65536, description: 140} }

type githubPull struct {
	Number     int
	MergedAt   string `json:"merged_at"`
	Head, Base struct {
		SHA, Ref string
		Repo     struct{ ID int64 } // null once a fork is deleted
	}
}

func (p githubPull) common() PullRequest {
	return PullRequest{
		Number: p.Number, Head: p.Head.SHA, Ref: githubRef(p.Number), Target: p.Base.Ref,
		// In Gitea's AGit flow anyone who can read opens a pull request with no fork, and no branch.
		Fork: p.Head.Repo.ID == 0 || p.Head.Repo.ID != p.Base.Repo.ID || p.Head.Ref == "" || p.Head.Ref == githubRef(p.Number),
	}
}

func githubRef(number int) string { return fmt.Sprintf("refs/pull/%d/head", number) }

func common[T interface{ common() PullRequest }](pulls []T, err error) ([]PullRequest, error) {
	converted := make([]PullRequest, len(pulls))
	for i, pull := range pulls {
		converted[i] = pull.common()
	}
	return converted, err
}

func (g github) open(ctx context.Context, branch string) ([]PullRequest, error) {
	return common(list[githubPull](ctx, g.api, g.repo+"/pulls", url.Values{"state": {"open"}, "base": {branch}}))
}

func (g github) mergedBy(ctx context.Context, commit string) ([]PullRequest, error) {
	pulls, err := list[githubPull](ctx, g.api, g.commitPath(commit)+"/pulls", nil)
	return common(slices.DeleteFunc(pulls, func(p githubPull) bool { return p.MergedAt == "" }), err)
}

func (g github) whoAmI(ctx context.Context) (string, error) {
	name, err := g.api.whoAmI(ctx)
	if hasStatus(err, http.StatusForbidden) { // the token of an installation has no user to show
		return actionsUser, nil
	}
	return name, err
}

func (g github) commitPath(commit string) string {
	return g.repo + "/commits/" + url.PathEscape(commit)
}

func (g github) commentsPath(number int) string {
	return fmt.Sprintf("%s/issues/%d/comments", g.repo, number)
}

func (g github) commentPath(_ int, id int64) (path, edit string) {
	return fmt.Sprintf("%s/issues/comments/%d", g.repo, id), http.MethodPatch
}

func (github) inert(body string) string { return body }

var githubStates = map[State]string{Running: "pending", Waiting: "pending", Success: "success", Failure: "failure"}

func (g github) setStatus(ctx context.Context, commit Commit, name string, status Status) error {
	state := githubStates[status.State]
	latest, err := g.api.latestStatus(ctx, g.commitPath(commit.ID)+"/statuses", nil, name)
	if err != nil || latest.says(state, status) {
		return err
	}
	body := map[string]string{"context": name, "state": state, "description": status.Description}
	if status.URL != "" {
		body["target_url"] = status.URL
	}
	return g.api.write(ctx, http.MethodPost, g.repo+"/statuses/"+url.PathEscape(commit.ID), body, nil)
}
