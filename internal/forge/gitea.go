package forge

import (
	"context"
	"net/http"
	"net/url"
)

// gitea has most of GitHub's API.
type gitea struct{ github }

func newGitea(api *api, repository string) gitea {
	api.pageSize = url.Values{"limit": {"50"}}
	return gitea{github{api, reposPath(repository)}}
}

// limits are what the columns of older versions hold on MySQL.
func (gitea) limits() limits { return limits{comment: 65535, description: 255} }

func (g gitea) open(ctx context.Context, _ string) ([]PullRequest, error) {
	return common(list[githubPull](ctx, g.api, g.repo+"/pulls", url.Values{"state": {"open"}}))
}

func (g gitea) mergedBy(ctx context.Context, commit string) ([]PullRequest, error) {
	var pull githubPull
	switch err := g.api.get(ctx, g.commitPath(commit)+"/pull", &pull); {
	case hasStatus(err, http.StatusNotFound):
		return nil, nil
	case err != nil:
		return nil, err
	}
	return []PullRequest{pull.common()}, nil
}

func (g gitea) whoAmI(ctx context.Context) (string, error) { return g.api.whoAmI(ctx) }
