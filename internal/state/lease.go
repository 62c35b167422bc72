package state

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"sync"

	"github.com/damperhq/damper/internal/fence"
	"github.com/damperhq/damper/providers"
	"github.com/gofrs/flock"
)

// ErrLeaseLost means that the lease has run out, or another process has written to the stack since this lease first did.
var ErrLeaseLost = fence.ErrBroken

// Lease is the right to write one stack. It is safe for concurrent use.
//
// In SQLite a file lock keeps others out, and dies with its process. Should that ever fail, the epoch
// fences the loser: it grows with a lease's first write, and every write checks it.
// In PostgreSQL the lease is a row with an epoch of its own, which lasts as long as the process's tenure.
type Lease struct {
	store   *Store
	stack   string
	bind    func(context.Context) (context.Context, context.CancelFunc)
	release func()

	mu    sync.Mutex
	epoch int64 // 0 until the first write, so that an idle pass writes nothing
}

// Acquire waits for a stack's lease. It calls waiting, if not nil, when another process has it.
func (s *Store) Acquire(ctx context.Context, stack string, waiting func()) (lease *Lease, err error) {
	if s.pg != nil {
		lease, err = s.pg.acquire(ctx, stack, waiting)
	} else {
		var lock *flock.Flock
		lock, err = s.lock(ctx, stack, waiting)
		// Closing the file frees the lock whatever it returns.
		lease = &Lease{store: s, stack: stack, bind: context.WithCancel, release: func() { _ = lock.Close() }}
	}
	if err != nil {
		return nil, fmt.Errorf("lock stack %s: %w", stack, err)
	}
	return lease, nil
}

// Bind returns the context for work under the lease. If the lease runs out, the context
// ends, and nothing more is written with it: neither to the state nor to a cloud.
func (l *Lease) Bind(ctx context.Context) (context.Context, context.CancelFunc) { return l.bind(ctx) }

// Release gives the lease up.
func (l *Lease) Release() { l.release() }

// Put stores records, all or none.
func (l *Lease) Put(ctx context.Context, records ...*Record) error {
	return l.write(ctx, func(ctx context.Context, tx *sql.Tx) error {
		for _, record := range records {
			body, err := l.store.seal(&storedRecord{*record})
			if err != nil {
				return fmt.Errorf("%s: %w", record.Address, err)
			}
			_, err = tx.ExecContext(ctx, `INSERT INTO records (mark, stack, address, type, id, body) VALUES ($1, $2, $3, $4, $5, $6)
				ON CONFLICT (mark) DO UPDATE SET address = excluded.address, type = excluded.type, id = excluded.id, body = excluded.body`,
				string(record.Mark), l.stack, string(record.Address), record.Type, record.ID, body)
			if err != nil {
				return err
			}
		}
		return nil
	})
}

// Forget removes records, all or none.
func (l *Lease) Forget(ctx context.Context, marks ...providers.Mark) error {
	return l.write(ctx, func(ctx context.Context, tx *sql.Tx) error {
		for _, mark := range marks {
			if _, err := tx.ExecContext(ctx, `DELETE FROM records WHERE mark = $1 AND stack = $2`, string(mark), l.stack); err != nil {
				return err
			}
		}
		return nil
	})
}

// SaveStack stores what is known of the stack as a whole.
func (l *Lease) SaveStack(ctx context.Context, stack *Stack) error {
	return l.set(ctx, `UPDATE stacks SET body = $1 WHERE name = $2`, stack)
}

// SaveSource stores the stack's last good source.
func (l *Lease) SaveSource(ctx context.Context, source any) error {
	return l.set(ctx, `UPDATE stacks SET source = $1 WHERE name = $2`, source)
}

func (l *Lease) set(ctx context.Context, update string, data any) error {
	return l.write(ctx, func(ctx context.Context, tx *sql.Tx) error { return l.store.update(ctx, tx, update, data, l.stack) })
}

// write outlives a cancelled context: what the cloud has done has to be recorded.
func (l *Lease) write(ctx context.Context, change func(context.Context, *sql.Tx) error) error {
	ctx, unbind := l.bind(context.WithoutCancel(ctx))
	defer unbind()
	l.mu.Lock()
	defer l.mu.Unlock()
	var epoch int64
	err := l.store.transact(ctx, func(tx *sql.Tx) (err error) {
		if epoch, err = l.fence(ctx, tx); err != nil {
			return err
		}
		return change(ctx, tx)
	})
	if err != nil {
		return fmt.Errorf("write the state of %s: %w", l.stack, err)
	}
	l.epoch = epoch
	return nil
}

func (l *Lease) fence(ctx context.Context, tx *sql.Tx) (epoch int64, err error) {
	if l.epoch == 0 {
		err = tx.QueryRowContext(ctx, `INSERT INTO stacks (name, epoch) VALUES ($1, 1)
			ON CONFLICT (name) DO UPDATE SET epoch = stacks.epoch + 1 RETURNING epoch`, l.stack).Scan(&epoch)
		return epoch, err
	}
	err = tx.QueryRowContext(ctx, `SELECT epoch FROM stacks WHERE name = $1 AND epoch = $2`, l.stack, l.epoch).Scan(&epoch)
	if errors.Is(err, sql.ErrNoRows) {
		return 0, ErrLeaseLost
	}
	return epoch, err
}
