package state

import (
	"context"
	"database/sql"
	"errors"
)

// Head is the revision of a repository that the daemons of a shared state agree is its newest.
//
// History cannot tell which of two revisions is, since a force-push or a withdrawn tag goes backwards.
// So a daemon reads the head, fetches, and moves the head only if nobody has meanwhile: its fetch is then the later one.
type Head struct {
	Origin, Revision string

	generation int64
	reader     *tenure
}

// Head returns a repository's head. Its Revision is empty if there is none, as in a state that is not shared.
func (s *Store) Head(ctx context.Context, origin string) (Head, error) {
	head := Head{Origin: origin}
	if s.pg == nil {
		return head, nil
	}
	head.reader = s.pg.tenure.Load()
	err := s.pg.persist(ctx, func(ctx context.Context) error {
		return s.db.QueryRowContext(ctx, `SELECT revision, generation FROM heads WHERE origin = $1`, origin).Scan(&head.Revision, &head.generation)
	})
	if errors.Is(err, sql.ErrNoRows) {
		err = nil
	}
	return head, err
}

// ErrOvertaken means that another daemon has fetched a repository in the meantime, and found something else.
var ErrOvertaken = errors.New("another daemon has seen a newer revision")

// Advance makes a revision the head. It must have been fetched after from was read.
func (s *Store) Advance(ctx context.Context, from Head, revision string) error {
	if s.pg == nil || from.Revision == revision {
		return nil
	}
	if from.reader != nil { // what was fetched before a freeze may have been taken back since
		var unbind context.CancelFunc
		ctx, unbind = from.reader.bind(ctx, "", 0)
		defer unbind()
	}
	var now string
	err := s.transact(ctx, func(tx *sql.Tx) error {
		_, err := tx.ExecContext(ctx, `INSERT INTO heads (origin, revision, generation) VALUES ($1, $2, 1)
			ON CONFLICT (origin) DO UPDATE SET revision = $2, generation = heads.generation + 1 WHERE heads.generation = $3`, from.Origin, revision, from.generation)
		if err != nil {
			return err
		}
		return tx.QueryRowContext(ctx, `SELECT revision FROM heads WHERE origin = $1`, from.Origin).Scan(&now)
	})
	if errors.Is(err, ErrLeaseLost) || err == nil && now != revision {
		return ErrOvertaken
	}
	if err == nil {
		s.pg.broadcast(ctx, s.db, FetchWanted, from.Origin)
	}
	return err
}
