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
	CloudsFile string // the path of its clouds.yaml

	*Client              // the cloud "sandbox"
	Other, Admin *Client // the clouds "sandbox-other" and "sandbox-admin"
}

// Start serves a new sandbox on loopback until the test ends.
func Start(t testing.TB, opts sandbox.Options) *Sandbox {
	t.Helper()
	cloud := sandbox.New(opts)
	server := httptest.NewServer(cloud)
	t.Cleanup(server.Close)

	file := filepath.Join(t.TempDir(), "clouds.yaml")
	if err := os.WriteFile(file, sandbox.CloudsYAML(server.URL), 0o600); err != nil {
		t.Fatal(err)
	}
	as := func(user, project string) *Client {
		return NewClient(t, Login{AuthURL: server.URL + "/identity/v3", User: user, Password: "sandbox", Project: project})
	}
	return &Sandbox{
		Cloud: cloud, URL: server.URL, CloudsFile: file,
		Client: as("demo", "demo"), Other: as("demo", "other"), Admin: as("admin", "admin"),
	}
}

// DropReply is for interceptors: the cloud carries out the request, and the client's connection breaks.
func DropReply(_ http.ResponseWriter, r *http.Request, next http.Handler) {
	next.ServeHTTP(httptest.NewRecorder(), r)
	panic(http.ErrAbortHandler)
}
