//go:build lab

package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/damperhq/damper/internal/api"
	"github.com/damperhq/damper/internal/sandbox"
	"github.com/damperhq/damper/internal/sandbox/sandboxtest"
	"github.com/damperhq/damper/internal/server"
	"github.com/damperhq/damper/internal/state"
	"github.com/damperhq/damper/internal/state/pgtest"
)

// fleet is daemons, each a process, on one PostgreSQL, one git server and one sandbox.
type fleet struct {
	*testing.T
	postgres       *pgtest.Server
	cloud          *sandboxtest.Sandbox
	dir, url, repo string
	store          *state.Store
	cutOff         sync.Map // the names of the daemons that git turns away
}

// peer is one daemon. It has an address of its own for the cloud, by which its calls are known.
type peer struct {
	*exec.Cmd
	name, log string
	writes    atomic.Int64
	intercept atomic.Pointer[sandbox.Interceptor]
}

func newFleet(t *testing.T) *fleet {
	f := &fleet{T: t, postgres: pgtest.Start(t), cloud: sandboxtest.Start(t, sandbox.Options{}), dir: t.TempDir()}
	f.url = pgtest.Database(t, f.postgres.URL, "fleet")
	git, err := exec.LookPath("git")
	f.must(err, os.Mkdir(filepath.Join(f.dir, "repo"), 0o700))
	f.git("init", "--initial-branch=main")
	backend := &cgi.Handler{Path: git, Args: []string{"http-backend"}, Env: []string{"GIT_PROJECT_ROOT=" + f.dir, "GIT_HTTP_EXPORT_ALL=1"}}
	remote := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, name, _ := r.BasicAuth()
		if _, refused := f.cutOff.Load(name); refused {
			http.Error(w, "down", http.StatusBadGateway)
			return
		}
		backend.ServeHTTP(w, r)
	}))
	t.Cleanup(remote.Close)
	f.repo = remote.URL + "/repo"
	f.store, err = state.Connect(t.Context(), state.Database{URL: f.url, Dir: f.dir, Create: true})
	f.must(err)
	t.Cleanup(func() { f.store.Close() })
	return f
}

func (f *fleet) must(errs ...error) {
	f.Helper()
	if err := errors.Join(errs...); err != nil {
		f.Fatal(err)
	}
}

func (f *fleet) git(args ...string) string {
	f.Helper()
	output, err := exec.Command("git", append([]string{"-C", filepath.Join(f.dir, "repo"), "-c", "user.name=Test", "-c", "user.email=test@example.org"}, args...)...).CombinedOutput()
	if err != nil {
		f.Fatalf("git %s: %v\n%s", args, err, output)
	}
	return strings.TrimSpace(string(output))
}

// push commits files, and tells the daemons as a webhook would.
func (f *fleet) push(files map[string]string) (revision string) {
	for name, content := range files {
		f.must(os.WriteFile(filepath.Join(f.dir, "repo", name), []byte(content), 0o600))
	}
	f.git("add", "--all")
	f.git("commit", "--message", "Change")
	f.store.Notify(f.Context(), state.FetchWanted, "")
	return f.git("rev-parse", "HEAD")
}

func (f *fleet) command(name string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(f.Context(), "damper", append(args, "--state-key", f.store.KeyFile(), "--local-dir", filepath.Join(f.dir, name))...)
	cmd.Env = append(os.Environ(), "DAMPER_STATE="+f.url, "OS_CLOUD=sandbox", "DAMPER_GIT_TOKEN="+name, "OS_CLIENT_CONFIG_FILE="+filepath.Join(f.dir, name+".yaml"))
	return cmd
}

// start runs a daemon that polls nothing within a test, so all that it does follows from news.
func (f *fleet) start(name string, args ...string) *peer {
	p := &peer{name: name, log: filepath.Join(f.dir, name+".log")}
	door := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodGet && !strings.HasSuffix(r.URL.Path, "/tokens") {
			p.writes.Add(1)
			if intercept := p.intercept.Load(); intercept != nil {
				(*intercept)(w, r, f.cloud.Cloud)
				return
			}
		}
		f.cloud.Cloud.ServeHTTP(w, r)
	}))
	log, err := os.Create(p.log)
	f.must(err, os.WriteFile(filepath.Join(f.dir, name+".yaml"), sandbox.CloudsYAML(door.URL), 0o600))
	p.Cmd = f.command(name, append([]string{"run", "--repo", f.repo, "--interval", "1h"}, args...)...)
	p.Stderr = log
	f.must(p.Start(), log.Close())
	f.Cleanup(func() {
		_ = p.Wait() // the end of the test's context has killed it
		door.Close()
		if strings.Contains(p.said(), pgtest.Password) {
			f.Errorf("%s has shown the password", name)
		}
		if f.Failed() {
			f.Logf("%s said:\n%s", name, p.said())
		}
	})
	return p
}

