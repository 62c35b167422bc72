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
// Whichever the database, the file is a SQLite state.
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
	if s.pg != nil {
		err = s.pg.export(ctx, path)
	} else {
		_, err = s.db.ExecContext(ctx, `VACUUM INTO $1`, path)
	}
	if err != nil {
		return fmt.Errorf("back up the state: %w", err)
	}
	return errors.Join(pending.CloseAtomicallyReplace(), syncFolderOf(file))
}

// RotateKey encrypts the whole state with a new key. Until that is done the key file
// holds the old key as well, so an interruption loses nothing.
func (s *Store) RotateKey(ctx context.Context) error {
	if s.pg != nil {
		return s.pg.rotateKey(ctx)
	}
	// Another process would go on sealing with the old key.
	return s.alone(ctx, func() error {
		key := newKey()
		if err := s.keys.save(slices.Concat(key, s.keys.keys)); err != nil {
			return err
		}
		if err := s.transact(ctx, func(tx *sql.Tx) error { return s.reseal(ctx, tx, sqliteLayout) }); err != nil {
			return err
		}
		// Free pages and the journal still hold what the old key opens.
		if _, err := s.db.ExecContext(ctx, `VACUUM; PRAGMA wal_checkpoint(TRUNCATE)`); err != nil {
			return err
		}
		return s.keys.save(key)
	})
}

// rotateKey need not wait for commands that hold no lease, since every write checks the key's fingerprint.
func (p *postgres) rotateKey(ctx context.Context) error {
	key := newKey()
	err := p.writeOnce(ctx, func(tx *sql.Tx) error {
		if _, err := tx.ExecContext(ctx, patient); err != nil {
			return err
		}
		if err := p.requireAlone(ctx, tx); err != nil {
			return err
		}
		if err := p.keys.save(slices.Concat(key, p.keys.keys)); err != nil {
			return err
		}
		if _, err := tx.ExecContext(ctx, `UPDATE sealing SET fingerprint = $1`, fingerprintOf(key)); err != nil {
			return err
		}
		return p.reseal(ctx, tx, postgresLayout)
	})
	if err != nil {
		return err
	}
	return p.keys.save(key)
}

// alone runs work while no other process has a SQLite state open.
func (s *Store) alone(ctx context.Context, work func() error) error {
	opening, err := s.lock(ctx, ".open", nil)
	if err != nil {
		return err
	}
	defer opening.Close()
	if err := s.using.Unlock(); err != nil {
		return err
	}
	defer func() { _, _ = s.using.TryRLock() }() // only such work could refuse it, and none can start before this
	sole := s.lockFile(usersLock)
	if alone, err := sole.TryLock(); !alone {
		return errors.Join(ErrInUse, err)
	}
	defer sole.Close()
	return work()
}

// layout says how to find what is sealed, which is every column of bytes, and how to point at a row.
type layout struct{ sealedColumns, row string }

var (
	sqliteLayout   = layout{`SELECT t.name, c.name FROM sqlite_schema t, pragma_table_info(t.name) c WHERE t.type = 'table' AND c.type = 'BYTEA'`, "rowid"}
	postgresLayout = layout{`SELECT table_name, column_name FROM information_schema.columns WHERE table_schema = current_schema AND data_type = 'bytea'`, "ctid"}
)

func (s *Store) reseal(ctx context.Context, tx *sql.Tx, layout layout) error {
	columns, err := pairs[string, string](ctx, tx, layout.sealedColumns)
	if err != nil {
		return err
	}
	for _, each := range columns {
		table, column := each.first, each.second
		rows, err := pairs[string, []byte](ctx, tx, fmt.Sprintf(`SELECT %s, %s FROM %s WHERE %[2]s IS NOT NULL`, layout.row, column, table))
		if err != nil {
			return err
		}
		for _, row := range rows {
			plain, err := s.keys.decrypt(row.second)
			if err == nil {
				_, err = tx.ExecContext(ctx, fmt.Sprintf(`UPDATE %s SET %s = $1 WHERE %s = $2`, table, column, layout.row), s.keys.encrypt(plain), row.first)
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}

// syncFolderOf makes a rename last.
func syncFolderOf(file string) error {
	folder, err := os.Open(filepath.Dir(file))
	if err != nil {
		return err
	}
	return errors.Join(folder.Sync(), folder.Close())
}
