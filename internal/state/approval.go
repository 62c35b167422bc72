package state

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"time"

	"github.com/damperhq/damper/internal/api"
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
// The history says who did. It returns the status that shows the plan.
func (s *Store) ApprovePlan(ctx context.Context, name, plan, by string) (status Status, err error) {
	err = s.transact(ctx, func(tx *sql.Tx) error {
		board, err := s.board(ctx, tx, name)
		if err != nil {
			return err
		}
		switch status = board.Status; {
		case status.Request == nil:
			return fmt.Errorf("stack %s is %s, and %w", name, status.Condition, ErrNothingToApprove)
		case plan != "" && plan != status.Request.Plan:
			return fmt.Errorf("%w: stack %s waits with plan %s, and not %q; read it, and approve that one", ErrPlanChanged, name, status.Request.Plan, plan)
		}
		approval := Approval{Plan: status.Request.Plan, At: time.Now()}
		if err := s.update(ctx, tx, `UPDATE stacks SET approval = $1 WHERE name = $2`, approval, name); err != nil {
			return err
		}
		_, err = s.touch(ctx, tx, name, api.Event{
			Kind: api.Approved, Actor: by, Commit: board.Detail.Told.Cause, PlanID: approval.Plan,
			Message: fmt.Sprintf("plan %s approved by %s", approval.Plan, by), Changes: board.Detail.Plan,
		})
		return err
	})
	return status, err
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
	if err := s.scan(ctx, []any{&stored}, `SELECT approval FROM stacks WHERE name = $1`, name); err != nil {
		return err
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