func (p *peer) said() string {
	content, _ := os.ReadFile(p.log)
	return string(content)
}

func (f *fleet) await(what string, holds func() bool) {
	f.Helper()
	for deadline := time.Now().Add(2 * time.Minute); !holds(); time.Sleep(200 * time.Millisecond) {
		if time.Now().After(deadline) {
			f.Fatalf("it never came to be that %s", what)
		}
	}
}

// awaitFit waits until that many daemons have the newest revision.
func (f *fleet) awaitFit(want int) {
	f.Helper()
	f.await(fmt.Sprint(want, " daemons are fit"), func() bool {
		var fit int
		err := pgtest.Exec(f.Context(), f.url, fmt.Sprintf(
			`SELECT count(*) FROM damper.tenures WHERE expires > now() AND duties->'offers'->>'%s' = '%d'`, f.repo, state.Current), &fit)
		return err == nil && fit == want
	})
}

func (f *fleet) awaitSync(revision string, stacks int) {
	f.Helper()
	f.await("all is in sync", func() bool {
		statuses, _ := f.store.Statuses(f.Context())
		return len(statuses) == stacks && !slices.ContainsFunc(statuses, func(s *state.Status) bool { return s.Condition != state.InSync || s.Applied != revision })
	})
}

// objects returns the sorted IDs of those in a collection whose names start with prefix.
func (f *fleet) objects(collection, prefix string) (ids []string) {
	for _, object := range f.cloud.List(collection) {
		if strings.HasPrefix(fmt.Sprint(object["name"]), prefix) {
			ids = append(ids, fmt.Sprint(object["id"]))
		}
	}
	slices.Sort(ids)
	return ids
}

const (
	// fleetStacks is enough for each of three daemons to get some, but for one run in a million.
	fleetStacks = 36
	netTemplate = `heat_template_version: wallaby
parameters: {peer: {type: string, default: none}}
resources:
  net: {type: OS::Neutron::Net, properties: {name: fleet-one}}
  subnet: {type: OS::Neutron::Subnet, properties: {name: fleet-one, network: {get_resource: net}, cidr: 10.0.0.0/24}}
  port: {type: OS::Neutron::Port, depends_on: subnet, properties: {name: fleet-one, network: {get_resource: net}, device_id: {get_param: peer}}}
outputs: {net: {value: {get_resource: net}}}
`
)

// manifest declares stacks of which every fourth uses the one before.
func manifest(stacks int) string {
	var text strings.Builder
	for i := range stacks {
		if fmt.Fprintf(&text, "  s%d:\n    template: net.yaml\n", i); i%4 == 3 {
			fmt.Fprintf(&text, "    parameters: {peer: {from_stack: [s%d, net]}}\n", i-1)
		}
	}
	return "stacks:\n" + text.String()
}

