package forge

import (
	"cmp"
	"context"
	"net/url"
	"strings"
	"unicode"
)

// State is the verdict of a status.
type State string

// The states.
const (
	Running State = "running"
	Waiting State = "waiting" // for a person
	Success State = "success"
	Failure State = "failure"
)

// Status is a verdict on a commit.
type Status struct {
	State       State
	Description string // plain text, cut to fit
	URL         string
}

// Commit is what a status is set on.
type Commit struct {
	ID string
	// Ref tells GitLab whose pipeline the status joins. Without one it picks the commit's newest.
	Ref string
}

// Commit returns the head of the pull request.
func (p PullRequest) Commit() Commit {
	if p.Fork { // no branch of the repository has it
		return Commit{ID: p.Head, Ref: p.Ref}
	}
	return Commit{ID: p.Head}
}

// SetStatus sets the status that is named CONTEXT/topic, unless it says the same already.
func (c *Client) SetStatus(ctx context.Context, commit Commit, topic string, status Status) error {
	status.Description = oneLine(status.Description, c.limits().description)
	return c.api.retry(ctx, func() error { return c.setStatus(ctx, commit, c.context+"/"+topic, status) })
}

// postedStatus is a status as any forge spells it.
type postedStatus struct {
	ID            int64
	Context, Name string
	State, Status string
	Description   string
	URL           string `json:"target_url"`
}

func (p postedStatus) state() string { return cmp.Or(p.State, p.Status) }

func (p postedStatus) says(state string, status Status) bool {
	return p.state() == state && p.Description == status.Description && p.URL == status.URL
}

// latestStatus returns the zero status if the commit has none of that name.
func (a *api) latestStatus(ctx context.Context, path string, query url.Values, name string) (latest postedStatus, err error) {
	all, err := list[postedStatus](ctx, a, path, query)
	for _, each := range all {
		if strings.EqualFold(cmp.Or(each.Context, each.Name), name) && each.ID >= latest.ID {
			latest = each
		}
	}
	return latest, err
}

// oneLine fits text into limit bytes. GitHub refuses a description with a character of four bytes.
func oneLine(text string, limit int) string {
	text = strings.Join(strings.Fields(strings.Map(func(r rune) rune {
		if r > 0xFFFF || !unicode.IsGraphic(r) {
			return ' '
		}
		return r
	}, text)), " ")
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit-len("…")], "") + "…"
}
