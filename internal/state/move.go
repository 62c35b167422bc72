package state

import (
	"cmp"
	"context"
	"crypto/rand"
	"database/sql"
	"errors"
	"fmt"
	"path/filepath"
)

const (
	moveSetting   = "move"
	forgetSetting = `DELETE FROM settings WHERE name = $1`
)

// ErrMoved means that a SQLite state has been moved to PostgreSQL.
var ErrMoved = errors.New("it has moved")

// departure is noted in a SQLite state before it is copied, so at no moment can both be used.
// The copy has it too, which tells a move that is run again whether it got through.
type departure struct {
	ID string `json:"id"`
	To string `json:"to"`
}

// Moved says what a move did.
type Moved struct {
	To      string // with no password
	KeyFile string
	Rows    int // zero if an earlier run had copied them
}

// refuseMoved keeps a state that has moved from being used: its records are no longer the truth.
func (s *Store) refuseMoved(ctx context.Context) error {
	var left departure
	if err := s.Setting(ctx, moveSetting, &left); err != nil || left.ID == "" {
		return err
	}
	return fmt.Errorf("%w to %s; pass that as --state, or run damper state move again if that was interrupted", ErrMoved, left.To)
}

// Move copies the SQLite state in dir to a database that holds none, and closes the old one to further use.
// After an interruption it can be run again.
func Move(ctx context.Context, dir, keyFile, url string) (Moved, error) {
	target, err := dial(Database{URL: url, Dir: dir})
	if err != nil {
		return Moved{}, err
	}
	defer target.close() // all has been committed, or has failed, by then
	old := &Store{}
	if err := old.open(ctx, dir, cmp.Or(keyFile, filepath.Join(dir, defaultKeyFile))); err != nil {
		return Moved{}, fmt.Errorf("open the state in %s: %w", dir, err)
	}
	defer old.Close()

	moved := Moved{To: target.name, KeyFile: old.KeyFile()}
	target.keys = old.keys
	err = old.alone(ctx, func() error {
		return target.opening(ctx, func() (err error) {
			moved.Rows, err = old.moveTo(ctx, target)
			return err
		})
	})
	if err != nil {
		return Moved{}, fmt.Errorf("move the state to %s: %w", target.name, oneLine{err})
	}
	return moved, nil
}

func (s *Store) moveTo(ctx context.Context, target *postgres) (rows int, err error) {
	var left departure
	if err := s.Setting(ctx, moveSetting, &left); err != nil {
		return 0, err
	}
	taken, err := target.fingerprint(ctx)
	switch {
	case err != nil:
		return 0, err
	case taken != "":
		var arrived departure
		if target.Setting(ctx, moveSetting, &arrived) == nil && arrived.ID != "" && arrived.ID == left.ID {
			return 0, nil
		}
		return 0, errors.New("it holds a state already; take an empty database")
	case left.ID != "" && left.To != target.name:
		return 0, fmt.Errorf("it has moved to %s before; to go on from there, move a damper state backup of that one", left.To)
	case len(s.keys.ciphers) > 1:
		return 0, errors.New("a change of its key is unfinished; run damper state rotate-key first")
	}
	if err := errors.Join(s.checkKey(ctx), target.migrate(ctx)); err != nil {
		return 0, err
	}
	if err := s.Remember(ctx, moveSetting, departure{rand.Text(), target.name}); err != nil {
		return 0, err
	}
	committing := false
	err = inTransaction(ctx, target.db, nil, func(to *sql.Tx) error {
		rows, err = s.copyTo(ctx, to)
		committing = err == nil
		return err
	})
	if err != nil && !committing && left.ID == "" {
		err = errors.Join(err, s.exec(context.WithoutCancel(ctx), forgetSetting, moveSetting))
	}
	return rows, err
}

func (s *Store) copyTo(ctx context.Context, to *sql.Tx) (rows int, err error) {
	if _, err := to.ExecContext(ctx, patient); err != nil {
		return 0, err
	}
	err = s.transact(ctx, func(from *sql.Tx) error {
		tables, err := tablesOf(ctx, from)
		if err == nil {
			rows, err = copyTables(ctx, tables, from, to)
		}
		return err
	})
	if err == nil {
		_, err = to.ExecContext(ctx, `INSERT INTO sealing (fingerprint) VALUES ($1)`, s.keys.fingerprint())
	}
	return rows, err
}

// checkKey keeps a wrong key from becoming the one that the new state insists on.
func (s *Store) checkKey(ctx context.Context) error {
	_, err := readAll[any](ctx, s, `SELECT body FROM settings UNION ALL SELECT body FROM stacks`)
	return err
}
