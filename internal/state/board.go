package state

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"time"

	"github.com/damperhq/damper/internal/api"
)

// Board is a stack's status together with what people have asked of it, all as of one moment.
type Board struct {
	Status
	Suspension *api.Suspension `json:"suspension,omitempty"` // nil once it has run out
	Approval   Approval        `json:"-"`
	Detail     Detail          `json:"-"`
}

// Detail is the part of a stack's status that is too large for a list. Secrets in it are masked.
type Detail struct {
	Commit   api.Commit    `json:"commit"`
	Plan     []api.Change  `json:"plan,omitempty"`
	Refused  []api.Change  `json:"refused,omitempty"`
	Findings []api.Finding `json:"findings,omitempty"`
	Broken   []string      `json:"broken,omitempty"` // the addresses whose changes failed
	Told     Told          `json:"told"`
}

// Told is what the history says of a stack already, so that no pass, of any daemon, says it again.
type Told struct {
	// Cause is the first commit at which the stack's source was the one with this Digest.
	Digest string     `json:"digest,omitempty"`
	Cause  api.Commit `json:"cause"`
	// Events holds a digest of each event that still stands, and Drift one for each drifted address.
	Events   map[api.EventKind]string `json:"events,omitempty"`
	Drift    map[string]string        `json:"drift,omitempty"`
	Troubled bool                     `json:"troubled,omitempty"`
}

// Serials only grow, so one small read tells whether there is news.
type Serials struct {
	Change int64 // of the latest write to a board or the history
	Event  int64 // the ID of the latest event
}

// Serials returns the present ones.
func (s *Store) Serials(ctx context.Context) (serials Serials, err error) {
	err = s.scan(ctx, []any{&serials.Change, &serials.Event}, `SELECT last_change, last_event FROM serials`)
	if errors.Is(err, sql.ErrNoRows) {
		err = nil
	}
	return serials, err
}

func advance(ctx context.Context, tx *sql.Tx, events int) (serials Serials, err error) {
	err = tx.QueryRowContext(ctx, `INSERT INTO serials (id, last_change, last_event, last_sync) VALUES (1, 1, $1, 0)
		ON CONFLICT (id) DO UPDATE SET last_change = serials.last_change + 1, last_event = serials.last_event + excluded.last_event
		RETURNING last_change, last_event`, events).Scan(&serials.Change, &serials.Event)
	return serials, err
}

// touch marks a stack's board as changed, and records events. It returns the serial of the change.
func (s *Store) touch(ctx context.Context, tx *sql.Tx, stack string, events ...api.Event) (int64, error) {
	serials, err := advance(ctx, tx, 0)
	if err != nil {
		return 0, err
	}
	_, err = tx.ExecContext(ctx, `INSERT INTO boards (stack, last_change, last_sync) VALUES ($1, $2, 0)
		ON CONFLICT (stack) DO UPDATE SET last_change = excluded.last_change`, stack, serials.Change)
	if err != nil {
		return 0, err
	}
	return serials.Change, s.record(ctx, tx, stack, events...)
}

const fromBoards = ` FROM stacks LEFT JOIN boards ON boards.stack = stacks.name WHERE stacks.status IS NOT NULL`

func (s *Store) boards(ctx context.Context, db querier, detail, condition string, args ...any) ([]*Board, error) {
	rows, err := db.QueryContext(ctx, `SELECT status, suspension, approval, `+detail+fromBoards+condition+` ORDER BY name`, args...)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	var boards []*Board
	for rows.Next() {
		var status, suspension, approval, detail []byte
		if err := rows.Scan(&status, &suspension, &approval, &detail); err != nil {
			return nil, err
		}
		b := &Board{}
		err := errors.Join(s.unseal(status, &b.Status), s.unseal(suspension, &b.Suspension), s.unseal(approval, &b.Approval), s.unseal(detail, &b.Detail))
		if err != nil {
			return nil, err
		}
		if expired(b.Suspension) {
			b.Suspension = nil
		}
		boards = append(boards, b)
	}
	return boards, rows.Err()
}

