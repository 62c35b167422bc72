// Package sandboxtest serves a sandbox for the length of a test.
package sandboxtest

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"

	"github.com/damperhq/damper/internal/sandbox"
)

// A Sandbox is a running cloud. Its own requests count in Cloud.Writes and pass through Cloud.Intercept.
type Sandbox struct {
	Cloud      *sandbox.Cloud
	URL        string
	CloudsFile string            // the path of its clouds.yaml
	Network    http.RoundTripper // nil if it is on loopback

	*Client              // the cloud "sandbox"
	Other, Admin *Client // the clouds "sandbox-other" and "sandbox-admin"
}

// Start serves a new sandbox on loopback until the test ends.
func Start(t testing.TB, opts sandbox.Options) *Sandbox {
	t.Helper()
	cloud := sandbox.New(opts)
	server := httptest.NewServer(cloud)
	t.Cleanup(server.Close)
	return describe(t, cloud, server.URL, nil)
}

// InMemory is Start with no socket, for tests on a fake clock. Only its Network reaches it.
func InMemory(t testing.TB, opts sandbox.Options) *Sandbox {
	t.Helper()
	cloud := sandbox.New(opts)
	return describe(t, cloud, "http://localhost", direct{cloud})
}

// direct hands each request straight to a handler.
type direct struct{ http.Handler }

func (d direct) RoundTrip(r *http.Request) (*http.Response, error) {
	arrived, answer := r.Clone(r.Context()), httptest.NewRecorder()
	if arrived.Body == nil {
		arrived.Body = http.NoBody
	}
	d.ServeHTTP(answer, arrived)
	response := answer.Result()
	response.Request = r
	return response, arrived.Body.Close()
}

func describe(t testing.TB, cloud *sandbox.Cloud, url string, network http.RoundTripper) *Sandbox {
	t.Helper()
	file := filepath.Join(t.TempDir(), "clouds.yaml")
	if err := os.WriteFile(file, sandbox.CloudsYAML(url), 0o600); err != nil {
		t.Fatal(err)
	}
	as := func(user, project string) *Client {
		return NewClient(t, Login{AuthURL: url + "/identity/v3", User: user, Password: "sandbox", Project: project, Network: network})
	}
	return &Sandbox{
		Cloud: cloud, URL: url, CloudsFile: file, Network: network,
		Client: as("demo", "demo"), Other: as("demo", "other"), Admin: as("admin", "admin"),
	}
}

// DropReply is for interceptors: the cloud carries out the request, and the client's connection breaks.
func DropReply(_ http.ResponseWriter, r *http.Request, next http.Handler) {
	next.ServeHTTP(httptest.NewRecorder(), r)
	panic(http.ErrAbortHandler)
}
