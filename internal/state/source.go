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
		return nil
	})
}
