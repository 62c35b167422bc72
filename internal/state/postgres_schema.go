package state

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/pressly/goose/v3"
)

// fingerprint returns that of the state's key, or nothing if the database holds no state.
func (p *postgres) fingerprint(ctx context.Context) (fingerprint string, err error) {
	var exists bool
	// The catalog also lists a table that this role may not use, and that must not pass for an empty state.
	err = p.db.QueryRowContext(ctx, `SELECT EXISTS (SELECT FROM pg_tables WHERE schemaname = $1 AND tablename = 'sealing')`, schema).Scan(&exists)
	if exists {
		err = p.db.QueryRowContext(ctx, `SELECT COALESCE(MAX(fingerprint), '') FROM `+schema+`.sealing`).Scan(&fingerprint)
	}
	return fingerprint, err
}

// opening runs change while no other process makes or upgrades the state.
func (p *postgres) opening(ctx context.Context, change func() error) error {
	conn, err := pgx.ConnectConfig(ctx, p.config)
	if err != nil {
		return err
	}
	defer conn.Close(ctx) // the lock goes with the connection, however that ends
	if _, err := conn.Exec(ctx, `SELECT pg_advisory_lock($1)`, openingLock); err != nil {
		return err
	}
	return change()
}

// create starts a state, unless another process is quicker, and returns the fingerprint of its key.
func (p *postgres) create(ctx context.Context, keyFile string) (fingerprint string, err error) {
	err = p.opening(ctx, func() error {
		if fingerprint, err = p.fingerprint(ctx); err != nil || fingerprint != "" {
			return err
		}
		if err := p.migrate(ctx); err != nil {
			return err
		}
		keys, err := loadKeyring(keyFile, true)
		if err == nil {
			fingerprint = keys.fingerprint()
			_, err = p.db.ExecContext(ctx, `INSERT INTO sealing (fingerprint) VALUES ($1)`, fingerprint)
		}
		return err
	})
	return fingerprint, err
}

func (p *postgres) migrators() ([]*goose.Provider, error) {
	own, ownErr := newMigrator(p.db, goose.DialectPostgres, "migrations/postgres", goose.WithTableName("goose_sharing_version"))
	common, err := newMigrator(p.db, goose.DialectPostgres, "migrations")
	return []*goose.Provider{own, common}, errors.Join(ownErr, err)
}

// upgrade takes no lock unless there is something to do.
func (p *postgres) upgrade(ctx context.Context) error {
	migrators, err := p.migrators()
	if err != nil {
		return err
	}
	for _, migrator := range migrators {
		if behind, err := isBehind(ctx, migrator); err != nil {
			return err
		} else if !behind {
			continue
		}
		return p.opening(ctx, func() error {
			if behind, err := isBehind(ctx, migrator); err != nil || !behind {
				return err
			}
			if err := p.requireAlone(ctx, p.db); err != nil {
				return fmt.Errorf("this Damper has to upgrade its format, but %w", err)
			}
			return p.migrate(ctx)
		})
	}
	return nil
}

func (p *postgres) migrate(ctx context.Context) error {
	var exists bool // IF NOT EXISTS would still ask for the right to create it
	err := p.db.QueryRowContext(ctx, `SELECT EXISTS (SELECT FROM pg_namespace WHERE nspname = $1)`, schema).Scan(&exists)
	if err == nil && !exists {
		_, err = p.db.ExecContext(ctx, `CREATE SCHEMA `+schema)
	}
	migrators, loadErr := p.migrators()
	if err := errors.Join(err, loadErr); err != nil {
		return err
	}
	for _, migrator := range migrators {
		if err := migrate(ctx, migrator); err != nil {
			return err
		}
	}
	// Text sorts by its bytes, as in SQLite, whatever the locale of the database.
	columns, err := pairs[string, string](ctx, p.db, `SELECT table_name, column_name FROM information_schema.columns
		WHERE table_schema = current_schema AND data_type = 'text' AND collation_name IS NULL`)
	for i := 0; err == nil && i < len(columns); i++ {
		_, err = p.db.ExecContext(ctx, fmt.Sprintf(`ALTER TABLE %q ALTER COLUMN %q TYPE TEXT COLLATE "C"`, columns[i].first, columns[i].second))
	}
	return err
}

// requireAlone fails with ErrInUse while a daemon or an apply is at work in another process.
func (p *postgres) requireAlone(ctx context.Context, in querier) error {
	tenures, err := pairs[string, string](ctx, in, `SELECT id, process FROM tenures WHERE expires > clock_timestamp() ORDER BY process`)
	var others []string
	for _, each := range tenures {
		if own := p.tenure.Load(); own == nil || own.id != each.first {
			others = append(others, each.second)
		}
	}
	if len(others) > 0 {
		return fmt.Errorf("%w (%s)", ErrInUse, strings.Join(others, ", "))
	}
	return err
}
