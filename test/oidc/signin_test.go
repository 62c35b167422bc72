//go:build lab

package oidc

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"database/sql"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/cookiejar"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	_ "modernc.org/sqlite"
)

const (
	patience = 2 * time.Minute
	password = "only-for-this-test"
)

const providerConfig = `bind_address="127.0.0.1"
port=%[1]s
external_url="http://127.0.0.1:%[1]s"
login_url="login.html"
api_prefix="api"
log_mode="console"
log_level="INFO"
cookie_secure=0
session_key="SESSION"
admin_scope="g_admin"
profile_scope="g_profile"
hash_algorithm="SHA512"
user_module_path="%[2]s/user"
client_module_path="%[2]s/client"
user_auth_scheme_module_path="%[2]s/scheme"
plugin_module_path="%[2]s/plugin"
database={type="sqlite3"; path="%[3]s";};
`

const daemonConfig = `repo: repo
state: state
api_listen: %[1]s
api_url: http://%[1]s
oidc_issuer: %[2]s/api/oidc
oidc_client_id: damper
oidc_client_secret_file: secret
oidc_scope: [groups]
oidc_operator: [cloud admins]
oidc_viewer: [staff]
`

type object = map[string]any

func TestSignIn(t *testing.T) {
	dir, address := t.TempDir(), "127.0.0.1:"+freePort(t)
	provider, damper := startProvider(t, dir), "http://"+address
	admin := newBrowser(t)
	admin.want(http.StatusOK, "POST "+provider+"/api/auth/", object{"username": "admin", "password": "password"}) // as its schema has them
	admin.want(http.StatusOK, "PUT "+provider+"/api/mod/user/database", object{"parameters": object{
		"use-glewlwyd-connection": true, "data-format": object{"groups": object{"multiple": true, "read": true, "write": true}},
	}})
	admin.want(http.StatusOK, "PUT "+provider+"/api/mod/user/database/reset", nil)
	admin.want(http.StatusOK, "POST "+provider+"/api/scope/", object{"name": "groups", "password_required": true})
	admin.want(http.StatusOK, "POST "+provider+"/api/mod/plugin/", object{"module": "oidc", "name": "oidc", "parameters": openID(t, provider)})
	admin.want(http.StatusOK, "POST "+provider+"/api/client/", object{
		"client_id": "damper", "confidential": true, "password": password, "redirect_uri": []string{damper + "/auth/callback"},
		"authorization_type": []string{"code"}, "token_endpoint_auth_method": []string{"client_secret_basic"}, "scope": []string{},
	})

	must(t, os.Mkdir(filepath.Join(dir, "repo"), 0o700))
	must(t, os.WriteFile(filepath.Join(dir, "secret"), []byte(password+"\n"), 0o600))
	must(t, os.WriteFile(filepath.Join(dir, "config.yaml"), fmt.Appendf(nil, daemonConfig, address, provider), 0o600))
	if out, err := exec.Command("go", "build", "-o", dir, "../../cmd/damper").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	serve(t, dir, damper+"/readyz", exec.Command("./damper", "run", "--config", "config.yaml"))

	for name, c := range map[string]struct {
		groups      []string
		signIn, ask int
	}{
		"ann": {[]string{"staff", "cloud admins"}, http.StatusOK, http.StatusOK},
		"bob": {[]string{"staff"}, http.StatusOK, http.StatusForbidden},
		"eve": {[]string{"guests"}, http.StatusForbidden, http.StatusUnauthorized},
	} {
		admin.want(http.StatusOK, "POST "+provider+"/api/user/", object{
			"username": name, "password": password, "groups": c.groups, "scope": []string{"openid", "groups", "g_profile"},
		})
		person := newBrowser(t)
		person.want(http.StatusOK, "POST "+provider+"/api/auth/", object{"username": name, "password": password})
		person.want(http.StatusOK, "PUT "+provider+"/api/auth/grant/damper/", object{"scope": "openid groups"})
		person.want(c.signIn, "GET "+damper+"/auth/login", nil)
		person.want(c.ask, "POST "+damper+"/api/v1/sync", object{})
		if name != "ann" {
			continue
		}
		if history := person.want(http.StatusOK, "GET "+damper+"/api/v1/history", nil); !strings.Contains(history, `"actor":"oidc:ann (`) {
			t.Errorf("the history does not say who asked: %s", history)
		}
	}
}

