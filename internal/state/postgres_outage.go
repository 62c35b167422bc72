package state

import (
	"cmp"
	"context"
	"database/sql/driver"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"sync"
	"time"

	"github.com/damperhq/damper/internal/fence"
	"github.com/jackc/pgx/v5/pgconn"
)

// persist repeats a call that lost its connection, for as long as a lease would survive the outage.
func (p *postgres) persist(ctx context.Context, call func(context.Context) error) error {
	// A call may outlive its pass, but not its lease.
	ctx, unbind := fence.Of(ctx).Bind(ctx)
	defer unbind()
	ctx, cancel := context.WithTimeoutCause(ctx, longestCall, fmt.Errorf("%s has not answered within %s", p.name, longestCall))
	defer cancel()
	for {
		err := call(ctx)
		if err != nil && ctx.Err() != nil {
			return context.Cause(ctx)
		}
		if !isDisconnection(err) {
			p.outage.Store(nil)
			return err
		}
		now := time.Now()
		p.outage.CompareAndSwap(nil, &now)
		if _, doubt := errors.AsType[inDoubt](err); doubt || now.Sub(*cmp.Or(p.outage.Load(), &now)) > p.lease {
			return oneLine{err}
		}
		if !sleep(ctx, retryPause) {
			return context.Cause(ctx)
		}
	}
}

// inDoubt is the failure of a commit, which may have taken effect.
type inDoubt struct{ error }

func (e inDoubt) Unwrap() error { return e.error }

// oneLine flattens pgx's list of the addresses that it tried.
type oneLine struct{ error }

func (e oneLine) Error() string        { return strings.Join(strings.Fields(e.error.Error()), " ") }
func (e oneLine) Is(target error) bool { return errors.Is(e.error, target) }

func isDisconnection(err error) bool {
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok {
		const connection, shutdown, idleTooLong, tooManyClients = "08", "57P", "25P03", "53300"
		return strings.HasPrefix(refusal.Code, connection) || strings.HasPrefix(refusal.Code, shutdown) ||
			refusal.Code == idleTooLong || refusal.Code == tooManyClients
	}
	_, network := errors.AsType[*net.OpError](err)
	_, connecting := errors.AsType[*pgconn.ConnectError](err)
	return network || connecting || errors.Is(err, driver.ErrBadConn) || errors.Is(err, pgconn.ErrConnClosed) || errors.Is(err, io.ErrUnexpectedEOF)
}

func sleep(ctx context.Context, long time.Duration) bool {
	select {
	case <-time.After(long):
		return true
	case <-ctx.Done():
		return false
	}
}

// sockets are the open connections to the server.
type sockets struct{ open sync.Map }

type socket struct {
	net.Conn
	among *sockets
}

func (s *socket) Close() error {
	s.among.open.Delete(s)
	return s.Conn.Close()
}

func (s *sockets) track(dial pgconn.DialFunc) pgconn.DialFunc {
	return func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := dial(ctx, network, address)
		if err != nil {
			return nil, err
		}
		tracked := &socket{conn, s}
		s.open.Store(tracked, nil)
		return tracked, nil
	}
}

// hangUp is for a server that has gone silent, as after a failover. TCP would take many minutes to give up on each connection.
func (s *sockets) hangUp() {
	for each := range s.open.Range {
		_ = each.(*socket).Close()
	}
}
