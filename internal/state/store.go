// Package state remembers what Damper built, in SQLite. Everything but names and IDs is encrypted.
package state

import (
	"cmp"
	"context"
	"database/sql"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"
	"github.com/pressly/goose/v3"
	_ "modernc.org/sqlite" // the "sqlite" driver
)

const databaseFile = "damper.db"

//go:embed migrations/*.sql
var migrations embed.FS

// Store is an open state directory. Several processes may open the same one.
type Store struct {
	dir   string
	db    *sql.DB
	keys  *keyring
	using *flock.Flock // shared by all that have the state open
	news  subscribers
}

// Exists reports whether dir holds a state. A directory that cannot be read may, so it counts.
func Exists(dir string) bool {
	_, err := os.Stat(filepath.Join(dir, databaseFile))
	return !errors.Is(err, fs.ErrNotExist)
}

// Open opens the state in dir, making or upgrading it as needed.
func Open(ctx context.Context, dir string) (*Store, error) { return OpenWithKey(ctx, dir, "") }

// OpenWithKey is Open for a state whose key may be kept in another place than dir.
func OpenWithKey(ctx context.Context, dir, keyFile string) (*Store, error) {
	store := &Store{}
	if err := store.open(ctx, dir, cmp.Or(keyFile, filepath.Join(dir, defaultKeyFile))); err != nil {
		return nil, fmt.Errorf("open the state in %s: %w", dir, err)
	}
	return store, nil
}

func (s *Store) open(ctx context.Context, dir, keyFile string) (err error) {
	if s.dir, err = filepath.Abs(dir); err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Join(dir, locksDir), 0o700); err != nil {
		return err
	}
	opening, err := s.lock(ctx, ".open", nil)
	if err != nil {
		return err
	}
	defer opening.Close()

	if s.keys, err = loadKeyring(keyFile, !Exists(dir)); err != nil {
		return err
	}
	// SQLite would make the file readable by all, and gives its journals the same mode.
	path := filepath.Join(s.dir, databaseFile)
	if !Exists(dir) {
		if err := os.WriteFile(path, nil, 0o600); err != nil {
			return err
		}
	}
	options := url.Values{
		"_pragma": {"busy_timeout(30000)", "journal_mode(WAL)", "synchronous(FULL)", "foreign_keys(ON)"},
		"_txlock": {"immediate"},
	}
	if s.db, err = sql.Open("sqlite", (&url.URL{Scheme: "file", Path: path, RawQuery: options.Encode()}).String()); err != nil {
		return err
	}
	s.db.SetMaxOpenConns(1) // writers queue here, in order, and not in SQLite's sleep-and-retry loop
	s.using = s.lockFile(usersLock)
	if err := errors.Join(s.using.RLock(), migrate(ctx, s.db)); err != nil {
		return errors.Join(err, s.Close())
	}
	return nil
}

func migrate(ctx context.Context, db *sql.DB) error {
	files, err := fs.Sub(migrations, "migrations")
	if err != nil {
		return err
	}
	migrator, err := goose.NewProvider(goose.DialectSQLite3, db, files, goose.WithDisableGlobalRegistry(true))
	if err != nil {
		return err
	}
	found, newest, err := migrator.GetVersions(ctx)
	if err != nil {
		return err
	}
	if found > newest {
		return fmt.Errorf("a newer Damper wrote it: its format is version %d, and this one reads up to %d", found, newest)
	}
	_, err = migrator.Up(ctx)
	return err
}

// Close closes the database.
func (s *Store) Close() error { return errors.Join(s.db.Close(), s.using.Close()) }

// String names the state, for messages.
func (s *Store) String() string { return s.dir }

// Shared reports whether daemons on several hosts may use the state.
func (s *Store) Shared() bool { return false }

// Dir returns the folder for what this host keeps to itself.
func (s *Store) Dir() string { return s.dir }

// KeyFile returns where the state's key is.
func (s *Store) KeyFile() string { return s.keys.file }

// Setting reads a remembered setting into target, which it leaves alone if there is none.
func (s *Store) Setting(ctx context.Context, name string, target any) error {
	return s.read(ctx, target, `SELECT body FROM settings WHERE name = $1`, name)
}

// Remember stores a setting.
func (s *Store) Remember(ctx context.Context, name string, setting any) error {
	body, err := s.seal(setting)
	if err == nil {
		err = s.exec(ctx, `INSERT INTO settings (name, body) VALUES ($1, $2)
			ON CONFLICT (name) DO UPDATE SET body = excluded.body`, name, body)
	}
	return err
}

// read unseals the one column of the one row that query finds, if it finds any.
func (s *Store) read(ctx context.Context, target any, query string, args ...any) error {
	var body []byte
	if err := s.db.QueryRowContext(ctx, query, args...).Scan(&body); err != nil && !errors.Is(err, sql.ErrNoRows) {
		return fmt.Errorf("read the state: %w", err)
	}
	return s.unseal(body, target)
}

// readAll unseals the one column of each row that query finds.
func readAll[T any](ctx context.Context, s *Store, query string, args ...any) ([]*T, error) {
	rows, err := s.db.QueryContext(ctx, query, args...)
	if err != nil {
		return nil, fmt.Errorf("read the state: %w", err)
	}
	defer rows.Close()
	var found []*T
	for rows.Next() {
		var body []byte
		if err := rows.Scan(&body); err != nil {
			return nil, err
		}
		item := new(T)
		if err := s.unseal(body, item); err != nil {
			return nil, err
		}
		found = append(found, item)
	}
	return found, rows.Err()
}

// exec runs one statement that writes.
func (s *Store) exec(ctx context.Context, statement string, args ...any) error {
	return s.transact(ctx, func(tx *sql.Tx) error {
		_, err := tx.ExecContext(ctx, statement, args...)
		return err
	})
}

// transact runs write in a transaction, while no other process writes.
func (s *Store) transact(ctx context.Context, write func(*sql.Tx) error) error {
	tx, err := s.db.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }() // nothing to undo after a commit
	if err := write(tx); err != nil {
		return err
	}
	return tx.Commit()
}
