package state

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/damperhq/damper/internal/api"
	"github.com/damperhq/damper/internal/graph"
	"github.com/damperhq/damper/internal/state/pgtest"
	"github.com/damperhq/damper/internal/value"
	"github.com/damperhq/damper/providers"
)

func succeed(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

// onPostgreSQL has the whole suite run on the server that it names.
const onPostgreSQL = "DAMPER_TEST_POSTGRES"

// tryOpen opens the state that goes by a folder.
func tryOpen(t *testing.T, dir string) (*Store, error) {
	t.Helper()
	if server := os.Getenv(onPostgreSQL); server != "" {
		return Connect(t.Context(), Database{URL: pgtest.Database(t, server, dir), Dir: dir, Create: true})
	}
	return Open(t.Context(), dir)
}

func openStore(t *testing.T, dir string) *Store {
	t.Helper()
	store, err := tryOpen(t, dir)
	succeed(t, err)
	t.Cleanup(func() { store.Close() })
	return store
}

func acquire(t *testing.T, store *Store, stack string) *Lease {
	t.Helper()
	lease, err := store.Acquire(t.Context(), stack, nil)
	succeed(t, err)
	t.Cleanup(lease.Release)
	return lease
}

func recordsOf(t *testing.T, store *Store) []*Record {
	t.Helper()
	records, err := store.Records(t.Context(), "web")
	succeed(t, err)
	return records
}

func newRecord(address graph.Address) *Record {
	return &Record{
		Mark: providers.NewMark(graph.Identity{Name: "web"}, address), Address: address, Type: "OS::Nova::Server", Phase: Intended, Since: time.Unix(1e9, 0),
		Properties: value.Of(map[string]any{"admin_pass": value.String("CANARY").Secret()}), Private: value.String("CANARY-\xff"),
	}
}

func TestEverythingSurvivesARestartAndIsSealed(t *testing.T) {
	ctx, dir := t.Context(), filepath.Join(t.TempDir(), "odd ?#% name")
	store := openStore(t, dir)
	lease, kept, gone := acquire(t, store, "web"), newRecord("kept"), newRecord("gone")
	succeed(t, lease.Put(ctx, kept, gone))
	kept.ID, kept.Phase, kept.Address = "id", Settled, "moved"
	succeed(t, lease.Put(ctx, kept), lease.Forget(ctx, gone.Mark),
		lease.SaveStack(ctx, &Stack{Cloud: "prod", Outputs: value.Stored(kept.Properties)}),
		lease.SaveSource(ctx, "CANARY"), lease.Publish(ctx, Status{Condition: Denied}, Detail{Broken: []string{"CANARY"}}, api.Event{Message: "CANARY"}),
		store.Approve(ctx, "web", Approval{Digest: "abc"}), store.Remember(ctx, "url", "CANARY"))

	succeed(t, filepath.WalkDir(dir, func(name string, entry fs.DirEntry, err error) error {
		succeed(t, err)
		data, _ := os.ReadFile(name) // a folder has none
		if info, _ := entry.Info(); bytes.Contains(data, []byte("CANARY")) || info.Mode().Perm()&0o077 != 0 {
			t.Errorf("%s (%s) is open to others, or holds a secret in the clear", name, info.Mode())
		}
		return nil
	}))

	succeed(t, store.Close())
	store = openStore(t, dir)
	records := recordsOf(t, store)
	if diff := cmp.Diff([]*Record{kept}, records); diff != "" || !records[0].Properties.HasSecret() {
		t.Errorf("records differ, or lost their marks:\n%s", diff)
	}
	var source, url string
	stack, stackErr := store.Stack(ctx, "web")
	status, statusErr := store.Status(ctx, "web")
	approval, approvalErr := store.Approval(ctx, "web")
	succeed(t, stackErr, statusErr, approvalErr, store.Source(ctx, "web", &source), store.Setting(ctx, "url", &url))
	if !value.Value(stack.Outputs).Equal(kept.Properties) || status.Condition != Denied || approval.Digest != "abc" || source != "CANARY" || url != "CANARY" {
		t.Errorf("read back %+v, %+v, %+v, %q, %q", stack, status, approval, source, url)
	}
}

func TestPutIsAllOrNothingAndOutlivesItsContext(t *testing.T) {
	store := openStore(t, t.TempDir())
	lease, bad := acquire(t, store, "web"), newRecord("bad")
	bad.Properties = value.Unknown("")
	if lease.Put(t.Context(), newRecord("good"), bad) == nil || len(recordsOf(t, store)) > 0 {
		t.Error("half of a Put was stored")
	}
	stopped, stop := context.WithCancel(t.Context())
	stop()
	if err := lease.Put(stopped, newRecord("good")); err != nil || len(recordsOf(t, store)) != 1 {
		t.Errorf("a stop lost a record: %v", err)
	}
}

func TestAStackIsRemovedOnlyWhenEmpty(t *testing.T) {
	ctx, store := t.Context(), openStore(t, t.TempDir())
	lease, record := acquire(t, store, "web"), newRecord("server")
	succeed(t, lease.SaveStack(ctx, &Stack{}), lease.Put(ctx, record), acquire(t, store, "other").Forget(ctx, record.Mark))
	if lease.RemoveStack(ctx) == nil {
		t.Fatal("a stack went while it had a record")
	}
	succeed(t, lease.Forget(ctx, record.Mark), lease.RemoveStack(ctx))
	if _, err := store.Stack(ctx, "web"); !errors.Is(err, ErrNoStack) {
		t.Errorf("got %v", err)
	}
}

func TestOneWriterAtATime(t *testing.T) {
	dir := t.TempDir()
	one, other := openStore(t, dir), openStore(t, dir)
	first := acquire(t, one, "web")
	succeed(t, first.Put(t.Context(), newRecord("first")))

	ctx, giveUp := context.WithCancel(t.Context())
	if _, err := other.Acquire(ctx, "web", giveUp); !errors.Is(err, context.Canceled) {
		t.Fatalf("a second lease gave %v", err)
	}
	second, err := other.Acquire(t.Context(), "web", first.Release)
	succeed(t, err)
	defer second.Release()
	succeed(t, second.Put(t.Context(), newRecord("second")))
	if err := first.Put(t.Context(), newRecord("late")); !errors.Is(err, ErrLeaseLost) || len(recordsOf(t, one)) != 2 {
		t.Errorf("a write on the old lease gave %v", err)
	}
}

func TestOneDaemonAtATime(t *testing.T) {
	dir := t.TempDir()
	one, other := openStore(t, dir), openStore(t, dir)
	claim, err := one.ClaimDaemon(t.Context())
	succeed(t, err, one.Join(t.Context(), nil, nil))
	if _, err := other.ClaimDaemon(t.Context()); !errors.Is(err, ErrDaemonRunning) || !other.DaemonRunning() {
		t.Errorf("a second daemon got %v", err)
	}
	if succeed(t, claim.Close(), one.Close()); other.DaemonRunning() {
		t.Error("a daemon that stopped counts as running")
	}
}

func TestAStateThatCannotBeReadIsNeverTakenForEmpty(t *testing.T) {
	for want, damage := range map[string]func(*Store) error{
		"state.key is missing": func(s *Store) error { return os.Remove(filepath.Join(s.dir, defaultKeyFile)) },
		"state.key does not open": func(s *Store) error {
			return os.WriteFile(filepath.Join(s.dir, defaultKeyFile), make([]byte, keySize), 0o600)
		},
		"a newer Damper wrote it": func(s *Store) error {
			_, err := s.db.Exec(`INSERT INTO goose_db_version (version_id, is_applied) VALUES (9999, true)`)
			return err
		},
	} {
		store := openStore(t, t.TempDir())
		succeed(t, acquire(t, store, "web").Put(t.Context(), newRecord("server")), damage(store), store.Close())
		store, err := tryOpen(t, store.dir)
		if err == nil {
			_, err = store.Records(t.Context(), "web")
			store.Close()
		}
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