func TestTheThirdDaemonFinishesForOneKilledAndOneFrozen(t *testing.T) {
	f := newFleet(t)
	f.push(map[string]string{"damper.yaml": "stacks: {}"})
	killed, frozen, third := f.start("killed"), f.start("frozen"), f.start("third")
	f.awaitFit(3)

	// Each is struck while it waits for the answer to a create. Of the frozen one's calls in flight, the first is carried out and the rest are lost.
	var struck sync.WaitGroup
	for victim, signal := range map[*peer]syscall.Signal{killed: syscall.SIGKILL, frozen: syscall.SIGSTOP} {
		struck.Add(1)
		var creates atomic.Int64
		second := make(chan struct{})
		intercept := sandbox.Interceptor(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
			if !strings.HasSuffix(r.URL.Path, "/subnets") {
				next.ServeHTTP(w, r)
				return
			}
			switch creates.Add(1) {
			case 1:
				select {
				case <-second:
				case <-time.After(5 * time.Second): // it has only one stack
				}
				_ = victim.Process.Signal(signal)
				next.ServeHTTP(w, r)
				struck.Done()
			case 2:
				close(second)
				<-f.Context().Done()
			default:
				next.ServeHTTP(w, r)
			}
		})
		victim.intercept.Store(&intercept)
	}
	first := f.push(map[string]string{"damper.yaml": manifest(fleetStacks), "net.yaml": netTemplate})
	struck.Wait()
	var leaseEnd time.Time
	f.must(pgtest.Exec(f.Context(), f.url, fmt.Sprintf(`SELECT max(expires) FROM damper.tenures WHERE process NOT LIKE '%% pid %d'`, third.Process.Pid), &leaseEnd))

	f.awaitSync(first, fleetStacks)
	took := time.Since(leaseEnd)
	if t.Logf("the third finished %s after the lease's end", took.Round(100*time.Millisecond)); took > 30*time.Second || took < 0 {
		t.Error("that is not within 30 seconds")
	}
	census := func(prefix string) (all []string) {
		for _, collection := range []string{"network/networks", "network/subnets", "network/ports"} {
			ids := f.objects(collection, "fleet-")
			if len(ids) != fleetStacks || !slices.Equal(ids, f.objects(collection, prefix)) {
				t.Errorf("%s has %d, of which %d are called %s", collection, len(ids), len(f.objects(collection, prefix)), prefix)
			}
			all = append(all, ids...)
		}
		return all
	}
	before := census("fleet-one")

	// The frozen one wakes with calls to make, and with a commit that is no longer the newest.
	second := f.push(map[string]string{"net.yaml": strings.ReplaceAll(netTemplate, "fleet-one", "fleet-two")})
	f.awaitSync(second, fleetStacks)
	sent, spoken := frozen.writes.Load(), len(frozen.said())
	f.must(frozen.Process.Signal(syscall.SIGCONT))
	f.awaitFit(2)
	f.must(third.Process.Signal(os.Interrupt))
	f.await("the woken one has looked at every stack", func() bool {
		return strings.Count(frozen.said()[spoken:], `msg="stack is in-sync"`) >= fleetStacks
	})
	if after := census("fleet-two"); frozen.writes.Load() != sent || !slices.Equal(before, after) {
		t.Errorf("on waking it sent %d writes", frozen.writes.Load()-sent)
	}
}

func TestADaemonWithAnOlderCommitUndoesNothing(t *testing.T) {
	f := newFleet(t)
	const stacks = 8
	first := f.push(map[string]string{"damper.yaml": manifest(stacks - 4), "net.yaml": netTemplate})
	stale, fresh := f.start("stale"), f.start("fresh")
	f.awaitFit(2)
	f.awaitSync(first, stacks-4)
	if output, _ := f.command("other", "run", "--repo", f.repo, "--branch", "next").CombinedOutput(); !strings.Contains(string(output), "would undo each other's work") {
		t.Errorf("a daemon on another branch said: %s", output)
	}

	f.cutOff.Store(stale.name, true)
	sent := stale.writes.Load()
	f.awaitSync(f.push(map[string]string{"damper.yaml": manifest(stacks), "net.yaml": strings.ReplaceAll(netTemplate, "fleet-one", "fleet-two")}), stacks)
	if stale.writes.Load() != sent {
		t.Error("the daemon that cannot fetch has written")
	}

	// Left alone, it repairs drift against the newer commit, which it has never seen.
	f.must(fresh.Process.Signal(os.Interrupt))
	f.awaitFit(0)
	f.cloud.Put("network/networks/"+f.objects("network/networks", "fleet-two")[0], map[string]any{"network": map[string]any{"name": "tampered"}})
	f.store.Notify(f.Context(), state.PassWanted, "")
	f.await("the drift is repaired", func() bool { return len(f.objects("network/networks", "fleet-two")) == stacks })

	// A force-push back to the first commit is news, and no older checkout.
	f.cutOff.Clear()
	f.git("reset", "--hard", first)
	f.store.Notify(f.Context(), state.FetchWanted, "")
	f.awaitSync(first, stacks-4)
	if left := f.objects("network/networks", "fleet-"); len(left) != stacks-4 {
		t.Errorf("there are %d networks", len(left))
	}
}

