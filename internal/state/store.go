// Package state remembers what Damper built, in SQLite or PostgreSQL. Everything but names and IDs is encrypted.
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

//go:embed migrations
var migrations embed.FS

// Store is an open state. Several processes may open the same one.
type Store struct {
	dir   string
	db    *sql.DB
	keys  *keyring
	using *flock.Flock // shared by all that have the state open
	news  subscribers
	pg    *postgres // nil for SQLite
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
	err := store.open(ctx, dir, cmp.Or(keyFile, filepath.Join(dir, defaultKeyFile)))
	if err == nil {
		if err = store.refuseMoved(ctx); err != nil {
			err = errors.Join(err, store.Close())
		}
	}
	if err != nil {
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
	if s.db, err = openSQLite(path, "journal_mode(WAL)"); err != nil {
		return err
	}
	s.using = s.lockFile(usersLock)
	if err := errors.Join(s.using.RLock(), migrateSQLite(ctx, s.db)); err != nil {
		return errors.Join(err, s.Close())
	}
	return nil
}

func openSQLite(path, journal string) (*sql.DB, error) {
	options := url.Values{
		"_pragma": {"busy_timeout(30000)", journal, "synchronous(FULL)", "foreign_keys(ON)"},
		"_txlock": {"immediate"},
	}
	db, err := sql.Open("sqlite", (&url.URL{Scheme: "file", Path: path, RawQuery: options.Encode()}).String())
	if err == nil {
		db.SetMaxOpenConns(1) // writers queue here, in order, and not in SQLite's sleep-and-retry loop
	}
	return db, err
}

func migrateSQLite(ctx context.Context, db *sql.DB) error {
	migrator, err := newMigrator(db, goose.DialectSQLite3, "migrations")
	if err != nil {
		return err
	}
	return migrate(ctx, migrator)
}

func newMigrator(db *sql.DB, dialect goose.Dialect, folder string, options ...goose.ProviderOption) (*goose.Provider, error) {
	files, err := fs.Sub(migrations, folder)
	if err != nil {
		return nil, err
	}
	return goose.NewProvider(dialect, db, files, append(options, goose.WithDisableGlobalRegistry(true))...)
}

func isBehind(ctx context.Context, migrator *goose.Provider) (bool, error) {
	found, newest, err := migrator.GetVersions(ctx)
	if err == nil && found > newest {
		err = fmt.Errorf("a newer Damper wrote it: its format is version %d, and this one reads up to %d", found, newest)
	}
	return found < newest, err
}

func migrate(ctx context.Context, migrator *goose.Provider) error {
	_, err := isBehind(ctx, migrator)
	if err == nil {
		_, err = migrator.Up(ctx)
	}
	return err
}

// Close closes the database, and gives up all leases.
func (s *Store) Close() error {
	if s.pg != nil {
		return s.pg.close()
	}
	return errors.Join(s.db.Close(), s.using.Close())
}

// String names the state, for messages. It holds no password.
func (s *Store) String() string {
	if s.pg != nil {
		return s.pg.name
	}
	return s.dir
}

// Shared reports whether daemons on several hosts may use the state.
func (s *Store) Shared() bool { return s.pg != nil }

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
