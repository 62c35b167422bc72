package openstack

import (
	"crypto/rand"
	"errors"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/damperhq/damper/internal/sandbox"
	"github.com/damperhq/damper/internal/sandbox/sandboxtest"
	"github.com/damperhq/damper/internal/value"
	"github.com/damperhq/damper/internal/yaml"
)

// testCloud is a cloud as a test sees it: through the provider, and behind its back.
type testCloud struct {
	name     string
	provider *Provider
	session  *session
	wire     *testWire
	client   *sandboxtest.Client

	sandbox   *sandboxtest.Sandbox // nil on a real cloud
	shared    bool                 // others use the project at the same time
	unique    string
	variables *strings.Replacer
}

func sandboxCloud(t *testing.T, admin bool) *testCloud {
	t.Helper()
	// Small pages make every listing of every test a paged one.
	s := sandboxtest.Start(t, sandbox.Options{PageSize: 3})
	cloud := openTestCloud(t, s.CloudsFile, "sandbox", "sandbox-other", admin)
	cloud.sandbox = s
	return cloud
}

func openTestCloud(t *testing.T, file, name, other string, admin bool) *testCloud {
	t.Helper()
	return openTestCloudWith(t, Options{ConfigFile: file}, name, other, admin)
}

func openTestCloudWith(t *testing.T, options Options, name, other string, admin bool) *testCloud {
	t.Helper()
	if admin {
		name += "-admin"
	}
	provider := New(options)
	open := func(name string) *session {
		s, err := provider.Open(t.Context(), name)
		if err != nil {
			t.Fatal(err)
		}
		return s.(*session)
	}
	s := open(name)
	wire := &testWire{next: s.client.HTTPClient.Transport}
	s.client.HTTPClient.Transport = wire
	auth, unique := s.config.auth, "test-"+strings.ToLower(rand.Text()[:10])
	return &testCloud{
		name: name, provider: provider, session: s, wire: wire, unique: unique,
		client:    sandboxtest.NewClient(t, sandboxtest.Login{AuthURL: auth.IdentityEndpoint, User: auth.Username, Password: auth.Password, Project: s.project.Name, Network: options.network}),
		variables: strings.NewReplacer("$unique", unique, "$project", s.project.ID, "$other_project", open(other).project.ID),
	}
}

// testWire counts the provider's requests, and can lose the answers to some.
type testWire struct {
	next          http.RoundTripper
	reads, writes atomic.Int64
	loses         atomic.Pointer[func(*http.Request) bool]
}

func (w *testWire) RoundTrip(r *http.Request) (*http.Response, error) {
	if r.Method == http.MethodGet || r.Method == http.MethodHead {
		w.reads.Add(1)
	} else {
		w.writes.Add(1)
	}
	answer, err := w.next.RoundTrip(r)
	if loses := w.loses.Load(); err == nil && loses != nil && (*loses)(r) {
		answer.Body.Close()
		return nil, errors.New("the answer was lost")
	}
	return answer, err
}

func parseYAML(t *testing.T, text string) value.Value {
	t.Helper()
	parsed, err := yaml.Parse("test", []byte(text))
	if err != nil {
		t.Fatalf("%v in %s", err, text)
	}
	return parsed
}
