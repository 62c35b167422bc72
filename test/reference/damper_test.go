//go:build lab

package reference

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/damperhq/damper/internal/state"
)

const patience = 10 * time.Minute

var binary string

func TestMain(m *testing.M) {
	if err := build(m.Run); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func build(then func() int) error {
	if os.Getenv("LAB") == "" {
		return errors.New(`these tests need the lab: test/lab/lab up && eval "$(test/lab/lab env)"`)
	}
	folder, err := os.MkdirTemp("", "damper-reference")
	if err != nil {
		return err
	}
	defer os.RemoveAll(folder)
	binary = filepath.Join(folder, "damper")
	if out, err := exec.Command("go", "build", "-o", binary, "../../cmd/damper").CombinedOutput(); err != nil {
		return fmt.Errorf("%w\n%s", err, out)
	}
	then()
	return nil
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// site is a repository with one stack, the state that Damper keeps of it, and the guests of its servers.
type site struct {
	t                 *testing.T
	stack, repository string
	store             *state.Store
	address           string
	listen            []string // flags

	guestEnv []string
	work     func(*guest, job) map[string]any
	guests   map[string]*guest // by the server's ID
	signals  int
}

func newSite(t *testing.T, folder string) *site {
	s := &site{t: t, stack: "reference-" + strings.ToLower(rand.Text()[:6]), repository: t.TempDir(), work: pretend, guests: map[string]*guest{}}
	must(t, os.CopyFS(s.repository, os.DirFS(folder)))
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	s.address = listener.Addr().String()
	s.listen = []string{"--listen", s.address}
	must(t, listener.Close())

	s.store, err = state.Open(t.Context(), t.TempDir())
	must(t, err)
	t.Cleanup(func() {
		if len(s.records()) > 0 {
			s.attend(nil, "destroy", "--yes", "--stack", s.stack)
		}
		s.store.Close()
	})
	return s
}

// declare writes damper.yaml, with the stack's settings in flow style.
func (s *site) declare(settings, more string) {
	manifest := fmt.Sprintf("stacks:\n  %s: {cloud: lab, %s}\n%s", s.stack, settings, more)
	must(s.t, os.WriteFile(filepath.Join(s.repository, "damper.yaml"), []byte(manifest), 0o600))
}

func (s *site) records() []*state.Record {
	records, err := s.store.Records(context.Background(), s.stack)
	must(s.t, err)
	return records
}

func (s *site) command(ctx context.Context, args []string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, binary, append(args, "--state", s.store.Dir())...)
	cmd.Dir = s.repository
	return cmd
}

// secret matches the hidden parameters of the reference systems, and the token in a guest's URL.
var secret = regexp.MustCompile(`CANARY-rhn|/guest/\w|X-Auth-Token: \w`)

// damper runs a command that waits for no guest, and checks its exit status.
func (s *site) damper(status int, args ...string) string {
	s.t.Helper()
	cmd := s.command(s.t.Context(), args)
	out, err := cmd.CombinedOutput()
	if cmd.ProcessState.ExitCode() != status || secret.Match(out) {
		s.t.Fatalf("damper %s should exit with %d and show no secret: %v\n%s", args, status, err, out)
	}
	return string(out)
}

func (s *site) outputs() (outputs map[string]any) {
	must(s.t, json.Unmarshal([]byte(s.damper(0, "output", "--stack", s.stack, "--format", "json")), &outputs))
	return outputs
}

// attend runs a command that must succeed, and plays the guests meanwhile.
// If crash is not nil, the guests are held back, and the process is killed once crash returns true.
func (s *site) attend(crash func() bool, args ...string) {
	s.t.Helper()
	ctx, kill := context.WithTimeout(context.Background(), patience)
	var out bytes.Buffer
	cmd := s.command(ctx, slices.Concat(args, s.listen, []string{"--verbose"}))
	cmd.Stdout, cmd.Stderr = &out, &out
	must(s.t, cmd.Start())
	var err error
	ended := make(chan struct{})
	go func() { err = cmd.Wait(); close(ended) }()
	defer func() {
		kill()
		<-ended
		s.t.Logf("damper %s\n%s", args[0], &out)
	}()

	for {
		select {
		case <-ended:
			if err != nil || crash != nil || secret.Match(out.Bytes()) {
				s.t.Fatalf("damper %s should succeed, after its guests and with no secret shown: %v", args, err)
			}
			return
		case <-time.After(time.Second):
		}
		if crash == nil {
			s.playGuests()
		} else if crash() {
			return
		}
	}
}

// playGuests boots each server that has become active, and lets each poll.
func (s *site) playGuests() {
	for _, record := range s.records() {
		if record.Type != "OS::Nova::Server" || record.Phase != state.Settled {
			continue
		}
		if s.guests[record.ID] == nil {
			if s.guests[record.ID] = boot(s.t, record.ID, s.guestEnv); s.guests[record.ID].signal(s.address) {
				s.signals++
			}
		}
		s.guests[record.ID].poll(s.work)
	}
}

// traces returns what would give the stack's objects away: its name, and their IDs and marks.
func (s *site) traces() []string {
	words := []string{s.stack}
	for _, record := range s.records() {
		words = append(words, string(record.Mark), record.ID)
	}
	return slices.DeleteFunc(words, func(word string) bool { return word == "" })
}

// destroy removes the stack, and checks that neither the cloud nor the state has anything left of it.
func (s *site) destroy() {
	s.t.Helper()
	traces := s.traces()
	s.attend(nil, "destroy", "--yes", "--stack", s.stack)
	if left := census(s.t, traces); len(left)+len(s.records()) > 0 {
		s.t.Errorf("left behind: %v, and %d records", left, len(s.records()))
	}
}