// startProvider finds Debian's package at the root, or unpacked in $DAMPER_GLEWLWYD.
func startProvider(t *testing.T, dir string) (url string) {
	usr := filepath.Join(cmp.Or(os.Getenv("DAMPER_GLEWLWYD"), "/"), "usr")
	schema, err := os.ReadFile(usr + "/share/dbconfig-common/data/glewlwyd/install/sqlite3")
	if err != nil {
		t.Skip("Glewlwyd is not installed, and $DAMPER_GLEWLWYD does not have it")
	}
	port, database := freePort(t), filepath.Join(dir, "provider.db")
	db, err := sql.Open("sqlite", database+"?_pragma=synchronous(OFF)")
	must(t, err)
	_, err = db.Exec(string(schema))
	must(t, cmp.Or(err, db.Close()))
	must(t, os.WriteFile(filepath.Join(dir, "provider.conf"), fmt.Appendf(nil, providerConfig, port, usr+"/lib/glewlwyd", database), 0o600))
	libraries, err := filepath.Glob(usr + "/lib/*-linux-gnu")
	must(t, err)
	cmd := exec.Command(usr+"/bin/glewlwyd", "--config-file=provider.conf")
	cmd.Env = []string{"LD_LIBRARY_PATH=" + strings.Join(libraries, ":")}
	url = "http://127.0.0.1:" + port
	serve(t, dir, url+"/config", cmd)
	return url
}

// openID returns the provider's settings. It insists on PKCE.
func openID(t *testing.T, provider string) object {
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	must(t, err)
	public, err := x509.MarshalPKIXPublicKey(&key.PublicKey)
	must(t, err)
	armor := func(kind string, der []byte) string {
		return string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}))
	}
	return object{
		"iss": provider + "/api/oidc", "jwt-type": "rsa", "jwt-key-size": "256", "jwks-show": true,
		"key": armor("RSA PRIVATE KEY", x509.MarshalPKCS1PrivateKey(key)), "cert": armor("PUBLIC KEY", public),
		"access-token-duration": 3600, "refresh-token-duration": 3600, "code-duration": 600, "subject-type": "public",
		"auth-type-code-enabled": true, "auth-type-token-enabled": false, "auth-type-id-token-enabled": true, "auth-type-none-enabled": false,
		"auth-type-password-enabled": false, "auth-type-client-enabled": false, "auth-type-refresh-enabled": false,
		"pkce-allowed": true, "pkce-required": true, "allowed-scope": []string{"openid", "groups"},
		"claims": []object{
			{"name": "groups", "user-property": "groups", "type": "string", "scope": []string{"groups"}},
			{"name": "preferred_username", "user-property": "username", "type": "string", "mandatory": true},
		},
	}
}

type browser struct {
	t *testing.T
	http.Client
}

func newBrowser(t *testing.T) *browser {
	jar, err := cookiejar.New(nil)
	must(t, err)
	// The provider's page, once a person has signed in there, sends them on with this parameter.
	carryOn := func(next *http.Request, _ []*http.Request) error {
		if next.URL.Path == "/api/oidc/auth" {
			next.URL.RawQuery += "&g_continue"
		}
		return nil
	}
	return &browser{t, http.Client{Jar: jar, CheckRedirect: carryOn}}
}

func (b *browser) want(status int, call string, body any) string {
	b.t.Helper()
	method, url, _ := strings.Cut(call, " ")
	var content bytes.Buffer
	if body != nil {
		must(b.t, json.NewEncoder(&content).Encode(body))
	}
	request, err := http.NewRequestWithContext(b.t.Context(), method, url, &content)
	must(b.t, err)
	request.Header.Set("Content-Type", "application/json")
	response, err := b.Do(request)
	must(b.t, err)
	defer response.Body.Close()
	reply, err := io.ReadAll(response.Body)
	if must(b.t, err); response.StatusCode != status {
		b.t.Fatalf("%s ends at %s with %s, want %d: %s", call, response.Request.URL, response.Status, status, reply)
	}
	return string(reply)
}

// serve runs a program in dir until the test ends, and waits until it answers at url.
func serve(t *testing.T, dir, url string, cmd *exec.Cmd) {
	var log bytes.Buffer
	cmd.Dir, cmd.Stdout, cmd.Stderr = dir, &log, &log
	must(t, cmd.Start())
	t.Cleanup(func() {
		if _, _ = cmd.Process.Signal(syscall.SIGTERM), cmd.Wait(); t.Failed() { // both fail if it has stopped
			t.Logf("%s:\n%s", cmd, &log)
		}
	})
	for deadline := time.Now().Add(patience); time.Now().Before(deadline); time.Sleep(200 * time.Millisecond) {
		if response, err := http.Get(url); err == nil {
			must(t, response.Body.Close())
			return
		}
	}
	t.Fatalf("nothing answers at %s", url)
}

func freePort(t *testing.T) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer listener.Close()
	return fmt.Sprint(listener.Addr().(*net.TCPAddr).Port)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
