package state

import (
	"cmp"
	"context"
	"crypto/rand"
	"database/sql"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"github.com/damperhq/damper/internal/fence"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"
)

const (
	// DefaultLease is how long a process keeps its stacks after its last word to PostgreSQL.
	DefaultLease = 15 * time.Second
	// ShortestLease leaves room for a few renewals.
	ShortestLease = 2 * time.Second

	schema         = "damper"
	maxConnections = 8
	retryPause     = 200 * time.Millisecond
	// longestCall ends the wait for a server that has gone silent.
	longestCall = 30 * time.Second

	// The keys of advisory locks.
	writingLock, openingLock = 0x64616d70, 0x64616d71
)

// ErrNoState means that a database holds no state yet.
var ErrNoState = errors.New("it holds no state")

// Database says how to open a state in PostgreSQL.
type Database struct {
	URL     string
	Dir     string        // for what this host keeps to itself
	KeyFile string        // empty for state.key in Dir
	Lease   time.Duration // zero for DefaultLease
	Create  bool          // start a new state if there is none
}

// postgres is what a Store has when it is shared.
type postgres struct {
	*Store
	config *pgx.ConnConfig
	name   string
	id     string // tells its own news, which it has delivered already, from that of others
	lease  time.Duration
	// pulse is for renewals, which must not queue behind the work that they cover.
	pulse   *sql.DB
	sockets sockets

	// writing admits one writer, so that a process which freezes has only one place in the server's queue.
	writing chan struct{}
	outage  atomic.Pointer[time.Time] // since when the server has been out of reach

	life      context.Context
	stop      context.CancelFunc
	tasks     sync.WaitGroup
	listening sync.Once
	membership
}

// Connect opens a state in PostgreSQL, and upgrades it if needed.
func Connect(ctx context.Context, database Database) (*Store, error) {
	p, err := dial(database)
	if err != nil {
		return nil, err
	}
	if err := p.open(ctx, database); err != nil {
		return nil, errors.Join(fmt.Errorf("open the state in %s: %w", p.name, oneLine{err}), p.close())
	}
	return p.Store, nil
}

// dial makes no connection yet.
func dial(database Database) (p *postgres, err error) {
	p = &postgres{Store: &Store{}, id: rand.Text(), lease: cmp.Or(database.Lease, DefaultLease), writing: make(chan struct{}, 1)}
	if p.lease < ShortestLease {
		return nil, fmt.Errorf("a lease lasts at least %s", ShortestLease)
	}
	if p.config, p.name, err = parseURL(database.URL); err != nil {
		return nil, err
	}
	if p.dir, err = filepath.Abs(database.Dir); err != nil {
		return nil, err
	}
	parameters := p.config.RuntimeParams
	parameters["search_path"] = schema
	parameters["application_name"] = cmp.Or(parameters["application_name"], "damper")
	parameters["idle_in_transaction_session_timeout"] = fmt.Sprint(p.longestPause().Milliseconds())
	parameters["default_transaction_isolation"] = "read committed" // a writer has to see the one that it queued behind

	p.config.DialFunc = p.sockets.track(p.config.DialFunc)
	p.pg, p.db, p.pulse, p.stirred = p, stdlib.OpenDB(*p.config), stdlib.OpenDB(*p.config), make(chan struct{}, 1)
	p.db.SetMaxOpenConns(maxConnections)
	p.db.SetMaxIdleConns(maxConnections)
	p.life, p.stop = context.WithCancel(context.Background())
	return p, nil
}

// longestPause is how long a writer may keep the others waiting while it says nothing.
func (p *postgres) longestPause() time.Duration { return max(p.lease/3, time.Second) }

func (p *postgres) open(ctx context.Context, database Database) error {
	keyFile := cmp.Or(database.KeyFile, filepath.Join(p.dir, defaultKeyFile))
	fingerprint, err := p.fingerprint(ctx)
	switch {
	case err != nil:
		return err
	case fingerprint == "" && !database.Create:
		return ErrNoState
	case fingerprint == "" && Exists(p.dir):
		return fmt.Errorf("it holds no state, and %s does: starting afresh would build every stack again; "+
			"bring that state over with damper state move, or pass another --local-dir", p.dir)
	}
	if err := os.MkdirAll(filepath.Join(p.dir, locksDir), 0o700); err != nil {
		return err
	}
	if fingerprint == "" {
		if fingerprint, err = p.create(ctx, keyFile); err != nil {
			return err
		}
	}
	if p.keys, err = loadKeyring(keyFile, false); errors.Is(err, errNoKey) {
		return fmt.Errorf("%s is missing; every host needs a copy of the state's key, as --state-key", keyFile)
	} else if err != nil {
		return err
	}
	if err := p.keys.choose(fingerprint); err != nil {
		return err
	}
	return p.upgrade(ctx)
}

func (p *postgres) close() error {
	p.stop()
	p.tasks.Wait()
	p.resign()
	return errors.Join(p.db.Close(), p.pulse.Close())
}

// write runs change as the only writer, as SQLite would, provided that the claim in ctx still stands.
func (p *postgres) write(ctx context.Context, change func(*sql.Tx) error) error {
	ctx, unbind := fence.Of(ctx).Bind(ctx)
	defer unbind()
	select {
	case p.writing <- struct{}{}:
		defer func() { <-p.writing }()
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	return p.persist(ctx, func(ctx context.Context) error { return p.writeOnce(ctx, change) })
}

func (p *postgres) writeOnce(ctx context.Context, change func(*sql.Tx) error) error {
	conn, err := p.db.Conn(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	// The statements of change have contexts of their own, which may never end.
	var socket net.Conn
	if err := conn.Raw(func(raw any) error { socket = raw.(*stdlib.Conn).Conn().PgConn().Conn(); return nil }); err != nil {
		return err
	}
	defer context.AfterFunc(ctx, func() { _ = socket.Close() })()

	tx, err := conn.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }() // nothing to undo after a commit
	if _, err := tx.ExecContext(ctx, `SELECT pg_advisory_xact_lock($1)`, writingLock); err != nil {
		return err
	}
	if err := p.admit(ctx, tx); err != nil {
		return err
	}
	if err := change(tx); err != nil {
		return err
	}
	if err := tx.Commit(); err != nil {
		return inDoubt{err}
	}
	return nil
}

// admit is the fence. A lease changes hands only in a write, so what it finds holds until the commit.
func (p *postgres) admit(ctx context.Context, tx *sql.Tx) error {
	held := claimOf(ctx)
	var sameKey, inOffice, holding bool
	err := tx.QueryRowContext(ctx, `SELECT
		EXISTS (SELECT FROM sealing WHERE fingerprint = $1),
		$2 = '' OR EXISTS (SELECT FROM tenures WHERE id = $2 AND expires > clock_timestamp()),
		$3 = '' OR EXISTS (SELECT FROM leases WHERE stack = $3 AND epoch = $4)`,
		p.keys.fingerprint(), held.tenure, held.stack, held.epoch).Scan(&sameKey, &inOffice, &holding)
	switch {
	case err != nil:
		return err
	case !inOffice:
		fence.Of(ctx).Break()
		return ErrLeaseLost
	case !holding:
		return ErrLeaseLost
	case !sameKey:
		return fmt.Errorf("the state's key has been changed; put the new one in %s, and start again", p.keys.file)
	}
	return nil
}
