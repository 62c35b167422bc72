package openstack

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/damperhq/damper/internal/sandbox"
	"github.com/damperhq/damper/internal/sandbox/sandboxtest"
	"github.com/damperhq/damper/internal/state"
	"github.com/damperhq/damper/internal/value"
	"github.com/damperhq/damper/providers"
	"github.com/damperhq/damper/providers/local"
	"github.com/damperhq/damper/reconcile"
	"github.com/damperhq/damper/source"
)

const followedTemplate = `heat_template_version: wallaby
parameters: {name: {type: string}, role: {type: string, default: worker}}
resources:
  salt: {type: OS::Heat::RandomString}
  firewall: {type: OS::Neutron::SecurityGroup, properties: {name: {get_param: name}, rules: [{protocol: icmp}]}}
  port: {type: OS::Neutron::Port, properties: {name: {get_param: name}, network: private, security_groups: [{get_resource: firewall}]}}
  address: {type: OS::Neutron::FloatingIP, properties: {floating_network: public, port_id: {get_resource: port}}}
  server:
    type: OS::Nova::Server
    properties: {name: {get_param: name}, image: cirros, flavor: m1.tiny, metadata: {role: {get_param: role}}, networks: [{port: {get_resource: port}}]}
  disk: {type: OS::Cinder::Volume, properties: {name: {get_param: name}, size: 1}}
  attachment: {type: OS::Cinder::VolumeAttachment, properties: {instance_uuid: {get_resource: server}, volume_id: {get_resource: disk}}}
`

// followed is a daemon at its default pace, on a fake clock, with the stacks a and b in sync.
type followed struct {
	*sandboxtest.Sandbox
	t     *testing.T
	store *state.Store
	files source.Files

	mu       sync.Mutex
	revision *source.Revision
	changed  func()
	secret   string
	planned  map[string]bool // the stacks that have had a pass which was not excused
}

func follow(t *testing.T, name string, play func(*followed)) {
	t.Run(name, func(t *testing.T) {
		synctest.Test(t, func(t *testing.T) {
			store, err := state.Open(t.Context(), t.TempDir())
			if err != nil {
				t.Fatal(err)
			}
			defer store.Close()
			f := &followed{Sandbox: sandboxtest.InMemory(t, sandbox.Options{}), t: t, store: store, secret: "first", planned: map[string]bool{}, changed: func() {}}
			f.files = source.Files{
				"damper.yaml": []byte("stacks:\n  a: {template: stack.yaml, environments: [a.yaml]}\n" +
					"  b: {template: stack.yaml, parameters: {name: b, role: {from_secret: role}}}\n"),
				"stack.yaml": []byte(followedTemplate), "a.yaml": []byte("parameters: {name: a}"),
			}
			f.push()
			daemon := &reconcile.Daemon{Reconciler: f.reconciler(), Source: f, Interval: time.Minute, Glance: 10 * time.Second, Log: slog.New(slog.NewTextHandler(t.Output(), nil))}
			daemon.Passed = func(_ string, result *reconcile.Result) {
				f.mu.Lock()
				defer f.mu.Unlock()
				if result.Plan != nil || result.Condition != state.InSync {
					f.planned[result.Stack] = true
				}
			}
			ctx, stop := context.WithCancel(t.Context())
			var running sync.WaitGroup
			running.Go(func() { daemon.Run(ctx) })
			defer time.Sleep(time.Minute) // a listing outlives those who asked for it
			defer running.Wait()
			defer stop()
			f.expectPasses(61*time.Second, "a", "b")
			play(f)
		})
	})
}

// reconciler has providers of its own, as another process would.
func (f *followed) reconciler() *reconcile.Reconciler {
	return &reconcile.Reconciler{
		Catalog: providers.NewCatalog(local.New(nil), New(Options{ConfigFile: f.CloudsFile, network: f.Network})), Store: f.store, Cloud: "sandbox",
		Secret: func(string) (value.Value, error) {
			f.mu.Lock()
			defer f.mu.Unlock()
			return value.String(f.secret).Secret(), nil
		},
	}
}

func (f *followed) Origin() string { return "origin" }

func (f *followed) Fetch(context.Context) (*source.Revision, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.revision, nil
}

func (f *followed) Watch(_ context.Context, changed func()) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.changed = changed
	return nil
}

func (f *followed) push() {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.revision = &source.Revision{ID: f.files.Digest(), FS: maps.Clone(f.files).FS()}
	f.changed()
}

