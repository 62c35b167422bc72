package runner

import (
	"errors"
	"io/fs"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/damperhq/damper/internal/remote/remotetest"
	"github.com/damperhq/damper/internal/value"
	"github.com/damperhq/damper/providers/script/internal/confine"
)

// bench is a job, and the machine that it runs on.
type bench struct {
	*testing.T
	Runner
	job    Job
	server *remotetest.Server
	files  map[string]string
	logged []string
}

func parseJSON(text string) (v value.Value) {
	if err := v.UnmarshalJSON([]byte(text)); err != nil {
		panic(err)
	}
	return v
}

func newBench(t *testing.T, task Task) *bench {
	b := &bench{T: t, server: remotetest.Start(t), files: map[string]string{}}
	b.Runner = Runner{KnownHosts: []string{b.server.KnownHosts}, Unconfined: confine.Available() != nil}
	database := &Instance{ID: "db_1", Node: "db", Types: []string{"Root", "Database"}, Runtime: parseJSON(`{"port": 5432}`)}
	b.job = Job{
		Task: task, Deployment: "shop: eu/1", Blueprint: "shop", Operation: "cloudify.interfaces.lifecycle.create", Retry: 2, MaxRetries: 5,
		Instance: &Instance{
			ID: "web_1", Node: "web", Types: []string{"Root", "Web"}, HostIP: b.server.Host,
			Properties:    parseJSON(`{"port": 80, "tls": false, "tags": ["a", {"b-c": "é"}]}`),
			Relationships: []Relationship{{Types: []string{"depends_on", "connected_to"}, Target: database}},
		},
		Read: func(name string) ([]byte, error) {
			if text, ok := b.files[name]; ok {
				return []byte(text), nil
			}
			return nil, &fs.PathError{Op: "open", Path: name, Err: fs.ErrNotExist}
		},
		Log: func(level, line string) { b.logged = append(b.logged, level+" "+line) },
	}
	if task == FabricScript || task == FabricCommands {
		b.set("fabric_env", map[string]any{"host_string": remotetest.User + "@" + b.server.Address(), "key_filename": b.server.KeyFile})
	}
	return b
}

// everywhere runs test in each of the three places where a script can run.
func everywhere(t *testing.T, test func(*bench)) {
	t.Parallel()
	t.Run("ops host", func(t *testing.T) { test(newBench(t, Script)) })
	t.Run("fabric", func(t *testing.T) { test(newBench(t, FabricScript)) })
	t.Run("agent", func(t *testing.T) { test(newBench(t, Script).withAgent()) })
}

func (b *bench) withAgent() *bench {
	b.job.Agent = value.Of(map[string]any{"user": remotetest.User, "key": b.server.Key, "port": b.server.Port, "install_method": "remote"})
	return b
}

func (b *bench) set(input string, data any) { b.job.Inputs = b.job.Inputs.With(input, value.Of(data)) }

func (b *bench) load(name, text string) {
	if strings.HasSuffix(name, ".py") {
		if _, err := os.Stat("/usr/bin/python3"); err != nil {
			b.Skip("this test needs the system's python3")
		}
		text = "#!/usr/bin/env python\n" + text
	}
	b.files[name] = text
	b.set("script_path", name)
}

func (b *bench) run() (Result, *Error) {
	b.logged = nil
	result, err := b.Runner.Run(b.Context(), b.job)
	failure, _ := errors.AsType[*Error](err)
	return result, failure
}

func (b *bench) succeed() Result {
	b.Helper()
	result, err := b.run()
	if err != nil {
		b.Fatalf("%v\n%s", err, strings.Join(b.logged, "\n"))
	}
	return result
}

func (b *bench) script(name, text string) Result {
	b.Helper()
	b.load(name, text)
	return b.succeed()
}

func (b *bench) fail(want string) Error {
	b.Helper()
	_, err := b.run()
	if err == nil || !strings.Contains(err.Error(), want) {
		b.Fatalf("got error %v, want %q\n%s", err, want, strings.Join(b.logged, "\n"))
	}
	return *err
}

// printed returns the lines of one level.
func (b *bench) printed(level string) []string {
	var lines []string
	for _, line := range b.logged {
		if text, ok := strings.CutPrefix(line, level+" "); ok {
			lines = append(lines, text)
		}
	}
	return lines
}

func (b *bench) wantPrinted(level string, want ...string) {
	b.Helper()
	if got := b.printed(level); !slices.Equal(got, want) {
		b.Errorf("%s is %q, want %q\n%s", level, got, want, strings.Join(b.logged, "\n"))
	}
}

func (b *bench) wantValue(got value.Value, want string) {
	b.Helper()
	if !got.Equal(parseJSON(want)) {
		b.Errorf("got %s, want %s", got, want)
	}
}

func (b *bench) eventually(what string, holds func() bool) {
	b.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			b.Fatalf("gave up waiting until %s", what)
		}
	}
}
