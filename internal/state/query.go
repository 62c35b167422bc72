package state

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
)

// look runs a reading, again if the connection was lost.
func (s *Store) look(ctx context.Context, reading func(context.Context) error) (err error) {
	if s.pg != nil {
		err = s.pg.persist(ctx, reading)
	} else {
		err = reading(ctx)
	}
	if err != nil {
		return fmt.Errorf("read the state: %w", err)
	}
	return nil
}

// scan reads the one row that query finds.
func (s *Store) scan(ctx context.Context, targets []any, query string, args ...any) error {
	return s.look(ctx, func(ctx context.Context) error { return s.db.QueryRowContext(ctx, query, args...).Scan(targets...) })
}

// read unseals the one column of the one row that query finds, if it finds any.
func (s *Store) read(ctx context.Context, target any, query string, args ...any) error {
	var body []byte
	if err := s.scan(ctx, []any{&body}, query, args...); err != nil && !errors.Is(err, sql.ErrNoRows) {
		return err
	}
	return s.unseal(body, target)
}

// readAll unseals the one column of each row that query finds. That is
// most of the work, so it first gives the connection back: SQLite has only the one.
func readAll[T any](ctx context.Context, s *Store, query string, args ...any) ([]*T, error) {
	var bodies [][]byte
	err := s.look(ctx, func(ctx context.Context) error {
		rows, err := s.db.QueryContext(ctx, query, args...)
		if err != nil {
			return err
		}
		defer rows.Close()
		for bodies = nil; rows.Next(); {
			var body []byte
			if err := rows.Scan(&body); err != nil {
				return err
			}
			bodies = append(bodies, body)
		}
		return rows.Err()
	})
	if err != nil {
		return nil, err
	}
	return unsealAll[T](s, bodies)
}

func unsealAll[T any](s *Store, bodies [][]byte) (found []*T, err error) {
	for _, body := range bodies {
		item := new(T)
		if err := s.unseal(body, item); err != nil {
			return nil, fmt.Errorf("read the state: %w", err)
		}
		found = append(found, item)
	}
	return found, nil
}

// exec runs one statement that writes.
func (s *Store) exec(ctx context.Context, statement string, args ...any) error {
	return s.transact(ctx, func(tx *sql.Tx) error {
		_, err := tx.ExecContext(ctx, statement, args...)
		return err
	})
}

// transact runs write in a transaction, while no other process writes.
// If the connection is lost before the commit, it runs write again.
func (s *Store) transact(ctx context.Context, write func(*sql.Tx) error) error {
	if s.pg != nil {
		return s.pg.write(ctx, write)
	}
	return inTransaction(ctx, s.db, nil, write)
}

func inTransaction(ctx context.Context, db *sql.DB, options *sql.TxOptions, write func(*sql.Tx) error) error {
	tx, err := db.BeginTx(ctx, options)
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }() // nothing to undo after a commit
	if err := write(tx); err != nil {
		return err
	}
	return tx.Commit()
}

// update runs a statement that takes sealed data and a name.
func (s *Store) update(ctx context.Context, tx *sql.Tx, statement string, data any, name string) error {
	body, err := s.seal(data)
	if err == nil {
		_, err = tx.ExecContext(ctx, statement, body, name)
	}
	return err
}

// querier is a database or a transaction.
type querier interface {
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
}

type pair[A, B any] struct {
	first  A
	second B
}

func pairs[A, B any](ctx context.Context, in querier, query string, args ...any) (found []pair[A, B], err error) {
	rows, err := in.QueryContext(ctx, query, args...)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	for rows.Next() {
		var row pair[A, B]
		if err := rows.Scan(&row.first, &row.second); err != nil {
			return nil, err
		}
		found = append(found, row)
	}
	return found, rows.Err()
}

// readPairs is pairs outside a transaction.
func readPairs[A, B any](ctx context.Context, s *Store, query string, args ...any) (found []pair[A, B], err error) {
	err = s.look(ctx, func(ctx context.Context) (err error) {
		found, err = pairs[A, B](ctx, s.db, query, args...)
		return err
	})
	return found, err
}