func (f *followed) expectPasses(within time.Duration, want ...string) {
	f.t.Helper()
	time.Sleep(within)
	synctest.Wait()
	f.mu.Lock()
	defer f.mu.Unlock()
	if got := slices.Sorted(maps.Keys(f.planned)); !slices.Equal(got, want) {
		f.t.Errorf("within %s the stacks %q were planned, want %q", within, got, want)
	}
	clear(f.planned)
}

func (f *followed) expect(stack string, want state.Condition) state.Status {
	f.t.Helper()
	status, err := f.store.Status(f.t.Context(), stack)
	if status.Condition != want || status.Revision != f.files.Digest() {
		f.t.Errorf("%s is %s at %.8s, want %s at %.8s: %q %v", stack, status.Condition, status.Revision, want, f.files.Digest(), status.Problems, err)
	}
	return status
}

// applyByHand is damper apply on stack a, from a clone.
func (f *followed) applyByHand(environment string) {
	files := maps.Clone(f.files)
	files["a.yaml"] = []byte(environment)
	r, checkout := f.reconciler(), &reconcile.Checkout{Repository: source.Load(files.FS()), FS: files.FS(), Origin: "origin"}
	results, err := r.Each(f.t.Context(), checkout, []string{"a"}, func(d *reconcile.Desired) *reconcile.Result { return r.Apply(f.t.Context(), d, reconcile.Options{}) })
	if err != nil || results[0].Condition != state.InSync {
		f.t.Fatal(err, results)
	}
}

func (f *followed) server(name string) string {
	return "compute/servers/" + f.ID("compute/servers/detail", name)
}

func (f *followed) expectRole(server, want string) {
	f.t.Helper()
	if got := f.Get(f.server(server) + "/metadata")["metadata"].(sandboxtest.Object)["role"]; got != want {
		f.t.Errorf("the role of %s is %v, want %s", server, got, want)
	}
}

func TestAGlanceFindsDriftBetweenPasses(t *testing.T) {
	port := func(f *followed) string { return f.ID("network/ports", "a") }
	for change, drift := range map[string]func(*followed){
		"update firewall": func(f *followed) {
			f.Post("network/security-group-rules", fmt.Sprintf(`{"security_group_rule": {"security_group_id": %q, "direction": "ingress"}}`, f.ID("network/security-groups", "a")))
		},
		"update port":   func(f *followed) { f.Put("network/ports/"+port(f), `{"port": {"security_groups": []}}`) },
		"update server": func(f *followed) { f.Post(f.server("a")+"/metadata", `{"metadata": {"role": "miner"}}`) },
		"create address": func(f *followed) {
			f.Delete(fmt.Sprint("network/floatingips/", f.List("network/floatingips?port_id=" + port(f))[0]["id"]))
		},
		"create attachment": func(f *followed) {
			f.Delete(f.server("a") + "/os-volume_attachments/" + f.ID("volume/volumes", "a"))
		},
		"create server": func(f *followed) { f.Delete(f.server("a")) },
	} {
		follow(t, change, func(f *followed) {
			drift(f)
			f.expectPasses(12*time.Second, "a")
			if last := f.expect("a", state.InSync).LastDrift; last == nil || !strings.Contains(strings.Join(last.Changes, "\n"), change) {
				f.t.Errorf("the last drift is %v", last)
			}
			// What the repair has made is in sight too.
			f.expectPasses(10*time.Second, "a")
			drift(f)
			f.expectPasses(10*time.Second, "a")
		})
	}
}

