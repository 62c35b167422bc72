// Package pgtest starts a PostgreSQL for tests, from Debian's package, in a temporary folder and on loopback.
package pgtest

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
)

// Password is that of the role in the URLs. No output may hold it.
const Password = "CANARY-of-postgres"

// Server is a cluster of its own.
type Server struct {
	// URL leads to a role that may create databases, and is no superuser.
	URL string

	t        testing.TB
	bin, dir string
	port     int
	owner    *syscall.Credential // nil for the present user
	process  *exec.Cmd
}

// Start returns a running server, which ends with the test.
func Start(t testing.TB) *Server {
	t.Helper()
	found, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb") // the pattern is valid
	if len(found) == 0 {
		t.Fatal("these tests need Debian's package postgresql")
	}
	s := &Server{t: t, bin: filepath.Dir(found[len(found)-1])}
	var err error
	s.dir, err = os.MkdirTemp("", "damper-postgres") //nolint:usetesting // another user has to reach it
	s.must(err)
	t.Cleanup(func() { s.Stop(); s.must(os.RemoveAll(s.dir)) })
	if os.Geteuid() == 0 { // PostgreSQL does not run as root
		nobody, err := user.Lookup("nobody")
		s.must(err)
		uid, uidErr := strconv.Atoi(nobody.Uid)
		gid, gidErr := strconv.Atoi(nobody.Gid)
		s.must(errors.Join(uidErr, gidErr, os.Chown(s.dir, uid, gid)))
		s.owner = &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	s.must(err)
	s.port = listener.Addr().(*net.TCPAddr).Port
	s.must(listener.Close())

	// The locale sorts text otherwise than by its bytes, as most do.
	output, err := s.command("initdb", "-D", "data", "-U", "postgres", "--no-sync", "--auth-local=trust", "--auth-host=scram-sha-256",
		"-E", "UTF8", "--locale=C", "--locale-provider=icu", "--icu-locale=en").CombinedOutput()
	if err != nil {
		t.Fatalf("initdb: %v\n%s", err, output)
	}
	s.Resume()
	s.must(Exec(t.Context(), s.adminURL(), fmt.Sprintf(`CREATE ROLE damper LOGIN CREATEDB PASSWORD '%s'`, Password)))
	s.URL = fmt.Sprintf("postgres://damper:%s@127.0.0.1:%d/postgres?sslmode=disable", Password, s.port)
	return s
}

func (s *Server) must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

func (s *Server) adminURL() string {
	return fmt.Sprintf("postgres://postgres@/postgres?host=%s&port=%d", s.dir, s.port)
}

func (s *Server) command(program string, args ...string) *exec.Cmd {
	cmd := exec.Command(filepath.Join(s.bin, program), args...)
	cmd.Dir, cmd.SysProcAttr = s.dir, &syscall.SysProcAttr{Credential: s.owner}
	return cmd
}

// Resume starts a server that has been stopped, and waits until it answers.
func (s *Server) Resume() {
	s.t.Helper()
	s.process = s.command("postgres", "-D", "data", "-h", "127.0.0.1", "-p", fmt.Sprint(s.port), "-k", s.dir, "-c", "fsync=off", "-c", "shared_buffers=16MB")
	s.must(s.process.Start())
	for deadline := time.Now().Add(2 * time.Minute); ; time.Sleep(50 * time.Millisecond) {
		if err := Exec(s.t.Context(), s.adminURL(), `SELECT 1`); err == nil || time.Now().After(deadline) {
			s.must(err)
			return
		}
	}
}

// Stop ends the server, and with it every connection.
func (s *Server) Stop() {
	if s.process != nil {
		s.must(errors.Join(s.process.Process.Signal(os.Interrupt), s.process.Wait()))
		s.process = nil
	}
}

// Database returns the URL of the database that goes by a key on the server at serverURL. It is empty at first.
func Database(t testing.TB, serverURL, key string) string {
	t.Helper()
	const exists = "42P04"
	name := fmt.Sprintf("test_%.8x", sha256.Sum256([]byte(key)))
	err := Exec(t.Context(), serverURL, `CREATE DATABASE `+name)
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok && refusal.Code == exists {
		err = nil
	}
	parsed, parseErr := url.Parse(serverURL)
	if err := errors.Join(err, parseErr); err != nil {
		t.Fatal(err)
	}
	parsed.Path = name
	return parsed.String()
}

// Exec runs a statement on a connection of its own, and scans its one row into targets if there are any.
func Exec(ctx context.Context, databaseURL, statement string, targets ...any) error {
	conn, err := pgx.Connect(ctx, databaseURL)
	if err != nil {
		return err
	}
	if len(targets) > 0 {
		err = conn.QueryRow(ctx, statement).Scan(targets...)
	} else {
		_, err = conn.Exec(ctx, statement)
	}
	return errors.Join(err, conn.Close(ctx))
}
