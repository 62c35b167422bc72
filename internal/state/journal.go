package state

import (
	"context"
	"crypto/rand"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/damperhq/damper/internal/graph"
	"github.com/damperhq/damper/internal/value"
	"github.com/damperhq/damper/providers"
)

// Operation is the journal of a blueprint's operation. It lasts as long as the stack, so that the log of
// an uninstall can be read afterwards. Writing it needs no lease, since a script outlasts the pass that starts it.
type Operation struct {
	ID      string         `json:"id"`
	Mark    providers.Mark `json:"mark"` // of the record that it now serves
	Address graph.Address  `json:"address"`
	Stage   Stage          `json:"stage"`
	Note    string         `json:"note,omitempty"` // how it is doing, or why it failed; masked

	Run      string    `json:"run,omitempty"`    // new each time that it starts afresh
	Cause    string    `json:"cause,omitempty"`  // a digest of the properties that it runs with
	Worker   string    `json:"worker,omitempty"` // the process that runs it
	Attempts int       `json:"attempts"`
	Started  time.Time `json:"started"`
	Ended    time.Time `json:"ended,omitzero"`
	// Retry lets a daemon run it again although it has failed and nothing has changed.
	Retry bool `json:"retry,omitempty"`
}

// Stage is how far an operation has got.
type Stage string

// The stages of an operation.
const (
	Armed     Stage = "armed" // it runs at uninstall
	Running   Stage = "running"
	Succeeded Stage = "succeeded"
	Skipped   Stage = "skipped" // it failed, and the operator has let that pass
	GivenUp   Stage = "failed"
)

// LogLine is one line of an operation's log. Secrets in it are masked.
type LogLine struct {
	At    time.Time `json:"at"`
	Level string    `json:"level"`
	Text  string    `json:"text"`
}

// NodeInstance is what scripts have left with one instance of a blueprint's node. It goes when the instance does.
type NodeInstance struct {
	// Patch leads from the runtime properties that the blueprint gives to the present ones.
	Patch value.Stored `json:"patch"`
	// Wrote holds each operation's part in that, by its ID.
	Wrote   map[string]value.Stored `json:"wrote"`
	HostKey string                  `json:"host_key,omitempty"`
}

// Operation returns an operation's journal, or nil.
func (s *Store) Operation(ctx context.Context, id string) (operation *Operation, err error) {
	err = s.read(ctx, &operation, `SELECT body FROM operations WHERE id = $1`, id)
	return operation, err
}

// Operations returns the journals of a stack's operations.
func (s *Store) Operations(ctx context.Context, stack string) ([]*Operation, error) {
	return readAll[Operation](ctx, s, `SELECT body FROM operations WHERE stack = $1 ORDER BY id`, stack)
}

// SaveOperation stores an operation's journal.
func (s *Store) SaveOperation(ctx context.Context, stack string, operation *Operation) error {
	body, err := s.seal(operation)
	if err == nil {
		err = s.exec(ctx, `INSERT INTO operations (id, stack, body) VALUES ($1, $2, $3)
			ON CONFLICT (id) DO UPDATE SET body = excluded.body`, operation.ID, stack, body)
	}
	return err
}

// ChangeOperation edits an operation's journal in a transaction.
func (s *Store) ChangeOperation(ctx context.Context, id string, change func(*Operation)) error {
	return s.transact(ctx, func(tx *sql.Tx) error {
		var body []byte
		var operation Operation
		if err := tx.QueryRowContext(ctx, `SELECT body FROM operations WHERE id = $1`, id).Scan(&body); err != nil {
			return err
		}
		if err := s.unseal(body, &operation); err != nil {
			return err
		}
		change(&operation)
		return s.update(ctx, tx, `UPDATE operations SET body = $1 WHERE id = $2`, &operation, id)
	})
}

// ChangeFailedOperation is ChangeOperation for one that has failed, and reports whether it had.
func (s *Store) ChangeFailedOperation(ctx context.Context, id string, change func(*Operation)) (failed bool, err error) {
	err = s.ChangeOperation(ctx, id, func(operation *Operation) {
		if failed = operation.Stage == GivenUp || s.CutOff(operation); failed {
			change(operation)
		}
	})
	return failed, err
}

// CutOff reports whether the process that was running an operation has gone.
func (s *Store) CutOff(operation *Operation) bool {
	return operation.Stage == Running && !s.Alive(operation.Worker)
}

// Log returns an operation's log.
func (s *Store) Log(ctx context.Context, id string) (lines []LogLine, err error) {
	err = s.read(ctx, &lines, `SELECT log FROM operations WHERE id = $1`, id)
	return lines, err
}

// SaveLog replaces the log of an operation that has a journal.
func (s *Store) SaveLog(ctx context.Context, id string, lines []LogLine) error {
	body, err := s.seal(lines)
	if err == nil {
		err = s.exec(ctx, `UPDATE operations SET log = $1 WHERE id = $2`, body, id)
	}
	return err
}

// NodeInstance returns what scripts have left with an instance, which is zero if none has.
func (s *Store) NodeInstance(ctx context.Context, id string) (instance NodeInstance, err error) {
	err = s.read(ctx, &instance, `SELECT body FROM instances WHERE id = $1`, id)
	return instance, err
}

// ChangeNodeInstance edits an instance in a transaction. It is kept for as long as the stack's record at anchor is.
func (s *Store) ChangeNodeInstance(ctx context.Context, stack, id string, anchor graph.Address, change func(*NodeInstance)) error {
	return s.transact(ctx, func(tx *sql.Tx) error {
		var body []byte
		if err := tx.QueryRowContext(ctx, `SELECT body FROM instances WHERE id = $1`, id).Scan(&body); err != nil && !errors.Is(err, sql.ErrNoRows) {
			return err
		}
		instance := NodeInstance{Wrote: map[string]value.Stored{}}
		if err := s.unseal(body, &instance); err != nil {
			return err
		}
		change(&instance)
		body, err := s.seal(&instance)
		if err == nil {
			_, err = tx.ExecContext(ctx, `INSERT INTO instances (id, mark, body)
				SELECT $1, mark, $2 FROM records WHERE stack = $3 AND address = $4
				ON CONFLICT (id) DO UPDATE SET body = excluded.body`, id, body, stack, string(anchor))
		}
		return err
	})
}

// Enlist gives this process a name under which others can tell, by Alive, that it has not died or left.
// In a shared state the name lasts only as long as the leases do.
func (s *Store) Enlist(ctx context.Context) (worker string, leave func(), err error) {
	if s.pg != nil {
		current, err := s.pg.office(ctx)
		if err != nil {
			return "", nil, err
		}
		return current.id, func() {}, nil
	}
	worker = ".worker-" + rand.Text()
	lock, err := s.lock(ctx, worker, nil)
	if err != nil {
		return "", nil, fmt.Errorf("lock the state: %w", err)
	}
	return worker, func() { _, _ = os.Remove(lock.Path()), lock.Close() }, nil // closing frees the lock whatever it returns
}

// Alive reports whether a worker is still enlisted. One that cannot be asked about may be.
func (s *Store) Alive(worker string) bool {
	if s.pg != nil {
		return s.pg.alive(worker)
	}
	lock := s.lockFile(worker)
	defer lock.Close()
	free, err := lock.TryRLock()
	if free {
		_ = os.Remove(lock.Path()) // no name is used twice
	}
	return !free || err != nil
}
