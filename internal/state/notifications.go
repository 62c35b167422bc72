package state

import (
	"context"
	"database/sql"
	"errors"
	"time"
)

// Told returns the last event that a target of notifications is done with. A new target starts at the newest one.
func (s *Store) Told(ctx context.Context, target string) (told int64, err error) {
	read := func() error {
		return s.scan(ctx, []any{&told}, `SELECT told FROM notifications WHERE target = $1`, target)
	}
	if err = read(); !errors.Is(err, sql.ErrNoRows) {
		return told, err
	}
	if err = s.exec(ctx, `INSERT INTO notifications (target, told, busy_until)
		VALUES ($1, (SELECT COALESCE(MAX(last_event), 0) FROM serials), 0) ON CONFLICT (target) DO NOTHING`, target); err == nil {
		err = read()
	}
	return told, err
}

// ClaimTelling reserves what follows told, unless the target has moved on or is reserved already.
func (s *Store) ClaimTelling(ctx context.Context, target string, told int64, until time.Time) (claimed bool, err error) {
	err = s.transact(ctx, func(tx *sql.Tx) error {
		result, err := tx.ExecContext(ctx, `UPDATE notifications SET busy_until = $1 WHERE target = $2 AND told = $3 AND busy_until <= $4`,
			until.UnixMilli(), target, told, time.Now().UnixMilli())
		if err != nil {
			return err
		}
		rows, err := result.RowsAffected()
		claimed = rows == 1
		return err
	})
	return claimed, err
}

// EndTelling moves a target on from told to next, which may be the same, and has it rest until a time.
func (s *Store) EndTelling(ctx context.Context, target string, told, next int64, until time.Time) error {
	return s.exec(ctx, `UPDATE notifications SET told = $1, busy_until = $2 WHERE target = $3 AND told = $4`, next, until.UnixMilli(), target, told)
}
