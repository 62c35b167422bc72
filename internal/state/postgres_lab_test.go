//go:build lab

package state

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgproto3"
	"golang.org/x/sync/errgroup"

	"github.com/damperhq/damper/internal/state/pgtest"
)

// cluster is the stores of several hosts on one database.
type cluster struct {
	*testing.T
	Database
}

func newCluster(t *testing.T, server *pgtest.Server) cluster {
	return cluster{t, Database{URL: pgtest.Database(t, server.URL, t.Name()), KeyFile: filepath.Join(t.TempDir(), "key"), Create: true}}
}

func (c cluster) connect() (*Store, error) {
	c.Dir = c.TempDir()
	store, err := Connect(c.Context(), c.Database)
	if err == nil {
		c.Cleanup(func() { store.Close() })
	}
	return store, err
}

func (c cluster) host() *Store {
	c.Helper()
	store, err := c.connect()
	succeed(c.T, err)
	return store
}

func (c cluster) daemon(fitness Fitness) *Store {
	store := c.host()
	succeed(c.T, store.Join(c.Context(), []string{"origin"}, map[string]string{"the branch": "main"}))
	store.Offer("origin", fitness)
	return store
}

// expire ends a store's tenure on the database's clock, behind its back.
func (c cluster) expire(store *Store) {
	succeed(c.T, pgtest.Exec(c.Context(), c.URL, fmt.Sprintf(`UPDATE damper.tenures SET expires = now() WHERE id = '%s'`, store.pg.tenure.Load().id)))
}

func (c cluster) eventually(what string, holds func() bool) {
	c.Helper()
	for deadline := time.Now().Add(2 * time.Minute); !holds(); time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			c.Fatalf("it never came to be that %s", what)
		}
	}
}

func (c cluster) refused(err error, want string) {
	c.Helper()
	if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), pgtest.Password) {
		c.Errorf("got %v, want %q", err, want)
	}
}

func TestPostgreSQL(t *testing.T) {
	if os.Getenv(onPostgreSQL) != "" {
		t.Skip("this is the run that it has started")
	}
	server := pgtest.Start(t)
	t.Run("the whole suite passes", func(t *testing.T) {
		suite := exec.CommandContext(t.Context(), os.Args[0], "-test.v")
		suite.Env = append(os.Environ(), onPostgreSQL+"="+server.URL)
		if output, err := suite.CombinedOutput(); err != nil || !strings.Contains(string(output), "--- PASS: TestOneWriterAtATime") {
			t.Errorf("%v\n%s", err, output)
		}
	})
	for name, test := range map[string]func(cluster){
		"a lease that has run out writes nothing":        leaseThatRanOut,
		"a writer that stops holds nobody up":            writerThatStops,
		"hosts start together, and need the same key":    sameKey,
		"edits of one row do not overwrite one another":  concurrentEdits,
		"each stack falls to one of the fittest daemons": sharing,
		"an earlier fetch never moves the head":          heads,
		"text sorts by its bytes":                        sorting,
		"a move takes everything":                        moving,
		"a move that fails loses nothing":                failedMoves,
		"a server that goes silent is given up":          silence,
		"a lost connection is survived":                  func(c cluster) { outage(c, server) },
	} {
		t.Run(name, func(t *testing.T) { test(newCluster(t, server)) })
	}
}