func TestAPassThatWouldFindNothingIsExcused(t *testing.T) {
	follow(t, "for up to an hour, in which a look costs one request for each collection", func(f *followed) {
		before := f.Cloud.Requests()
		f.expectPasses(20 * time.Minute)
		const collections, looks = 8, 20 * 7
		if requests := f.Cloud.Requests() - before; requests > collections*looks {
			f.t.Errorf("made %d requests", requests)
		}
		f.expectPasses(42*time.Minute, "a", "b")
	})
	follow(t, "over a commit that leaves its files alone", func(f *followed) {
		f.files["a.yaml"] = []byte("parameters: {name: a, role: chief}")
		f.push()
		f.expectPasses(2*time.Second, "a")
		f.expectRole("a", "chief")
		if status := f.expect("b", state.InSync); status.Applied != status.Revision {
			f.t.Errorf("b is applied at %.8s", status.Applied)
		}
		f.expectPasses(2*time.Minute, "a")
	})
	follow(t, "but not once a secret has changed", func(f *followed) {
		f.mu.Lock()
		f.secret = "second"
		f.mu.Unlock()
		f.expectPasses(time.Minute, "b")
		f.expectRole("b", "second")
	})
	follow(t, "nor a setting", func(f *followed) {
		f.files["damper.yaml"] = []byte(strings.Replace(string(f.files["damper.yaml"]), "a: {", "a: {mode: observe, ", 1))
		f.push()
		f.expectPasses(time.Second, "a")
	})
	follow(t, "nor once the state has, where the cloud has not", func(f *followed) {
		f.applyByHand("parameters: {name: a} # from a clone")
		f.expectPasses(time.Minute, "a")
	})
	follow(t, "nor when someone asks for it", func(f *followed) {
		if _, err := f.store.AskSync(f.t.Context(), []string{"b"}, "ada"); err != nil {
			f.t.Fatal(err)
		}
		f.expectPasses(2*time.Second, "b")
		if counted := f.expect("b", state.InSync).Resources; counted != 7 {
			f.t.Errorf("the pass counted %d resources, want 7", counted)
		}
	})
	follow(t, "nor when the cloud cannot be read", func(f *followed) {
		f.Cloud.Intercept(func(w http.ResponseWriter, _ *http.Request, _ http.Handler) { w.WriteHeader(http.StatusForbidden) })
		f.expectPasses(time.Minute, "a", "b")
		f.expect("a", state.Failed)
	})
	follow(t, "nor under new rules, nor past the end of a waiver", func(f *followed) {
		f.files["policy/none.rego"] = []byte("package house\ndeny_all contains \"no\" if true")
		f.push()
		f.expectPasses(time.Second, "a", "b")
		f.expect("a", state.Denied)

		midnight := time.Now().UTC().Truncate(24*time.Hour).AddDate(0, 0, 1)
		f.files["damper.yaml"] = fmt.Appendf(f.files["damper.yaml"], "waivers: [{rule: all, reason: For today, expires: %s}]", time.Now().UTC().Format(time.DateOnly))
		f.push()
		f.expectPasses(time.Until(midnight)-time.Minute, "a", "b")
		f.expect("a", state.InSync)
		f.expectPasses(2*time.Minute, "a", "b")
		f.expect("a", state.Denied)
	})
}

func TestNoWriteRestsOnAnOldListing(t *testing.T) {
	follow(t, "which lacks what another process has applied", func(f *followed) {
		const next = "parameters: {name: a, role: chief}"
		f.applyByHand(next)
		before := f.Cloud.Writes()
		f.files["a.yaml"] = []byte(next)
		f.push()
		f.expectPasses(time.Second, "a")
		if writes, drift := f.Cloud.Writes()-before, f.expect("a", state.InSync).LastDrift; writes > 0 || drift != nil {
			f.t.Errorf("made %d writes, and reported the drift %v", writes, drift)
		}
	})
}

func TestGlancesLeaveASlowCloudAlone(t *testing.T) {
	follow(t, "for four times as long as a listing takes", func(f *followed) {
		listings := 0
		f.Cloud.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
			if strings.HasSuffix(r.URL.Path, "/servers/detail") {
				listings++
				time.Sleep(8 * time.Second)
			}
			next.ServeHTTP(w, r)
		})
		if f.expectPasses(10 * time.Minute); listings < 10 || listings > 25 {
			f.t.Errorf("ten passes and sixty glances listed the servers %d times", listings)
		}
	})
}

func TestACommitAsksForNoNewListing(t *testing.T) {
	follow(t, "for the stacks that it leaves alone, or those that depend on them", func(f *followed) {
		f.files["damper.yaml"] = []byte(strings.Replace(string(f.files["damper.yaml"]), "b: {", "b: {depends_on: [a], ", 1))
		f.push()
		f.Cloud.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
			if strings.HasSuffix(r.URL.Path, "/servers/detail") {
				time.Sleep(4 * time.Second) // so that the next glance makes do with this listing
			}
			next.ServeHTTP(w, r)
		})
		f.expectPasses(2*time.Minute+10*time.Second, "b")

		before := f.Cloud.Requests()
		f.files["README"] = []byte("Two stacks")
		f.push()
		f.expectPasses(5 * time.Second)
		f.expect("a", state.InSync)
		f.expect("b", state.InSync)
		if requests := f.Cloud.Requests() - before; requests > 0 {
			f.t.Errorf("made %d requests", requests)
		}
	})
	follow(t, "and what the commit before it has made still comes into sight", func(f *followed) {
		f.files["a.yaml"] = []byte("parameters: {name: a, role: chief}")
		f.push()
		f.expectPasses(2*time.Second, "a")
		f.files["README"] = []byte("Two stacks")
		f.push()
		f.expectPasses(2*time.Second, "a")
		f.Post(f.server("a")+"/metadata", `{"metadata": {"role": "miner"}}`)
		f.expectPasses(10*time.Second, "a")
		f.expectRole("a", "chief")
	})
}
