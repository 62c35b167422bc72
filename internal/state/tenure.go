package state

import (
	"context"
	"crypto/rand"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/damperhq/damper/internal/fence"
)

// renewals is how often a tenure is renewed within the time of a lease.
const renewals = 8

// tenure is an unbroken time in which a process may hold leases. They all end with it.
// The database's clock decides when that is, and the fence breaks a little earlier.
type tenure struct {
	id    string
	fence *fence.Fence
}

// claim is the right by which a write is made. Its zero value asks for none.
type claim struct {
	tenure string
	stack  string
	epoch  int64
}

type claimKey struct{}

func claimOf(ctx context.Context) claim {
	held, _ := ctx.Value(claimKey{}).(claim)
	return held
}

// bind returns a context whose writes, to the state and to clouds, depend on the tenure, and on a stack's lease if one is named.
func (t *tenure) bind(ctx context.Context, stack string, epoch int64) (context.Context, context.CancelFunc) {
	return t.fence.Bind(context.WithValue(ctx, claimKey{}, claim{t.id, stack, epoch}))
}

// Outlast returns a context for work that may go on after the pass that ctx belongs to,
// but not once other processes take this one for gone.
func Outlast(ctx context.Context) (context.Context, context.CancelFunc) {
	return (&tenure{claimOf(ctx).tenure, fence.Of(ctx)}).bind(context.Background(), "", 0)
}

// deadline is when to stop relying on a renewal that was asked for at a given time.
func (p *postgres) deadline(asked time.Time) time.Time { return asked.Add(p.lease - p.lease/10) }