func leaseThatRanOut(c cluster) {
	c.Lease = time.Hour // so that only the database knows
	old, next := c.host(), c.host()
	lease, idle, record := acquire(c.T, old, "web"), acquire(c.T, old, "idle"), newRecord("first")
	pass, unbind := lease.Bind(c.Context())
	defer unbind()
	script, stop := Outlast(pass)
	defer stop()
	worker, _, err := old.Enlist(pass)
	succeed(c.T, err, lease.Put(pass, record))
	if !next.Alive(worker) {
		c.Error("a worker counts as gone from the start")
	}

	taken, err := next.Acquire(c.Context(), "web", func() { c.expire(old) })
	succeed(c.T, err)
	defer taken.Release()
	_, inboxErr := old.OpenInbox(pass, record.Mark, HandleRole, "")
	for what, err := range map[string]error{
		"a record": lease.Put(c.Context(), newRecord("late")), "a first write": idle.SaveStack(c.Context(), &Stack{}),
		"an inbox": inboxErr, "a journal": old.SaveOperation(script, "web", &Operation{ID: "late"}),
	} {
		if !errors.Is(err, ErrLeaseLost) {
			c.Errorf("%s gave %v", what, err)
		}
	}
	<-pass.Done()
	<-script.Done()
	if len(recordsOf(c.T, next)) != 1 || next.Alive(worker) {
		c.Error("the old holder has written, or counts as alive")
	}
	lease.Release()
	waited, giveUp := context.WithCancel(c.Context())
	if _, err := old.Acquire(waited, "web", giveUp); !errors.Is(err, context.Canceled) {
		c.Errorf("the old holder's release freed the new one's lease: %v", err)
	}
	succeed(c.T, acquire(c.T, old, "idle").SaveStack(c.Context(), &Stack{}))
}

func writerThatStops(c cluster) {
	c.Lease = 6 * time.Second
	frozen, other := c.host(), c.daemon(Current)
	lease, tries := acquire(c.T, frozen, "web"), 0
	err := lease.write(c.Context(), func(ctx context.Context, tx *sql.Tx) error {
		_, err := tx.ExecContext(ctx, `INSERT INTO settings (name, body) VALUES ('late', '')`)
		if tries++; tries == 1 { // it stands still here while all this happens
			c.expire(frozen)
			succeed(c.T, err, acquire(c.T, other, "web").Put(c.Context(), newRecord("taken")))
		}
		return err
	})
	if late, _ := pairs[string, string](c.Context(), other.db, `SELECT name, name FROM settings`); err == nil || len(late) > 0 {
		c.Errorf("the frozen transaction gave %v, and left %v", err, late)
	}

	// The server has no timeout for a client that stops between a statement and its Sync.
	conn, err := pgx.Connect(c.Context(), c.URL)
	succeed(c.T, err)
	defer conn.Close(c.Context())
	_, err = conn.Exec(c.Context(), fmt.Sprintf(`BEGIN; SELECT pg_advisory_xact_lock(%d)`, writingLock))
	conn.PgConn().Frontend().SendParse(&pgproto3.Parse{Query: `SELECT 1`})
	succeed(c.T, err, conn.PgConn().Frontend().Flush(), other.Remember(c.Context(), "after", "all"))
}

func sameKey(c cluster) {
	c.Create = false
	if _, err := c.connect(); !errors.Is(err, ErrNoState) {
		c.Errorf("an empty database gave %v", err)
	}
	c.Create = true
	var starting sync.WaitGroup
	for range 3 {
		starting.Go(func() {
			if _, err := c.connect(); err != nil {
				c.Error(err)
			}
		})
	}
	starting.Wait()

	bystander, rotating := c.host(), c.host()
	succeed(c.T, rotating.Remember(c.Context(), "before", "it"), rotating.RotateKey(c.Context()))
	c.refused(bystander.Remember(c.Context(), "after", "it"), "the state's key has been changed")

	c.KeyFile = filepath.Join(c.TempDir(), "other")
	_, err := c.connect()
	c.refused(err, "other is missing; every host needs a copy")
	succeed(c.T, os.WriteFile(c.KeyFile, newKey(), 0o600))
	_, err = c.connect()
	c.refused(err, "other does not open the state")
	c.URL = strings.Replace(c.URL, pgtest.Password, pgtest.Password+"-wrong", 1)
	_, err = c.connect()
	c.refused(err, "password authentication failed")
}

