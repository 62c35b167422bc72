package git

import (
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"encoding/pem"
	"errors"
	"io"
	"io/fs"
	"net"
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"
)

const token = "CANARY-token"

// origin is a bare repository and a work tree that pushes to it, both made by the real git.
type origin struct {
	t          *testing.T
	bare, work string
}

func newOrigin(t *testing.T) *origin {
	t.Helper()
	if _, err := exec.LookPath("git"); err != nil {
		t.Skip("these tests make their repositories with git")
	}
	o := &origin{t: t, bare: filepath.Join(t.TempDir(), "infra.git"), work: t.TempDir()}
	o.git("init", "--bare", "--initial-branch=main", o.bare)
	o.git("init", "--initial-branch=main")
	o.git("remote", "add", "origin", o.bare)
	return o
}

func (o *origin) git(args ...string) string {
	o.t.Helper()
	command := exec.Command("git", append([]string{"-c", "user.name=Test", "-c", "user.email=test@example.org"}, args...)...)
	command.Dir, command.Env = o.work, append(os.Environ(), "GIT_CONFIG_GLOBAL="+os.DevNull, "GIT_CONFIG_NOSYSTEM=1")
	output, err := command.CombinedOutput()
	if err != nil {
		o.t.Fatalf("git %s: %v\n%s", args, err, output)
	}
	return strings.TrimSpace(string(output))
}

// push commits content as stack.yaml, with whatever else is in the work tree, and forces it onto the origin.
func (o *origin) push(content string, flags ...string) string {
	o.t.Helper()
	write(o.t, filepath.Join(o.work, "stack.yaml"), content)
	o.git("add", "--ignore-removal", ".")
	o.git(append([]string{"commit", "-m", "Set " + content, "-m", "And say why."}, flags...)...)
	o.git("push", "--force", "origin", "HEAD")
	return o.git("rev-parse", "HEAD")
}

// serveHTTPS runs git's own HTTP back end behind TLS and a token.
func (o *origin) serveHTTPS() (Options, *httptest.Server) {
	backend := &cgi.Handler{
		Path: filepath.Join(o.git("--exec-path"), "git-http-backend"),
		Env:  []string{"GIT_HTTP_EXPORT_ALL=1", "GIT_PROJECT_ROOT=" + filepath.Dir(o.bare)},
	}
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch _, password, _ := r.BasicAuth(); {
		case password != token:
			http.Error(w, "bad token "+password, http.StatusUnauthorized)
		case strings.HasPrefix(r.URL.Path, "/echo"):
			http.Error(w, "nothing here for "+password+"\n<html>", http.StatusNotFound)
		default:
			backend.ServeHTTP(w, r)
		}
	}))
	o.t.Cleanup(server.Close)
	certificate := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	return Options{URL: server.URL + "/infra.git", Token: token, CAFile: tempFile(o.t, string(certificate)), CacheDir: o.t.TempDir()}, server
}

// serveSSH runs git-upload-pack for one key. The server has two host keys, and known_hosts only the less preferred.
func (o *origin) serveSSH() Options {
	userKey, userKeyFile := newKey(o.t)
	hostKey, _ := newKey(o.t)
	config := &ssh.ServerConfig{PublicKeyCallback: func(user ssh.ConnMetadata, key ssh.PublicKey) (*ssh.Permissions, error) {
		if user.User() != "deploy" || !slices.Equal(key.Marshal(), userKey.PublicKey().Marshal()) {
			return nil, errors.New("unknown key")
		}
		return &ssh.Permissions{}, nil
	}}
	config.AddHostKey(hostKey)
	config.AddHostKey(must(ssh.NewSignerFromKey(must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader)))))

	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	o.t.Cleanup(func() { listener.Close() })
	go func() {
		for connection, err := listener.Accept(); err == nil; connection, err = listener.Accept() {
			go o.answerSSH(connection, config)
		}
	}()
	address := listener.Addr().String()
	return Options{
		URL: "ssh://deploy@" + address + "/infra.git", SSHKeyFile: userKeyFile, CacheDir: o.t.TempDir(),
		KnownHostsFile: tempFile(o.t, knownhosts.Line([]string{address}, hostKey.PublicKey())+"\n"),
	}
}

func (o *origin) answerSSH(connection net.Conn, config *ssh.ServerConfig) {
	defer connection.Close()
	_, channels, global, err := ssh.NewServerConn(connection, config)
	if err != nil {
		return
	}
	go ssh.DiscardRequests(global)
	for offer := range channels {
		channel, requests, err := offer.Accept()
		if err != nil {
			return
		}
		request := <-requests
		_ = request.Reply(strings.HasSuffix(string(request.Payload), "git-upload-pack '/infra.git'"), nil)
		command := exec.Command("git", "upload-pack", o.bare)
		command.Stdout = channel
		stdin := must(command.StdinPipe())
		go func() {
			_, _ = io.Copy(stdin, channel)
			stdin.Close()
		}()
		_ = command.Run()
		_, _ = channel.SendRequest("exit-status", false, ssh.Marshal(struct{ Status uint32 }{uint32(command.ProcessState.ExitCode())}))
		channel.Close()
	}
}

func newKey(t *testing.T) (ssh.Signer, string) {
	_, key, _ := ed25519.GenerateKey(nil)
	return must(ssh.NewSignerFromKey(key)), tempFile(t, string(pem.EncodeToMemory(must(ssh.MarshalPrivateKey(key, "")))))
}

func must[T any](result T, err error) T {
	if err != nil {
		panic(err)
	}
	return result
}

func write(t *testing.T, name, content string) {
	t.Helper()
	if err := errors.Join(os.MkdirAll(filepath.Dir(name), 0o700), os.WriteFile(name, []byte(content), 0o600)); err != nil {
		t.Fatal(err)
	}
}

func tempFile(t *testing.T, content string) string {
	t.Helper()
	name := filepath.Join(t.TempDir(), "file")
	write(t, name, content)
	return name
}

// wantTip checks that a fetch succeeds, and gives the commit that push(content) made.
func wantTip(t *testing.T, s *Source, id, content string) fs.FS {
	t.Helper()
	revision, err := s.Fetch(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	got, err := fs.ReadFile(revision.FS, "stack.yaml")
	if err != nil || revision.ID != id || revision.Subject != "Set "+content || string(got) != content {
		t.Fatalf("fetched %s %q with %q (%v), want %s with %q", revision.ID, revision.Subject, got, err, id, content)
	}
	return revision.FS
}

func wantError(t *testing.T, err error, part string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), part) || strings.Contains(err.Error(), "CANARY") || strings.Contains(err.Error(), "\n") {
		t.Errorf("got error %v, want one line with %q and no credentials", err, part)
	}
}
