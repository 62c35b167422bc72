package forge

import (
	"context"
	"errors"
)

const reviewTopic = "review"

// StatusOf returns the status of a review that has ended.
func StatusOf(failed bool, summary string) Status {
	if failed {
		return Status{State: Failure, Description: summary}
	}
	return Status{State: Success, Description: summary}
}

// Verdict posts a review: its text as our comment, and its status on the head.
func (c *Client) Verdict(ctx context.Context, pull PullRequest, text string, status Status) error {
	err := c.Comment(ctx, pull.Number, text)
	if err != nil && !IsRefusal(err) {
		return err
	}
	// A conversation that is locked must not leave the head without its verdict.
	return errors.Join(err, c.SetStatus(ctx, pull.Commit(), reviewTopic, status))
}