func concurrentEdits(c cluster) {
	hosts, record := []*Store{c.host(), c.host(), c.host()}, newRecord("handle")
	succeed(c.T, acquire(c.T, hosts[0], "web").Put(c.Context(), record))
	_, err := hosts[0].OpenInbox(c.Context(), record.Mark, HandleRole, "")
	succeed(c.T, err)
	var guests sync.WaitGroup
	for i := range 30 {
		guests.Go(func() {
			if err := hosts[i%3].ChangeInbox(c.Context(), record.Mark, func(inbox *Inbox) error { inbox.Group.Size++; return nil }); err != nil {
				c.Error(err)
			}
		})
	}
	guests.Wait()
	if inbox, err := hosts[1].Inbox(c.Context(), record.Mark); err != nil || inbox.Group.Size != 30 {
		c.Errorf("got %+v, %v", inbox, err)
	}
}

func sharing(c cluster) {
	daemons := []*Store{c.daemon(Current), c.daemon(Current), c.daemon(Behind)}
	tended := func(want ...bool) func() bool {
		return func() bool {
			has, total := make([]bool, len(daemons)), 0
			for i, daemon := range daemons {
				for stack := range 100 {
					if daemon.Tends("origin", fmt.Sprint(stack)) {
						has[i], total = true, total+1
					}
				}
			}
			return total == 100 && slices.Equal(has, want)
		}
	}
	c.eventually("the current ones share", tended(true, true, false))
	succeed(c.T, daemons[0].Close())
	c.eventually("one has all", tended(false, true, false))
	daemons[1].Offer("origin", Absent)
	c.eventually("the last one stands in", tended(false, false, true))
	if daemons[2].Tends("elsewhere", "web") {
		c.Error("a daemon tends a repository that it does not follow")
	}
	c.refused(c.host().Join(c.Context(), nil, map[string]string{"the branch": "next"}), `the branch is "next" here, and "main" for a daemon that runs`)
}

func heads(c cluster) {
	slow, quick := c.daemon(Current), c.daemon(Current)
	head := func(store *Store) Head {
		head, err := store.Head(c.Context(), "origin")
		succeed(c.T, err)
		return head
	}
	for _, newer := range []string{"first", "second", "first"} {
		before := head(slow)
		succeed(c.T, quick.Advance(c.Context(), head(quick), newer), slow.Advance(c.Context(), before, newer))
		if err := slow.Advance(c.Context(), before, "older"); !errors.Is(err, ErrOvertaken) || head(slow).Revision != newer {
			c.Errorf("got %v, and the head is %s", err, head(slow).Revision)
		}
	}
	before := head(slow)
	c.expire(slow)
	if err := slow.Advance(c.Context(), before, "from before a freeze"); !errors.Is(err, ErrOvertaken) {
		c.Errorf("got %v", err)
	}
}

func sorting(c cluster) {
	store := c.host()
	succeed(c.T, acquire(c.T, store, "web").Put(c.Context(), newRecord("a"), newRecord("B")))
	if records := recordsOf(c.T, store); records[0].Address != "B" {
		c.Errorf("%s comes first", records[0].Address)
	}
}

func outage(c cluster, server *pgtest.Server) {
	c.Lease = time.Minute
	patient, sender := c.daemon(Current), c.host()
	lease := acquire(c.T, patient, "web")
	c.Lease = ShortestLease
	hasty := c.daemon(Current)
	pass, unbind := acquire(c.T, hasty, "other").Bind(c.Context())
	defer unbind()
	var heard sync.Map
	defer hasty.Subscribe(PassWanted, func(subject string) { heard.Store(subject, true) })()

	server.Stop()
	var calls errgroup.Group
	for _, call := range []func(context.Context) error{
		func(ctx context.Context) error { return lease.Put(ctx, newRecord("during")) },
		func(ctx context.Context) error { _, err := patient.Boards(ctx); return err },
		func(ctx context.Context) error { _, err := patient.Serials(ctx); return err },
		func(ctx context.Context) error { _, err := patient.Tickets(ctx); return err },
		func(ctx context.Context) error { _, err := patient.Progress(ctx, "web"); return err },
		func(ctx context.Context) error { _, err := patient.Told(ctx, "chat"); return err },
	} {
		calls.Go(func() error { return call(c.Context()) })
	}
	<-pass.Done()
	c.eventually("the trouble is known", func() bool { return hasty.Trouble() != nil && !hasty.Tends("origin", "web") })
	server.Resume()
	succeed(c.T, calls.Wait())
	c.eventually("the daemon is back, and hears news", func() bool {
		sender.Notify(c.Context(), PassWanted, "web")
		_, ok := heard.Load("web")
		return ok && hasty.Trouble() == nil
	})
	succeed(c.T, acquire(c.T, patient, "other").SaveStack(c.Context(), &Stack{}))
}

