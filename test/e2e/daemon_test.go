//go:build lab

package e2e

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/damperhq/damper/internal/state"
)

const patience = 10 * time.Minute

// daemon is `damper run`, following a bare repository that the test pushes to with git.
type daemon struct {
	dir, work, log string
	env            []string
	process        *exec.Cmd
	head           string
}

func startDaemon(t *testing.T, env []string, flags ...string) *daemon {
	dir := t.TempDir()
	d := &daemon{dir: dir, work: filepath.Join(dir, "work"), log: filepath.Join(dir, "log")}
	d.env = append(append(os.Environ(), env...), "DAMPER_STATE="+filepath.Join(dir, "state"))
	d.run(t, ".", "go", "build", "-o", filepath.Join(dir, "damper"), "../../cmd/damper")
	d.run(t, dir, "git", "init", "--bare", "--initial-branch=main", "origin.git")
	d.run(t, dir, "git", "clone", "origin.git", "work")

	log, err := os.Create(d.log)
	must(t, err)
	defer log.Close()
	d.process = exec.Command(filepath.Join(dir, "damper"), append([]string{"run", "--repo", filepath.Join(dir, "origin.git"), "--verbose"}, flags...)...)
	d.process.Env, d.process.Stderr = d.env, log
	must(t, d.process.Start())
	t.Cleanup(func() {
		d.stop(t)
		if t.Failed() {
			t.Log(d.logged(t))
		}
		for _, status := range d.statuses(t) {
			d.damper(t, "destroy", "--yes", "--stack", status.Stack)
		}
	})
	d.awaitLog(t, 0, "msg=started")
	return d
}

func (d *daemon) stop(t *testing.T) {
	if d.process.ProcessState == nil {
		must(t, d.process.Process.Signal(syscall.SIGTERM))
		must(t, d.process.Wait())
	}
}

func (d *daemon) run(t *testing.T, dir, program string, args ...string) string {
	t.Helper()
	var complaints strings.Builder
	cmd := exec.Command(program, args...)
	cmd.Dir, cmd.Env, cmd.Stderr = dir, d.env, &complaints
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s %s: %v\n%s%s", program, args, err, out, &complaints)
	}
	return string(out)
}

func (d *daemon) damper(t *testing.T, args ...string) string {
	t.Helper()
	return d.run(t, d.dir, filepath.Join(d.dir, "damper"), args...)
}

func (d *daemon) write(t *testing.T, name, content string) {
	must(t, os.WriteFile(filepath.Join(d.work, name), []byte(content), 0o600))
}

func (d *daemon) push(t *testing.T, subject string) {
	d.run(t, d.work, "git", "add", "--all")
	d.run(t, d.work, "git", "-c", "user.name=Test", "-c", "user.email=test@example.org", "commit", "--message", subject)
	d.run(t, d.work, "git", "push", "origin", "HEAD:main")
	d.head = strings.TrimSpace(d.run(t, d.work, "git", "rev-parse", "HEAD"))
}

func (d *daemon) statuses(t *testing.T) []state.Status {
	var document struct{ Stacks []state.Status }
	must(t, json.Unmarshal([]byte(d.damper(t, "status", "--format", "json")), &document))
	return document.Stacks
}

// await returns a stack's status once it has come to a condition at the pushed commit.
func (d *daemon) await(t *testing.T, stack string, condition state.Condition) (found state.Status) {
	t.Helper()
	eventually(t, stack+" is "+string(condition), func() bool {
		for _, status := range d.statuses(t) {
			if status.Stack == stack && status.Revision == d.head {
				found = status
			}
		}
		if found.Condition == state.Failed || found.Condition == state.InvalidTemplate {
			t.Fatalf("%s is %s: %q", stack, found.Condition, found.Problems)
		}
		return found.Condition == condition
	})
	return found
}

func (d *daemon) logged(t *testing.T) string {
	log, err := os.ReadFile(d.log)
	must(t, err)
	return string(log)
}

// awaitLog waits for text to be logged past an offset, and returns the offset just behind it.
func (d *daemon) awaitLog(t *testing.T, from int, text string) (end int) {
	t.Helper()
	eventually(t, "the log has "+text, func() bool {
		at := strings.Index(d.logged(t)[from:], text)
		end = from + at + len(text)
		return at >= 0
	})
	return end
}

// awaitIdlePass waits for a whole pass over a stack that makes no change.
func (d *daemon) awaitIdlePass(t *testing.T, stack string) {
	t.Helper()
	idle := `msg="nothing new" stack=` + stack
	d.awaitLog(t, d.awaitLog(t, len(d.logged(t)), idle), idle)
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(time.Second) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}
