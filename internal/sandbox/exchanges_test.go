package sandbox_test

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"gopkg.in/yaml.v3"

	"github.com/damperhq/damper/internal/sandbox"
	"github.com/damperhq/damper/internal/sandbox/sandboxtest"
)

// The scripts in testdata hold the sandbox to the real services: they run here, and on the lab with
// the build tag "lab". Each line is one exchange:
//
//	[admin|other] [await] METHOD target [Header=value...] [body] -> status [pattern]
//
// Bodies and patterns are YAML. A pattern that is plain text must occur in the reply, headers included.
// A map matches one with at least its keys, and a list one of the same length in any order. The string
// "=x" matches anything and sets $x, and "absent" matches a missing key. An await repeats until it matches.
func TestExchanges(t *testing.T) {
	runScripts(t, time.Second, func(t *testing.T) map[string]*sandboxtest.Client {
		s := sandboxtest.Start(t, sandbox.Options{})
		return map[string]*sandboxtest.Client{"": s.Client, "other": s.Other, "admin": s.Admin}
	})
}

var exchangeLine = regexp.MustCompile(`^(?:(admin|other) )?(await )?([A-Z]+) (\S+)((?: [\w-]+=\S*)*)(?: (.*))? -> (\d+)(?: (.*))?$`)

func runScripts(t *testing.T, patience time.Duration, connect func(*testing.T) map[string]*sandboxtest.Client) {
	files, err := filepath.Glob("testdata/*.txt")
	if err != nil || len(files) == 0 {
		t.Fatalf("no scripts: %v", err)
	}
	for _, file := range files {
		t.Run(strings.TrimSuffix(filepath.Base(file), ".txt"), func(t *testing.T) {
			t.Parallel()
			text, err := os.ReadFile(file)
			if err != nil {
				t.Fatal(err)
			}
			s := &script{t: t, clients: connect(t), patience: patience}
			s.seed()
			for i, line := range strings.Split(string(text), "\n") {
				if line != "" && !strings.HasPrefix(line, "#") {
					s.place = fmt.Sprintf("%s:%d", file, i+1)
					start := time.Now()
					s.run(line)
					if took := time.Since(start); took > 20*time.Second {
						t.Logf("%s took %s", s.place, took.Round(time.Second))
					}
				}
			}
		})
	}
}

type script struct {
	t        *testing.T
	clients  map[string]*sandboxtest.Client
	patience time.Duration
	vars     map[string]string
	place    string
}

func (s *script) seed() {
	c := s.clients[""]
	s.vars = map[string]string{
		"name": "exchange-" + strings.ToLower(rand.Text()[:8]), "nothing": "00000000-0000-4000-8000-000000000000",
		"user": c.UserID(), "project": c.ProjectID(), "otherProject": s.clients["other"].ProjectID(),
		"public": c.ID("network/networks?name=public", "public"),
		"cirros": c.ID("image/images?name=cirros", "cirros"), "debian": c.ID("image/images?name=debian-12", "debian-12"),
		"tiny": c.ID("compute/flavors", "m1.tiny"), "small": c.ID("compute/flavors", "m1.small"),
	}
}

func (s *script) run(line string) {
	parts := exchangeLine.FindStringSubmatch(os.Expand(line, func(name string) string {
		if s.vars[name] == "" {
			s.t.Fatalf("%s: $%s is not set", s.place, name)
		}
		return s.vars[name]
	}))
	if parts == nil {
		s.t.Fatalf("%s: not an exchange", s.place)
	}
	client, awaits, method, target := s.clients[parts[1]], parts[2] != "", parts[3], parts[4]
	var headers []string
	for header := range strings.FieldsSeq(parts[5]) {
		name, value, _ := strings.Cut(header, "=")
		headers = append(headers, name, strings.ReplaceAll(value, "+", " "))
	}
	var reply sandboxtest.Reply
	matched := s.eventually(func() bool {
		reply = client.Do(method, target, s.decode(parts[6]), headers...)
		return !awaits || s.matches(reply, parts[7], parts[8])
	}) && s.matches(reply, parts[7], parts[8])
	if method == http.MethodPost && reply.Status < http.StatusBadRequest {
		s.removeLater(client, target, reply.JSON)
	}
	if !matched {
		s.t.Errorf("%s: %s\ngot %d %s", s.place, line, reply.Status, reply.Text)
	}
}

func (s *script) eventually(done func() bool) bool {
	for deadline := time.Now().Add(s.patience); !done(); time.Sleep(s.patience / 200) {
		if time.Now().After(deadline) {
			return false
		}
	}
	return true
}

// removeLater deletes what a POST made when the script ends, unless the script has done so.
func (s *script) removeLater(client *sandboxtest.Client, target string, made sandboxtest.Object) {
	for _, inner := range made {
		if inner, ok := inner.(sandboxtest.Object); ok && len(made) == 1 {
			made = inner
		}
	}
	id, _ := made["id"].(string)
	if id == "" || strings.HasSuffix(target, "/action") {
		return
	}
	s.t.Cleanup(func() {
		var reply sandboxtest.Reply
		if !s.eventually(func() bool {
			reply = client.Do(http.MethodDelete, target+"/"+id, nil)
			return reply.Status == http.StatusNotFound
		}) {
			s.t.Errorf("%s/%s is left: %d %s", target, id, reply.Status, reply.Text)
		}
	})
}

// decode gives YAML the types that JSON has.
func (s *script) decode(text string) (v any) {
	if err := yaml.Unmarshal([]byte(text), &v); err != nil {
		s.t.Fatalf("%s: %v", s.place, err)
	}
	data, err := json.Marshal(v)
	if err != nil || json.Unmarshal(data, &v) != nil {
		s.t.Fatalf("%s: %s is not JSON", s.place, text)
	}
	return v
}

func (s *script) matches(reply sandboxtest.Reply, status, pattern string) bool {
	if strconv.Itoa(reply.Status) != status {
		return false
	}
	if !strings.HasPrefix(pattern, "{") {
		var whole strings.Builder
		_ = reply.Header.Write(&whole)
		return strings.Contains(whole.String()+reply.Text, pattern)
	}
	return s.fits(reply.JSON, s.decode(pattern))
}

func (s *script) fits(got, want any) bool {
	switch want := want.(type) {
	case map[string]any:
		have, ok := got.(map[string]any)
		for key, pattern := range want {
			v, present := have[key]
			// Every key is tried, so that one mismatch leaves no variable unset.
			ok = (present && s.fits(v, pattern) || !present && pattern == "absent") && ok
		}
		return ok
	case []any:
		have, ok := got.([]any)
		return ok && len(have) == len(want) && !slices.ContainsFunc(want, func(pattern any) bool {
			return !slices.ContainsFunc(have, func(v any) bool { return s.fits(v, pattern) })
		})
	case string:
		if name, captures := strings.CutPrefix(want, "="); captures {
			s.vars[name] = fmt.Sprint(got)
			return got != nil
		}
	}
	return got == want
}