// silence stands for a failover: the old connections stay open and carry nothing, and new ones work.
func silence(c cluster) {
	server, err := url.Parse(c.URL)
	listener, listenErr := net.Listen("tcp", "127.0.0.1:0")
	succeed(c.T, err, listenErr)
	defer listener.Close()
	var era atomic.Int64 // nothing passes in an odd one, or on a connection from an earlier one
	relay := func(to, from net.Conn, born int64) {
		defer from.Close()
		for buffer := make([]byte, 1<<16); ; {
			n, err := from.Read(buffer)
			if err != nil {
				return
			}
			if born%2 == 0 && era.Load() == born {
				_, _ = to.Write(buffer[:n])
			}
		}
	}
	go func() {
		for near, err := listener.Accept(); err == nil; near, err = listener.Accept() {
			if far, err := net.Dial("tcp", server.Host); err == nil {
				go relay(near, far, era.Load())
				go relay(far, near, era.Load())
			}
		}
	}()
	c.URL, c.Lease = strings.Replace(c.URL, server.Host, listener.Addr().String(), 1), 3*time.Second
	store := c.daemon(Current)
	c.eventually("it tends", func() bool { return store.Tends("origin", "web") })
	lease := acquire(c.T, store, "web")

	era.Add(1)
	var stuck sync.WaitGroup
	stuck.Go(func() { _, _ = store.db.ExecContext(context.WithoutCancel(c.Context()), `SELECT 1`) })
	if err := lease.Put(c.Context(), newRecord("unheard")); !errors.Is(err, ErrLeaseLost) {
		c.Errorf("a write gave %v", err)
	}
	stuck.Wait()
	era.Add(1)
	c.eventually("it tends again", func() bool { return store.Tends("origin", "web") })
	succeed(c.T, acquire(c.T, store, "web").Put(c.Context(), newRecord("heard")))
}

// BenchmarkLease is all that an idle pass writes.
func BenchmarkLease(b *testing.B) {
	store, err := Connect(b.Context(), Database{URL: pgtest.Database(b, pgtest.Start(b).URL, "bench"), Dir: b.TempDir(), Create: true})
	if err != nil {
		b.Fatal(err)
	}
	defer store.Close()
	for b.Loop() {
		lease, err := store.Acquire(b.Context(), "web", nil)
		if err != nil {
			b.Fatal(err)
		}
		lease.Release()
	}
}

// fill puts a row in every table of a SQLite state, whatever migrations have been added, and returns its folder.
func (c cluster) fill() string {
	dir := c.TempDir()
	store := openStore(c.T, dir)
	tables, err := tablesOf(c.Context(), store.db)
	sealed, sealErr := store.seal(struct{}{})
	succeed(c.T, err, sealErr)
	for _, table := range tables {
		columns, err := pairs[string, string](c.Context(), store.db, fmt.Sprintf(`SELECT name, type FROM pragma_table_info('%s')`, table))
		var marks []string
		var values []any
		for i, column := range columns {
			value, known := map[string]any{"TEXT": "Ünïcode", "BIGINT": int64(1) << 62, "BYTEA": sealed}[column.second]
			if !known {
				c.Fatalf("%s.%s is of type %s, which a move may not keep", table, column.first, column.second)
			}
			marks, values = append(marks, fmt.Sprint("$", i+1)), append(values, value)
		}
		succeed(c.T, err, store.exec(c.Context(), fmt.Sprintf(`INSERT INTO %s VALUES (%s)`, table, strings.Join(marks, ", ")), values...))
	}
	succeed(c.T, acquire(c.T, store, "web").Put(c.Context(), newRecord("server")), store.Close())
	return dir
}

