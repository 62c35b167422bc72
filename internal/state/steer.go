package state

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"time"

	"github.com/damperhq/damper/internal/api"
)

// Nothing in this file needs a lease, since people steer a stack while a daemon holds one.

// ErrNotSuspended means that there is nothing to resume.
var ErrNotSuspended = errors.New("is not suspended")

const setSuspension = `UPDATE boards SET suspension = $1 WHERE stack = $2`

// Suspension returns the one that is in force for a stack, or nil.
func (s *Store) Suspension(ctx context.Context, stack string) (*api.Suspension, error) {
	suspension, err := s.storedSuspension(ctx, stack)
	if expired(suspension) {
		return nil, err
	}
	return suspension, err
}

func (s *Store) storedSuspension(ctx context.Context, stack string) (suspension *api.Suspension, err error) {
	err = s.read(ctx, &suspension, `SELECT suspension FROM boards WHERE stack = $1`, stack)
	return suspension, err
}

// Suspend keeps daemons from changing a stack's objects. It replaces an earlier suspension.
func (s *Store) Suspend(ctx context.Context, stack string, suspension api.Suspension) error {
	defer s.Notify(ctx, FetchWanted, "")
	return s.transact(ctx, func(tx *sql.Tx) error {
		if _, err := s.board(ctx, tx, stack); err != nil {
			return err
		}
		event := api.Event{Kind: api.Suspended, Actor: suspension.By, Message: suspension.String()}
		if err := s.askSync(ctx, tx, stack, event); err != nil { // so that the status names this suspension
			return err
		}
		return s.update(ctx, tx, setSuspension, suspension, stack)
	})
}

// Resume ends a stack's suspension, and asks for a pass.
func (s *Store) Resume(ctx context.Context, stack, by string) error {
	defer s.Notify(ctx, FetchWanted, "")
	return s.transact(ctx, func(tx *sql.Tx) error {
		board, err := s.board(ctx, tx, stack)
		if err != nil {
			return err
		}
		if board.Suspension == nil {
			return fmt.Errorf("stack %s %w", stack, ErrNotSuspended)
		}
		if err := s.askSync(ctx, tx, stack, api.Event{Kind: api.Resumed, Actor: by, Message: "resumed by " + by}); err != nil {
			return err
		}
		return s.update(ctx, tx, setSuspension, nil, stack)
	})
}

// SweepSuspension removes a suspension that has run out, and says so in the history. Otherwise it writes nothing.
func (s *Store) SweepSuspension(ctx context.Context, stack string) error {
	if suspension, err := s.storedSuspension(ctx, stack); !expired(suspension) {
		return err
	}
	return s.transact(ctx, func(tx *sql.Tx) error {
		var body []byte
		if err := tx.QueryRowContext(ctx, `SELECT suspension FROM boards WHERE stack = $1`, stack).Scan(&body); err != nil {
			return err
		}
		var suspension *api.Suspension
		if err := s.unseal(body, &suspension); !expired(suspension) {
			return err
		}
		event := api.Event{Kind: api.Resumed, Message: "the suspension ran out at " + suspension.Until.UTC().Format(time.RFC3339)}
		if _, err := s.touch(ctx, tx, stack, event); err != nil {
			return err
		}
		return s.update(ctx, tx, setSuspension, nil, stack)
	})
}

// AskSync asks for a fetch and then a pass over some stacks, or over all if none is named.
// A stack has had that pass once its Status.Synced is at least the ticket.
func (s *Store) AskSync(ctx context.Context, stacks []string, by string) (ticket int64, err error) {
	defer s.Notify(ctx, FetchWanted, "")
	event := api.Event{Kind: api.SyncRequested, Actor: by, Message: "sync requested by " + by}
	err = s.transact(ctx, func(tx *sql.Tx) error {
		serials, err := advance(ctx, tx, 0)
		if ticket = serials.Change; err != nil {
			return err
		}
		for _, stack := range stacks {
			if _, err := s.board(ctx, tx, stack); err != nil {
				return err
			}
			if err := s.askSync(ctx, tx, stack, event); err != nil {
				return err
			}
		}
		if len(stacks) > 0 {
			return nil
		}
		if _, err := tx.ExecContext(ctx, `UPDATE serials SET last_sync = $1`, ticket); err != nil {
			return err
		}
		return s.record(ctx, tx, "", event)
	})
	return ticket, err
}

func (s *Store) askSync(ctx context.Context, tx *sql.Tx, stack string, event api.Event) error {
	ticket, err := s.touch(ctx, tx, stack, event)
	if err == nil {
		_, err = tx.ExecContext(ctx, `UPDATE boards SET last_sync = $1 WHERE stack = $2`, ticket, stack)
	}
	return err
}

// Tickets holds the latest request to sync each stack, and under "" the latest to sync all.
type Tickets map[string]int64

// Of returns the latest ticket that covers a stack.
func (t Tickets) Of(stack string) int64 { return max(t[stack], t[""]) }

// Latest returns the latest ticket of all.
func (t Tickets) Latest() (latest int64) {
	for _, ticket := range t {
		latest = max(latest, ticket)
	}
	return latest
}

// Tickets returns the requests to sync, served or not.
func (s *Store) Tickets(ctx context.Context) (Tickets, error) {
	rows, err := readPairs[string, int64](ctx, s, `SELECT '', last_sync FROM serials UNION ALL SELECT stack, last_sync FROM boards WHERE last_sync > 0`)
	if err != nil {
		return nil, err
	}
	tickets := Tickets{}
	for _, row := range rows {
		tickets[row.first] = row.second
	}
	return tickets, nil
}
