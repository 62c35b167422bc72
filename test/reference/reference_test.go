//go:build lab

// Package reference runs whole systems with the real binary, on the lab, with the guests' real programs.
package reference

import (
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/damperhq/damper/internal/state"
	"github.com/google/go-cmp/cmp"
)

func TestReferenceSystems(t *testing.T) {
	shared := os.Getenv("DAMPER_SHARED")
	if shared == "" {
		t.Skip("DAMPER_SHARED is not set")
	}
	for _, system := range []struct {
		folder, template string
		deniedAt         string // where it opens all ports
		objects          map[string]int
		signals          int
		checkGuest       func(*testing.T, *guest)
	}{
		{"slurm-cluster", "gc_HOT.yaml", "", map[string]int{"servers": 5, "ports": 5, "volumes": 3, "security_groups": 5}, 0, nil},
		{"hpc-worker", "worker.yaml", "worker.yaml:143", map[string]int{"servers": 1, "ports": 1, "security_groups": 1}, 1, checkWorker},
		{"openshift-infra", "lab.yaml", "", map[string]int{"servers": 1, "ports": 1, "floatingips": 1, "volumes": 1}, 1, checkInfra},
		{
			"kolla-node", "kollacluster.yaml", "kollanode.yaml:79",
			map[string]int{"servers": 2, "networks": 1, "subnets": 1, "routers": 1, "ports": 5, "floatingips": 2, "security_groups": 6}, 2, nil,
		},
	} {
		t.Run(system.folder, func(t *testing.T) {
			s := newSite(t, filepath.Join(shared, "reference", system.folder))
			settings := fmt.Sprintf("template: %s, environments: [lab.env.yaml]", system.template)
			s.declare(settings, "")
			if system.deniedAt != "" {
				out := s.damper(1, "apply", "--yes", "--listen", s.address)
				if !strings.Contains(out, system.deniedAt) || !strings.Contains(out, "open-all-ports") || len(s.records())+len(census(t, s.traces())) > 0 {
					t.Fatalf("it should be denied at %s, with nothing made:\n%s", system.deniedAt, out)
				}
				s.declare(settings, fmt.Sprintf("waivers:\n  - {rule: open-all-ports, stack: %s, reason: As published, expires: 2999-01-01}\n", s.stack))
			}

			s.attend(nil, "apply", "--yes")
			s.damper(0, "plan", "--exit-code")
			s.outputs()
			if diff := cmp.Diff(system.objects, census(t, s.traces())); diff != "" || s.signals != system.signals {
				t.Errorf("guests sent %d signals, and the cloud differs by:\n%s", s.signals, diff)
			}
			for _, g := range s.guests {
				if system.checkGuest != nil {
					system.checkGuest(t, g)
				}
			}
			s.destroy()
		})
	}
}

func checkWorker(t *testing.T, g *guest) {
	if len(g.Scripts) != 3 || !strings.Contains(g.Scripts["part-004"], `--password="CANARY-rhn-password"`) {
		t.Errorf("cloud-init found the scripts %q", g.Scripts)
	}
}

func checkInfra(t *testing.T, g *guest) {
	files := fmt.Sprint(g.CloudConfig["write_files"])
	if g.CloudConfig["fqdn"] != "infra.example.test" || !strings.Contains(files, "permissions:493") || !strings.Contains(files, "CANARY-ansible-key") {
		t.Errorf("cloud-init found the settings %q", g.CloudConfig)
	}
	if len(g.Scripts) != 5 || !slices.Equal(g.actions, []string{"CREATE"}) {
		t.Errorf("the guest got the scripts %q and the jobs %q", g.Scripts, g.actions)
	}
}

func TestGuestsCallBackOverTLSAcrossACrash(t *testing.T) {
	cert, key := certificate(t)
	s := newSite(t, "testdata")
	s.work, s.guestEnv = execute, []string{"CURL_CA_BUNDLE=" + inLab(cert), "REQUESTS_CA_BUNDLE=" + inLab(cert)}
	s.listen = append(s.listen, "--tls-cert", cert, "--tls-key", key)
	s.declare("template: callbacks.yaml", "")

	bothWait := func() bool {
		return len(slices.DeleteFunc(s.records(), func(r *state.Record) bool {
			return r.Phase != state.Creating || r.Address != "booted" && r.Address != "greeted"
		})) == 2
	}
	s.attend(bothWait, "apply", "--yes")
	s.attend(nil, "apply", "--yes")
	s.damper(0, "plan", "--exit-code")
	if diff := cmp.Diff(map[string]any{"data": `{"1": "gr\u00fc\u00df"}`, "result": "CREATE grüß world"}, s.outputs()); diff != "" {
		t.Error(diff)
	}

	s.declare("template: callbacks.yaml, parameters: {greeting: hello}", "")
	s.attend(nil, "apply", "--yes")
	if got := s.outputs()["result"]; got != "UPDATE hello world" {
		t.Errorf("the result is %q", got)
	}

	s.destroy()
	var actions, metadata []string
	for _, g := range s.guests {
		actions, metadata = append(actions, g.actions...), append(metadata, g.saved("cfn-init-data"))
	}
	if len(s.guests) != 2 || !slices.Equal(actions, []string{"CREATE", "UPDATE", "DELETE"}) || !slices.Contains(metadata, `{"role": "classic"}`) {
		t.Errorf("%d guests ran %s, with the metadata %s", len(s.guests), actions, metadata)
	}
}

// certificate writes out the one that httptest has for 127.0.0.1.
func certificate(t *testing.T) (certFile, keyFile string) {
	server := httptest.NewTLSServer(nil)
	defer server.Close()
	key, err := x509.MarshalPKCS8PrivateKey(server.TLS.Certificates[0].PrivateKey)
	must(t, err)
	certFile, keyFile = filepath.Join(t.TempDir(), "cert.pem"), filepath.Join(t.TempDir(), "key.pem")
	must(t, os.WriteFile(certFile, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}), 0o600))
	must(t, os.WriteFile(keyFile, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}), 0o600))
	return certFile, keyFile
}
