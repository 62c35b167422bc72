package state

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
)

const (
	locksDir  = "locks"
	usersLock = ".users"
	lockRetry = 100 * time.Millisecond
)

// ErrDaemonRunning means that a daemon already runs on this state.
var ErrDaemonRunning = errors.New("a daemon is already running on this state")

// lockFile hashes the name, which may be longer than a file's can be.
func (s *Store) lockFile(name string) *flock.Flock {
	return flock.New(filepath.Join(s.dir, locksDir, fmt.Sprintf("%.16x", sha256.Sum256([]byte(name)))))
}

func (s *Store) lock(ctx context.Context, name string, waiting func()) (*flock.Flock, error) {
	lock := s.lockFile(name)
	if held, err := lock.TryLock(); held || err != nil {
		return lock, err
	}
	if waiting != nil {
		waiting()
	}
	_, err := lock.TryLockContext(ctx, lockRetry)
	return lock, err
}

// ClaimDaemon makes this process the one daemon of the state's folder, until the result is closed.
func (s *Store) ClaimDaemon(ctx context.Context) (io.Closer, error) {
	// Wait out a DaemonRunning in another process, which holds the lock for an instant.
	ctx, cancel := context.WithTimeoutCause(ctx, 5*lockRetry, ErrDaemonRunning)
	defer cancel()
	lock, err := s.lock(ctx, ".daemon", nil)
	if errors.Is(err, context.DeadlineExceeded) {
		return nil, context.Cause(ctx)
	}
	return lock, err
}

// DaemonRunning reports whether a daemon has claimed the state.
func (s *Store) DaemonRunning() bool {
	if s.pg != nil {
		daemons, _ := s.Daemons(s.pg.life) // none that is cut off from the state does anything
		return len(daemons) > 0
	}
	return s.DaemonHere()
}

// DaemonHere reports whether a daemon has claimed the state's folder on this host.
func (s *Store) DaemonHere() bool {
	lock := s.lockFile(".daemon")
	defer lock.Close()
	free, err := lock.TryRLock()
	return !free && err == nil
}