// dump returns every row of a SQLite file.
func (c cluster) dump(file string) map[string][]string {
	db, err := sql.Open("sqlite", file)
	succeed(c.T, err)
	defer db.Close()
	tables, err := pairs[string, string](c.Context(), db, `SELECT t.name, group_concat('quote(' || c.name || ')', ' || ')
		FROM sqlite_schema t, pragma_table_info(t.name) c WHERE t.type = 'table' AND t.name <> 'goose_db_version' GROUP BY t.name`)
	succeed(c.T, err)
	all := map[string][]string{}
	for _, table := range tables {
		rows, err := pairs[string, int](c.Context(), db, fmt.Sprintf(`SELECT %s, 0 FROM %s ORDER BY 1`, table.second, table.first))
		if succeed(c.T, err); len(rows) == 0 {
			c.Errorf("%s is empty", table.first)
		}
		for _, row := range rows {
			all[table.first] = append(all[table.first], row.first)
		}
	}
	return all
}

func moving(c cluster) {
	dir, restored := c.fill(), c.TempDir()
	before := c.dump(filepath.Join(dir, databaseFile))
	c.KeyFile = filepath.Join(dir, defaultKeyFile)
	_, err := Connect(c.Context(), Database{URL: c.URL, Dir: dir, Create: true})
	c.refused(err, "bring that state over with damper state move")

	moved, err := Move(c.Context(), dir, "", c.URL)
	again, againErr := Move(c.Context(), dir, "", c.URL)
	if succeed(c.T, err, againErr); moved.Rows <= len(before) || again.Rows != 0 {
		c.Errorf("moved %d rows, and then %d", moved.Rows, again.Rows)
	}
	_, err = Open(c.Context(), dir)
	c.refused(err, "it has moved to postgres://damper@127.0.0.1")
	_, err = Move(c.Context(), dir, "", pgtest.Database(c.T, c.URL, dir))
	c.refused(err, "it has moved to")

	store := c.host()
	succeed(c.T, store.Backup(c.Context(), filepath.Join(restored, databaseFile)))
	if diff := cmp.Diff(before, c.dump(filepath.Join(restored, databaseFile))); diff != "" || len(recordsOf(c.T, store)) != 1 {
		c.Errorf("there and back again:\n%s", diff)
	}
	_, err = Move(c.Context(), restored, c.KeyFile, pgtest.Database(c.T, c.URL, restored))
	succeed(c.T, err, store.RotateKey(c.Context()), c.host().checkKey(c.Context()))
}

func failedMoves(c cluster) {
	dir := c.fill()
	move := func(keyFile, want string) {
		c.Helper()
		_, err := Move(c.Context(), dir, keyFile, c.URL)
		c.refused(err, want)
	}
	store := openStore(c.T, dir)
	move("", "stop the daemon first")
	succeed(c.T, store.Remember(c.Context(), "not \xff text", "to PostgreSQL"), store.Close(), os.WriteFile(c.KeyFile, newKey(), 0o600))
	move(c.KeyFile, "does not open the state")
	move("", "copy the table settings")
	c.Create = false
	if _, err := c.connect(); !errors.Is(err, ErrNoState) {
		c.Error("half a move has left a state")
	}
	c.Create = true
	c.host()
	move("", "it holds a state already")
	if len(recordsOf(c.T, openStore(c.T, dir))) != 1 {
		c.Error("the old state has lost its record")
	}
}