// readBoards is boards outside a transaction.
func (s *Store) readBoards(ctx context.Context, detail, condition string, args ...any) (boards []*Board, err error) {
	err = s.look(ctx, func(ctx context.Context) (err error) {
		boards, err = s.boards(ctx, s.db, detail, condition, args...)
		return err
	})
	return boards, err
}

func expired(suspension *api.Suspension) bool {
	return suspension != nil && !suspension.Until.IsZero() && !time.Now().Before(suspension.Until)
}

// Boards returns the board of each stack that has had a pass, by name and without its Detail.
func (s *Store) Boards(ctx context.Context) ([]*Board, error) { return s.readBoards(ctx, "NULL", "") }

// BoardsSince is Boards for those that have changed after a serial.
func (s *Store) BoardsSince(ctx context.Context, change int64) ([]*Board, error) {
	return s.readBoards(ctx, "NULL", ` AND last_change > $1`, change)
}

// Board returns a stack's whole board, or ErrNoStack if it has had no pass.
func (s *Store) Board(ctx context.Context, name string) (*Board, error) {
	boards, err := s.readBoards(ctx, "detail", ` AND name = $1`, name)
	return onlyBoard(name, boards, err)
}

func (s *Store) board(ctx context.Context, tx *sql.Tx, name string) (*Board, error) {
	boards, err := s.boards(ctx, tx, "detail", ` AND name = $1`, name)
	return onlyBoard(name, boards, err)
}

func onlyBoard(name string, boards []*Board, err error) (*Board, error) {
	if err != nil {
		return nil, err
	}
	if len(boards) == 0 {
		return nil, fmt.Errorf("%w: %s", ErrNoStack, name)
	}
	return boards[0], nil
}

// Progress returns a text that changes whenever a stack's records, or what guests and scripts have
// reported of it, do. Each sealing starts with a nonce of its own, so nothing has to be opened for that.
func (s *Store) Progress(ctx context.Context, stack string) (string, error) {
	rows, err := readPairs[[]byte, int](ctx, s, `SELECT substr(body, 1, 12), 0 FROM records WHERE stack = $1
		UNION ALL SELECT substr(inboxes.body, 1, 12), 1 FROM records JOIN inboxes USING (mark) WHERE stack = $1
		UNION ALL SELECT substr(body, 1, 12), 2 FROM operations WHERE stack = $1
		UNION ALL SELECT substr(log, 1, 12), 3 FROM operations WHERE stack = $1 ORDER BY 2, 1`, stack)
	var nonces []byte
	for _, row := range rows {
		nonces = append(nonces, row.first...)
	}
	return digest(string(nonces)), err
}

// Publish stores how a pass stands, along with the events that led there: all or none.
func (l *Lease) Publish(ctx context.Context, status Status, detail Detail, events ...api.Event) error {
	defer l.store.Notify(ctx, StatusChanged, l.stack)
	return l.write(ctx, func(ctx context.Context, tx *sql.Tx) error {
		if err := l.store.update(ctx, tx, `UPDATE stacks SET status = $1 WHERE name = $2`, status, l.stack); err != nil {
			return err
		}
		if _, err := l.store.touch(ctx, tx, l.stack, events...); err != nil {
			return err
		}
		return l.store.update(ctx, tx, `UPDATE boards SET detail = $1 WHERE stack = $2`, detail, l.stack)
	})
}

// RemoveStack forgets the stack, which must have no records left. Its history stays, and ends with events.
func (l *Lease) RemoveStack(ctx context.Context, events ...api.Event) error {
	defer l.store.Notify(ctx, StatusChanged, l.stack)
	return l.write(ctx, func(ctx context.Context, tx *sql.Tx) error {
		if _, err := tx.ExecContext(ctx, `DELETE FROM stacks WHERE name = $1`, l.stack); err != nil {
			return err
		}
		return l.store.record(ctx, tx, l.stack, events...)
	})
}
