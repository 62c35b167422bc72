// Package forge speaks to GitHub, GitLab and Gitea or Forgejo about one repository: it lists
// pull requests, keeps one comment on each, and sets the statuses of commits.
package forge

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"strings"
)

// Kind is a family of forges with one API.
type Kind string

// The kinds of forge. Forgejo has Gitea's API.
const (
	GitHub Kind = "github"
	GitLab Kind = "gitlab"
	Gitea  Kind = "gitea"
)

// DefaultContext names the comment and the statuses of a Damper that is alone on its repository.
const DefaultContext = "damper"

// Options says where a repository is, and who speaks.
type Options struct {
	Place
	// Token is called for each request, so that a rotated one needs no restart.
	Token func() (string, error)
	// User is the token's account. It is needed only where the forge will not say, as for a GitHub App.
	User string
	// Context keeps several Dampers on one repository apart.
	Context string
	CAFile  string // certificates to trust besides the system's
}

// PullRequest is a pull or merge request.
type PullRequest struct {
	Number int
	Head   string // its newest commit
	Ref    string // where the repository itself keeps that commit
	Target string // the branch to merge into
	// Fork means that it may come from someone who cannot push to the repository.
	Fork bool
}

// Client is not safe for concurrent use.
type Client struct {
	dialect
	api     *api
	context string
	user    string
}

// dialect is what differs between forges. Paths are relative to the API's root.
type dialect interface {
	open(ctx context.Context, branch string) ([]PullRequest, error)
	mergedBy(ctx context.Context, commit string) ([]PullRequest, error)
	whoAmI(ctx context.Context) (string, error)

	commentsPath(number int) string
	// commentPath also returns the method that edits a comment.
	commentPath(number int, id int64) (path, edit string)
	// inert keeps a comment from being taken as a command.
	inert(body string) string

	setStatus(ctx context.Context, commit Commit, name string, status Status) error
	limits() limits
}

// limits are in bytes, which errs on the safe side where a forge counts characters.
type limits struct{ comment, description int }

var validContext = regexp.MustCompile(`^[A-Za-z0-9]+([._/-][A-Za-z0-9]+)*$`)

// New checks the options, and makes no connection.
func New(options Options) (*Client, error) {
	name := cmp.Or(options.Context, DefaultContext)
	if !validContext.MatchString(name) || len(name) > 64 {
		return nil, fmt.Errorf("the context %q is not up to 64 letters and digits, joined by . _ / or -", name)
	}
	api, err := newAPI(options)
	if err != nil {
		return nil, err
	}
	c := &Client{api: api, context: strings.ToLower(name), user: options.User} // GitHub ignores the case of a status's name
	switch options.Kind {
	case GitHub:
		c.dialect = newGitHub(api, options.Repository)
	case GitLab:
		c.dialect = newGitLab(api, options.Repository)
	case Gitea:
		c.dialect = newGitea(api, options.Repository)
	default:
		return nil, fmt.Errorf("unknown forge %q", options.Kind)
	}
	return c, nil
}

// Open lists the open pull requests that target a branch.
func (c *Client) Open(ctx context.Context, branch string) ([]PullRequest, error) {
	pulls, err := c.open(ctx, branch)
	return targeting(pulls, branch), err
}

// MergedBy lists the pull requests that brought a commit to a branch.
func (c *Client) MergedBy(ctx context.Context, commit, branch string) ([]PullRequest, error) {
	pulls, err := c.mergedBy(ctx, commit)
	return targeting(pulls, branch), err
}

func targeting(pulls []PullRequest, branch string) (kept []PullRequest) {
	for _, pull := range pulls {
		if pull.Target == branch {
			kept = append(kept, pull)
		}
	}
	return kept
}
