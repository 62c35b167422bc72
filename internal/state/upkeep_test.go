package state

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"
)

// filesOf returns the key's file, and those of SQLite if the store has them.
func filesOf(store *Store, ofSQLite ...string) []string {
	if store.Shared() {
		return []string{defaultKeyFile}
	}
	return append(ofSQLite, defaultKeyFile)
}

func TestABackupIsWholeWhileAnotherProcessWrites(t *testing.T) {
	dir, restored := t.TempDir(), t.TempDir()
	daemon, command := openStore(t, dir), openStore(t, dir)
	lease := acquire(t, daemon, "web")
	succeed(t, lease.Put(t.Context(), newRecord("a"), newRecord("b")))
	var writing sync.WaitGroup
	writing.Go(func() {
		for range 20 {
			if err := lease.Put(t.Context(), newRecord("a"), newRecord("b")); err != nil {
				t.Error(err)
			}
		}
	})
	succeed(t, command.Backup(t.Context(), filepath.Join(restored, databaseFile)))
	writing.Wait()

	copied, err := OpenWithKey(t.Context(), restored, daemon.keys.file)
	succeed(t, err)
	defer copied.Close()
	if records := recordsOf(t, copied); len(records) == 0 || len(records)%2 != 0 {
		t.Errorf("the backup has %d records, which were written in pairs", len(records))
	}
	for _, own := range filesOf(daemon, databaseFile) {
		if command.Backup(t.Context(), filepath.Join(dir, own)) == nil {
			t.Errorf("a backup was written over %s", own)
		}
	}
}

func TestRotationLeavesNothingThatTheOldKeyOpens(t *testing.T) {
	ctx, dir := t.Context(), t.TempDir()
	store := openStore(t, dir)
	lease := acquire(t, store, "web")
	succeed(t, lease.Put(ctx, newRecord("a")), lease.SaveSource(ctx, "source"), store.Remember(ctx, "url", "setting"))
	var sealed []byte
	succeed(t, store.db.QueryRowContext(ctx, `SELECT body FROM records`).Scan(&sealed))
	oldKey := store.keys.keys

	other := openStore(t, dir)
	acquire(t, other, "other")
	if err := store.RotateKey(ctx); !errors.Is(err, ErrInUse) {
		t.Fatalf("with another user of the state: %v", err)
	}
	succeed(t, other.Close(), store.RotateKey(ctx))

	for _, name := range filesOf(store, databaseFile, databaseFile+"-wal") {
		content, err := os.ReadFile(filepath.Join(dir, name))
		if succeed(t, err); bytes.Contains(content, sealed) || bytes.Contains(content, oldKey) {
			t.Errorf("%s holds the old key, or what it sealed", name)
		}
	}
	var source, setting string
	reopened := openStore(t, dir)
	succeed(t, reopened.Source(ctx, "web", &source), reopened.Setting(ctx, "url", &setting))
	if len(recordsOf(t, reopened)) != 1 || source != "source" || setting != "setting" {
		t.Errorf("after the rotation the source is %q and the setting %q", source, setting)
	}
}

func TestAnInterruptedRotationLosesNothing(t *testing.T) {
	dir := t.TempDir()
	store := openStore(t, dir)
	lease := acquire(t, store, "web")
	succeed(t, lease.Put(t.Context(), newRecord("old")))
	succeed(t, store.keys.save(slices.Concat(newKey(), store.keys.keys)), store.Close())
	lease.Release()

	store = openStore(t, dir)
	succeed(t, acquire(t, store, "web").Put(t.Context(), newRecord("new")), store.RotateKey(t.Context()))
	if len(recordsOf(t, store)) != 2 || len(store.keys.keys) != keySize {
		t.Errorf("there are %d records and %d bytes of keys", len(recordsOf(t, store)), len(store.keys.keys))
	}
}
