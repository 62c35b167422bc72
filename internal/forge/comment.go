package forge

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
)

// maxNote is the room that a comment keeps for its note.
const maxNote = 500

// account is a user, as any forge spells one.
type account struct{ Login, Username string }

func (a account) name() string { return cmp.Or(a.Login, a.Username) }

type comment struct {
	ID           int64
	Body         string
	User, Author account
}

func (c comment) author() string { return cmp.Or(c.User.name(), c.Author.name()) }

// A comment is the marker, a line for the note, an empty line and the text.
func (c *Client) marker() string { return "<!-- damper:" + c.context + " -->\n" }

// CommentLimit is the most bytes of text that Comment takes.
func (c *Client) CommentLimit() int { return c.limits().comment - len(c.marker()) - maxNote }

// Comment makes text, which is Markdown, the content of our one comment on a pull request.
func (c *Client) Comment(ctx context.Context, number int, text string) error {
	if len(text) > c.CommentLimit() {
		return fmt.Errorf("the comment is over the limit of %d bytes", c.CommentLimit())
	}
	return c.rewrite(ctx, number, func(string) string { return c.marker() + "\n\n" + text })
}

// Note puts one line of Markdown at the top of our comment, in place of the last one. It starts no comment.
func (c *Client) Note(ctx context.Context, number int, note string) error {
	return c.rewrite(ctx, number, func(old string) string {
		if old == "" {
			return ""
		}
		_, text, _ := strings.Cut(strings.TrimPrefix(old, c.marker()), "\n")
		return c.marker() + oneLine(note, maxNote-len("\n\n")) + "\n" + text
	})
}

// rewrite gives our comment the body that change makes of its present one, which is empty if there is none.
func (c *Client) rewrite(ctx context.Context, number int, change func(old string) string) error {
	return c.api.retry(ctx, func() error {
		ours, err := c.ourComments(ctx, number)
		if err != nil {
			return err
		}
		if len(ours) == 0 {
			return c.create(ctx, number, c.tidy(change("")))
		}
		if body := c.tidy(change(ours[0].Body)); body != ours[0].Body {
			path, edit := c.commentPath(number, ours[0].ID)
			if err := c.api.write(ctx, edit, path, map[string]string{"body": body}, nil); err != nil {
				return err
			}
		}
		// Two jobs may have raced, or a request that got no answer may have arrived late.
		for _, twin := range ours[1:] {
			path, _ := c.commentPath(number, twin.ID)
			if err := c.api.write(ctx, http.MethodDelete, path, nil, nil); err != nil && !hasStatus(err, http.StatusNotFound) {
				return err
			}
		}
		return nil
	})
}

// tidy gives a body the form in which forges store it.
func (c *Client) tidy(body string) string {
	return c.inert(strings.TrimSpace(strings.ReplaceAll(strings.ToValidUTF8(body, "\uFFFD"), "\r", "")))
}

func (c *Client) create(ctx context.Context, number int, body string) error {
	if body == "" {
		return nil
	}
	var made comment
	if err := c.api.write(ctx, http.MethodPost, c.commentsPath(number), map[string]string{"body": body}, &made); err != nil {
		return err
	}
	if expected := c.user; !strings.EqualFold(made.author(), expected) {
		c.user = made.author()
		return fmt.Errorf("the token comments as %s and not as %s, so the next run would not find its comment; pass --forge-user '%[1]s'", c.user, expected)
	}
	return nil
}

// ourComments returns the oldest first. Anyone can write the marker, so the author counts too.
func (c *Client) ourComments(ctx context.Context, number int) (ours []comment, err error) {
	if c.user == "" {
		if c.user, err = c.whoAmI(ctx); err != nil {
			return nil, err
		}
	}
	all, err := list[comment](ctx, c.api, c.commentsPath(number), nil)
	for _, each := range all {
		if each.Body = strings.ReplaceAll(each.Body, "\r", ""); strings.HasPrefix(each.Body, c.marker()) && strings.EqualFold(each.author(), c.user) {
			ours = append(ours, each)
		}
	}
	slices.SortFunc(ours, func(a, b comment) int { return cmp.Compare(a.ID, b.ID) })
	// A comment that arrives between two pages can push ours onto both.
	return slices.CompactFunc(ours, func(a, b comment) bool { return a.ID == b.ID }), err
}

func (a *api) whoAmI(ctx context.Context) (string, error) {
	var me account
	err := a.get(ctx, "/user", &me)
	if err == nil && me.name() == "" {
		err = fmt.Errorf("%s does not say whose the token is; pass --forge-user", a.root)
	}
	return me.name(), err
}
