// Package statetest opens states whose writes a test can watch and fail, from inside SQLite.
package statetest

import (
	"context"
	"fmt"
	"net/url"
	"path/filepath"
	"sync"
	"testing"

	"modernc.org/sqlite"

	"github.com/damperhq/damper/internal/state"
)

// Disk is what lies under a state. The zero value takes every write.
type Disk struct {
	// Takes is asked as each transaction is about to commit. If it says no, SQLite rolls the transaction back.
	Takes func() bool
	// Pages, if set, is how large the database may be. A write that needs more fails with SQLITE_FULL.
	Pages int
}

var (
	disks sync.Map // by the state's directory
	once  sync.Once
)

// Open opens the state in dir on a disk. It does not wait for writes to be flushed, which only a loss of power would show.
func Open(t testing.TB, dir string, disk Disk) *state.Store {
	t.Helper()
	once.Do(func() { sqlite.RegisterConnectionHook(mount) })
	disks.Store(dir, disk)
	store, err := state.Open(context.WithoutCancel(t.Context()), dir)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { disks.Delete(dir); _ = store.Close() })
	return store
}

func mount(conn sqlite.ExecQuerierContext, source string) error {
	location, err := url.Parse(source)
	if err != nil {
		return err
	}
	found, ok := disks.Load(filepath.Dir(location.Path))
	if !ok {
		return nil
	}
	disk := found.(Disk)
	if disk.Takes != nil {
		conn.(sqlite.HookRegisterer).RegisterCommitHook(func() int32 {
			if disk.Takes() {
				return 0
			}
			return 1
		})
	}
	// SQLite takes 0 as no change, and raises any other limit to the size that the database has.
	_, err = conn.ExecContext(context.Background(), fmt.Sprintf("PRAGMA synchronous = OFF; PRAGMA max_page_count = %d", disk.Pages), nil)
	return err
}
