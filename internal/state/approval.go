package state

import (
	"context"
	"errors"
	"fmt"
	"time"
)

// Approval allows one plan of a stack.
type Approval struct {
	// Plan is the ID of the plan. It changes with the stack's source, and with the steps that need approval.
	Plan string    `json:"plan"`
	At   time.Time `json:"at,omitzero"`
	// Digest and Steps are set once the plan is under way: its source, and what is left of it.
	Digest string   `json:"digest,omitempty"`
	Steps  []string `json:"steps,omitempty"`
}

// The reasons for which ApprovePlan refuses.
var (
	ErrNothingToApprove = errors.New("waits for no approval")
	ErrPlanChanged      = errors.New("the plan has changed")
)

// Approval returns what has been approved for a stack and not yet carried out.
func (s *Store) Approval(ctx context.Context, name string) (approval Approval, err error) {
	err = s.read(ctx, &approval, `SELECT approval FROM stacks WHERE name = $1`, name)
	return approval, err
}

// ApprovePlan approves the plan that a stack waits with, which must have the given ID unless that is empty.
// It returns the status that shows the plan.
func (s *Store) ApprovePlan(ctx context.Context, name, plan string) (Status, error) {
	status, err := s.Status(ctx, name)
	switch {
	case err != nil:
		return status, err
	case status.Stack == "":
		return status, fmt.Errorf("stack %s has had no pass, and %w", name, ErrNothingToApprove)
	case status.Request == nil:
		return status, fmt.Errorf("stack %s is %s, and %w", name, status.Condition, ErrNothingToApprove)
	case plan != "" && plan != status.Request.Plan:
		return status, fmt.Errorf("%w: stack %s waits with plan %s, and not %q; read it, and approve that one", ErrPlanChanged, name, status.Request.Plan, plan)
	}
	return status, s.Approve(ctx, name, Approval{Plan: status.Request.Plan, At: time.Now()})
}

// Approve replaces a stack's approval. It needs no lease, since it is given while a daemon holds one.
func (s *Store) Approve(ctx context.Context, name string, approval Approval) error {
	body, err := s.seal(approval)
	if err == nil {
		err = s.exec(ctx, `UPDATE stacks SET approval = $1 WHERE name = $2`, body, name)
	}
	return err
}

// AmendApproval puts next in the place of old, unless another approval has been given since old was read.
func (s *Store) AmendApproval(ctx context.Context, name string, old, next Approval) error {
	var stored []byte
	if err := s.db.QueryRowContext(ctx, `SELECT approval FROM stacks WHERE name = $1`, name).Scan(&stored); err != nil {
		return fmt.Errorf("read the state: %w", err)
	}
	var current Approval
	if err := s.unseal(stored, &current); err != nil || current.Plan != old.Plan || !current.At.Equal(old.At) {
		return err
	}
	body, err := s.seal(next)
	if err == nil {
		err = s.exec(ctx, `UPDATE stacks SET approval = $1 WHERE name = $2 AND approval = $3`, body, name, stored)
	}
	return err
}
