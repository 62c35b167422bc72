package state

import (
	"context"
	"database/sql"
	"slices"

	"github.com/damperhq/damper/internal/api"
)

const sourcePrefix = "source "

// SourceStatus is how the latest look at a repository went.
type SourceStatus = api.Source

// Sources returns the status of each repository that is followed, by origin.
func (s *Store) Sources(ctx context.Context) ([]*SourceStatus, error) {
	found, err := readAll[SourceStatus](ctx, s, `SELECT body FROM settings WHERE name LIKE $1 ORDER BY name`, sourcePrefix+"%")
	return append([]*SourceStatus{}, found...), err
}

// SaveSourceStatus stores the status of a repository.
func (s *Store) SaveSourceStatus(ctx context.Context, status SourceStatus) error {
	return s.Remember(ctx, sourcePrefix+status.Origin, status)
}

// KeepSources forgets the status of the repositories that are no longer followed. Their stacks stay.
// A new one is listed from now on, so that whoever waits for a sync also waits for its first fetch.
func (s *Store) KeepSources(ctx context.Context, origins []string) error {
	known, err := s.Sources(ctx)
	if err != nil {
		return err
	}
	return s.transact(ctx, func(tx *sql.Tx) error {
		others, err := s.followed(ctx, tx)
		if err != nil {
			return err
		}
		for _, source := range known {
			if slices.Contains(origins, source.Origin) || slices.Contains(others, source.Origin) {
				continue
			}
			if _, err := tx.ExecContext(ctx, forgetSetting, sourcePrefix+source.Origin); err != nil {
				return err
			}
		}
		return s.listSources(ctx, tx, origins)
	})
}

func (s *Store) listSources(ctx context.Context, tx *sql.Tx, origins []string) error {
	for _, origin := range origins {
		err := s.update(ctx, tx, `INSERT INTO settings (body, name) VALUES ($1, $2) ON CONFLICT (name) DO NOTHING`, SourceStatus{Origin: origin}, sourcePrefix+origin)
		if err != nil {
			return err
		}
	}
	return nil
}