func TestAnyDaemonTakesSignalsAlsoAfterAnOutage(t *testing.T) {
	f := newFleet(t)
	const signalURL = "http://127.0.0.1:9/balancer"
	revision := f.push(map[string]string{"damper.yaml": "stacks: {web: {template: web.yaml}}", "web.yaml": `heat_template_version: wallaby
resources:
  group:
    type: OS::Heat::AutoScalingGroup
    properties: {min_size: 1, max_size: 9, resource: {type: OS::Neutron::Net, properties: {name: member}}}
  grow:
    type: OS::Heat::ScalingPolicy
    properties: {auto_scaling_group_id: {get_resource: group}, adjustment_type: change_in_capacity, scaling_adjustment: 1}
outputs: {grow: {value: {get_attr: [grow, signal_url]}}}
`})
	if output, _ := f.command("other", "run", "--repo", f.repo, "--listen", "127.0.0.1:0").CombinedOutput(); !strings.Contains(string(output), "needs --signal-url") {
		t.Errorf("with no common URL: %s", output)
	}
	var addresses []string
	var peers []*peer
	for _, name := range []string{"one", "two"} {
		vacated := httptest.NewServer(nil)
		vacated.Close()
		addresses = append(addresses, vacated.URL)
		peers = append(peers, f.start(name, "--lease", "5s", "--listen", vacated.Listener.Addr().String(), "--signal-url", signalURL))
	}
	f.awaitFit(2)
	f.awaitSync(revision, 1)
	output, err := f.command("other", "output", "--stack", "web", "--show-secrets", "--format", "json").Output()
	var outputs struct{ Grow string }
	f.must(err, json.Unmarshal(output, &outputs))

	size := 1
	growByEach := func() {
		for _, address := range addresses {
			request, err := http.NewRequestWithContext(f.Context(), http.MethodPost, address+strings.TrimPrefix(outputs.Grow, signalURL), nil)
			f.must(err)
			response, err := http.DefaultClient.Do(request)
			f.must(err)
			f.must(response.Body.Close())
			size++
			f.await(fmt.Sprint("the group has ", size), func() bool { return len(f.objects("network/networks", "member")) == size })
			f.awaitSync(revision, 1)
		}
	}
	growByEach()
	f.postgres.Stop()
	stopped := time.Now()
	f.await("the leases have run out", func() bool {
		return strings.Contains(peers[0].said(), "cannot renew the leases") && time.Since(stopped) > 5*time.Second
	})
	f.postgres.Resume()
	f.awaitFit(2)
	growByEach()
}

func TestAnyDaemonServesTheAPI(t *testing.T) {
	f := newFleet(t)
	f.push(map[string]string{"damper.yaml": "stacks: {}"})
	peers := []*peer{f.start("one"), f.start("two")}
	f.awaitFit(2)
	for _, p := range peers {
		client := server.DialLocally(t.Context(), filepath.Join(f.dir, p.name))
		if client == nil {
			t.Fatalf("%s has no socket", p.name)
		}
		revision := f.push(map[string]string{
			"damper.yaml": "stacks: {web: {template: net.yaml, mode: manual}}", "net.yaml": strings.ReplaceAll(netTemplate, "fleet-one", "by-"+p.name),
		})
		synced, err := client.Sync(t.Context(), nil)
		if f.must(err); len(synced.Stacks) != 1 || synced.Stacks[0].Revision != revision || synced.Stacks[0].Condition != string(state.AwaitsApproval) {
			t.Fatalf("a sync through %s ends with %+v", p.name, synced)
		}
		f.must(client.Post(t.Context(), api.StackPath("web")+"/approve", api.ApproveRequest{PlanID: synced.Stacks[0].PlanID}, &api.Summary{}))
		f.awaitSync(revision, 1)
	}
	if output, err := f.command("other", "status").CombinedOutput(); err != nil || strings.Count(string(output), " pid ") != 2 {
		t.Errorf("status does not name both daemons: %v\n%s", err, output)
	}
}

func TestAMovedStateCarriesOn(t *testing.T) {
	f := newFleet(t)
	f.url = pgtest.Database(t, f.url, "moved")
	f.push(map[string]string{"damper.yaml": manifest(2), "net.yaml": netTemplate})
	old, repo := filepath.Join(f.dir, "old"), filepath.Join(f.dir, "repo")
	damper := func(want string, args ...string) {
		t.Helper()
		cmd := exec.CommandContext(t.Context(), "damper", args...)
		cmd.Env = append(os.Environ(), "STATE_DIRECTORY="+old, "OS_CLOUD=sandbox", "OS_CLIENT_CONFIG_FILE="+f.cloud.CloudsFile)
		if output, _ := cmd.CombinedOutput(); !strings.Contains(string(output), want) || strings.Contains(string(output), pgtest.Password) {
			t.Fatalf("damper %s does not say %q:\n%s", args[0], want, output)
		}
	}
	damper("created", "apply", repo, "--yes")
	written := f.cloud.Cloud.Writes()
	damper("nothing has been applied", "status", "--state", f.url)
	damper("bring that state over with damper state move", "apply", repo, "--yes", "--state", f.url)
	damper("no longer opens", "state", "move", f.url)
	damper("it has moved to postgres://damper@", "apply", repo, "--yes")
	damper("Copy it to every other host", "state", "rotate-key", "--state", f.url)
	damper("Wrote", "state", "backup", filepath.Join(f.dir, "backup.db"), "--state", f.url)
	damper("does not open the state", "status", "--state", f.url, "--state-key", f.store.KeyFile())
	damper("No changes", "apply", repo, "--yes", "--state", f.url)
	if f.cloud.Cloud.Writes() != written {
		t.Error("the cloud was written to after the move")
	}
}
