package state

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/google/renameio/v2"
)

// ErrInUse means that another process has the state open.
var ErrInUse = errors.New("another process has the state open; stop the daemon first")

// Backup writes the database as it is at one moment to file, while others go on using it. The key is not in it.
func (s *Store) Backup(ctx context.Context, file string) error {
	target, err := os.Stat(file)
	for _, own := range []string{filepath.Join(s.dir, databaseFile), s.keys.file} {
		if info, _ := os.Stat(own); err == nil && os.SameFile(target, info) {
			return fmt.Errorf("%s is a part of the state itself", file)
		}
	}
	pending, err := renameio.NewPendingFile(file, renameio.WithTempDir(filepath.Dir(file)), renameio.WithStaticPermissions(0o600))
	if err != nil {
		return err
	}
	defer func() { _ = pending.Cleanup() }()  // nothing to remove after the rename
	path, err := filepath.Abs(pending.Name()) // to SQLite a name that starts with "file:" is a URI
	if err != nil {
		return err
	}
	if _, err := s.db.ExecContext(ctx, `VACUUM INTO $1`, path); err != nil {
		return fmt.Errorf("back up the state: %w", err)
	}
	return errors.Join(pending.CloseAtomicallyReplace(), syncFolderOf(file))
}

// RotateKey encrypts the whole state with a new key. Until that is done the key file
// holds the old key as well, so an interruption loses nothing.
func (s *Store) RotateKey(ctx context.Context) error {
	opening, err := s.lock(ctx, ".open", nil)
	if err != nil {
		return err
	}
	defer opening.Close()
	// Another process would go on sealing with the old key.
	if err := s.using.Unlock(); err != nil {
		return err
	}
	defer func() { _, _ = s.using.TryRLock() }() // only a rotation could refuse it, and none can start before this
	sole := s.lockFile(usersLock)
	if alone, err := sole.TryLock(); !alone {
		return errors.Join(ErrInUse, err)
	}
	defer sole.Close()

	key := newKey()
	if err := s.keys.save(slices.Concat(key, s.keys.keys)); err != nil {
		return err
	}
	if err := s.transact(ctx, func(tx *sql.Tx) error { return s.reseal(ctx, tx) }); err != nil {
		return err
	}
	// Free pages and the journal still hold what the old key opens.
	if _, err := s.db.ExecContext(ctx, `VACUUM; PRAGMA wal_checkpoint(TRUNCATE)`); err != nil {
		return err
	}
	return s.keys.save(key)
}

// reseal finds what is sealed from the schema, in which that is every column of bytes.
func (s *Store) reseal(ctx context.Context, tx *sql.Tx) error {
	columns, err := pairs[string, string](ctx, tx, `SELECT t.name, c.name FROM sqlite_schema t, pragma_table_info(t.name) c WHERE t.type = 'table' AND c.type = 'BYTEA'`)
	if err != nil {
		return err
	}
	for _, each := range columns {
		table, column := each.first, each.second
		rows, err := pairs[int64, []byte](ctx, tx, fmt.Sprintf(`SELECT rowid, %s FROM %s WHERE %[1]s IS NOT NULL`, column, table))
		if err != nil {
			return err
		}
		for _, row := range rows {
			plain, err := s.keys.decrypt(row.second)
			if err == nil {
				_, err = tx.ExecContext(ctx, fmt.Sprintf(`UPDATE %s SET %s = $1 WHERE rowid = $2`, table, column), s.keys.encrypt(plain), row.first)
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}

type pair[A, B any] struct {
	first  A
	second B
}

func pairs[A, B any](ctx context.Context, tx *sql.Tx, query string) (found []pair[A, B], err error) {
	rows, err := tx.QueryContext(ctx, query)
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

// syncFolderOf makes a rename last.
func syncFolderOf(file string) error {
	folder, err := os.Open(filepath.Dir(file))
	if err != nil {
		return err
	}
	return errors.Join(folder.Sync(), folder.Close())
}