// office returns the process's tenure, and begins one if the last has ended.
func (p *postgres) office(ctx context.Context) (*tenure, error) {
	p.joining.Lock()
	defer p.joining.Unlock()
	last := p.tenure.Load()
	if last != nil && last.fence.Err() == nil {
		return last, nil
	}
	next, ended := &tenure{id: rand.Text()}, ""
	if last != nil {
		ended = last.id
	}
	host, _ := os.Hostname() // it is only for people to read
	var asked time.Time
	err := p.write(ctx, func(tx *sql.Tx) error {
		if _, err := tx.ExecContext(ctx, `DELETE FROM tenures WHERE id = $1 OR expires <= clock_timestamp()`, ended); err != nil {
			return err
		}
		duties, err := p.agreedDuties(ctx, tx)
		if asked = time.Now(); err == nil {
			_, err = tx.ExecContext(ctx, `INSERT INTO tenures (id, process, expires, duties) VALUES ($1, $2, clock_timestamp() + $3, $4)`,
				next.id, fmt.Sprintf("%s pid %d", host, os.Getpid()), p.lease, duties)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	next.fence = fence.New(p.deadline(asked))
	if p.tenure.Store(next); last == nil {
		p.tasks.Go(p.keepOffice)
	}
	return next, nil
}

// keepOffice renews the tenure, or begins another, until the store is closed.
func (p *postgres) keepOffice() {
	for {
		// A renewal on a dead connection must leave time for another.
		ctx, cancel := context.WithTimeout(p.life, p.lease/3)
		err := p.beat(ctx)
		silent := err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded)
		if cancel(); p.life.Err() != nil {
			return
		}
		if silent {
			err = fmt.Errorf("no answer within %s", (p.lease / 3).Round(time.Millisecond))
		}
		if silent && p.tenure.Load().fence.Err() != nil {
			p.sockets.hangUp()
		}
		p.noteTrouble(err)
		select {
		case <-time.After(p.lease / renewals):
		case <-p.stirred:
		case <-p.life.Done():
			return
		}
	}
}

func (p *postgres) beat(ctx context.Context) error {
	current := p.tenure.Load()
	if current.fence.Err() != nil {
		if p.noteMembers(nil); p.Trouble() == nil {
			p.noteTrouble(ErrLeaseLost)
		}
		p.evict(ctx)
		var err error
		if current, err = p.office(ctx); err != nil {
			return err
		}
	}
	if err := p.renew(ctx, current); err != nil {
		return err
	}
	p.evict(ctx)
	return p.readMembers(ctx)
}

// renew waits for no writer, so that one which is frozen costs nobody else a lease.
func (p *postgres) renew(ctx context.Context, current *tenure) error {
	asked, duties := time.Now(), p.ownDuties()
	var changed bool
	err := p.pulse.QueryRowContext(ctx, `UPDATE tenures SET expires = clock_timestamp() + $2, duties = $3 FROM tenures old
		WHERE tenures.id = $1 AND old.id = $1 AND tenures.expires > clock_timestamp()
		RETURNING old.duties IS DISTINCT FROM tenures.duties`, current.id, p.lease, duties).Scan(&changed)
	if errors.Is(err, sql.ErrNoRows) {
		current.fence.Break()
		return ErrLeaseLost
	}
	if err != nil {
		return err
	}
	p.outage.Store(nil)
	if changed {
		p.broadcast(ctx, p.pulse, dutiesChanged, "")
	}
	return current.fence.Extend(p.deadline(asked))
}

// evict disconnects a writer that has stopped in the middle of a statement. The server's own timeout
// covers only one that has stopped between two. A failure is no news: the role may not be allowed to.
func (p *postgres) evict(ctx context.Context) {
	_, _ = p.pulse.ExecContext(ctx, `SELECT pg_terminate_backend(pid) FROM pg_locks l JOIN pg_stat_activity a USING (pid)
		WHERE l.locktype = 'advisory' AND l.classid = 0 AND l.objid = $1 AND l.granted AND a.datname = current_database()
		AND a.wait_event_type = 'Client' AND a.state_change < clock_timestamp() - $2::interval`, writingLock, 2*p.longestPause())
}

// resign frees the process's stacks at once. If that fails, they are free when the lease has run out.
func (p *postgres) resign() {
	current := p.tenure.Load()
	if current == nil {
		return
	}
	current.fence.Break()
	ctx, cancel := context.WithTimeout(context.Background(), p.longestPause())
	defer cancel()
	_, _ = p.pulse.ExecContext(ctx, `DELETE FROM tenures WHERE id = $1`, current.id)
	p.broadcast(ctx, p.pulse, dutiesChanged, "")
}

// acquire waits until the stack's lease is given up, or its holder's tenure has run out.
func (p *postgres) acquire(ctx context.Context, stack string, waiting func()) (*Lease, error) {
	for {
		lease, err := p.tryLease(ctx, stack)
		if lease != nil || err != nil {
			return lease, err
		}
		if waiting != nil {
			waiting()
		}
		if waiting = nil; !sleep(ctx, retryPause) {
			return nil, ctx.Err()
		}
	}
}

func (p *postgres) tryLease(ctx context.Context, stack string) (*Lease, error) {
	current, err := p.office(ctx)
	if err != nil {
		return nil, err
	}
	ctx, unbind := current.bind(ctx, "", 0)
	defer unbind()
	var epoch int64
	err = p.write(ctx, func(tx *sql.Tx) error {
		if _, err := tx.ExecContext(ctx, `DELETE FROM tenures WHERE expires <= clock_timestamp()`); err != nil {
			return err
		}
		return tx.QueryRowContext(ctx, `INSERT INTO leases (stack, tenure) VALUES ($1, $2) ON CONFLICT DO NOTHING RETURNING epoch`, stack, current.id).Scan(&epoch)
	})
	lease := &Lease{store: p.Store, stack: stack, release: func() { p.release(current, stack, epoch) }}
	lease.bind = func(ctx context.Context) (context.Context, context.CancelFunc) {
		return current.bind(ctx, stack, epoch)
	}
	switch {
	case err == nil:
		return lease, nil
	case errors.Is(err, sql.ErrNoRows):
		return nil, nil
	case epoch != 0: // the commit may have gone through
		lease.Release()
	}
	return nil, err
}

// release ends the whole tenure if it cannot end the lease, which would otherwise be renewed for ever.
func (p *postgres) release(holder *tenure, stack string, epoch int64) {
	ctx, unbind := holder.bind(p.life, "", 0)
	defer unbind()
	// As a write, it comes after a commit whose answer was lost.
	remove := func() error { return p.exec(ctx, `DELETE FROM leases WHERE stack = $1 AND epoch = $2`, stack, epoch) }
	if err := remove(); err != nil && remove() != nil {
		holder.fence.Break()
	}
}

// alive reports whether a tenure lasts. One that cannot be asked about may.
func (p *postgres) alive(id string) bool {
	var lasts bool
	err := p.persist(p.life, func(ctx context.Context) error {
		return p.db.QueryRowContext(ctx, `SELECT EXISTS (SELECT FROM tenures WHERE id = $1 AND expires > clock_timestamp())`, id).Scan(&lasts)
	})
	return lasts || err != nil
}
