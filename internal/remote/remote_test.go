package remote_test

import (
	"context"
	"encoding/pem"
	"errors"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"
	"golang.org/x/crypto/ssh/knownhosts"

	"github.com/damperhq/damper/internal/remote"
	"github.com/damperhq/damper/internal/remote/remotetest"
)

func configFor(s *remotetest.Server) remote.Config {
	return remote.Config{
		Host: s.Host, Port: s.Port, User: remotetest.User,
		Credentials: remote.Credentials{Key: s.Key}, Trust: remote.Trust{Files: []string{s.KnownHosts}},
	}
}

func must[T any](result T, err error) T {
	if err != nil {
		panic(err)
	}
	return result
}

func wantClosed(t *testing.T, s *remotetest.Server) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); s.Open() > 0; time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("%d connections are still open", s.Open())
		}
	}
}

func TestCredentials(t *testing.T) {
	s := remotetest.Start(t)
	key := must(ssh.ParseRawPrivateKey([]byte(s.Key)))
	locked := string(pem.EncodeToMemory(must(ssh.MarshalPrivateKeyWithPassphrase(key, "", []byte("CANARY-phrase")))))
	_, stranger := remotetest.NewKey(t)

	home := t.TempDir()
	t.Setenv("HOME", home)
	t.Setenv("SSH_AUTH_SOCK", filepath.Join(home, "agent"))
	keyring, listener := agent.NewKeyring(), must(net.Listen("unix", filepath.Join(home, "agent")))
	defer listener.Close()
	if err := errors.Join(keyring.Add(agent.AddedKey{PrivateKey: key}), os.Mkdir(home+"/.ssh", 0o700), os.Link(s.KeyFile, home+"/.ssh/id_ed25519")); err != nil {
		t.Fatal(err)
	}
	go func() {
		for socket, err := listener.Accept(); err == nil; socket, err = listener.Accept() {
			_ = agent.ServeAgent(keyring, socket) // one at a time, so a client that never hangs up blocks the next
		}
	}()

	for name, test := range map[string]struct {
		credentials remote.Credentials
		want        error
	}{
		"text":                  {remote.Credentials{Key: s.Key}, nil},
		"text with CRLF":        {remote.Credentials{Key: strings.ReplaceAll(s.Key, "\n", "\r\n")}, nil},
		"file":                  {remote.Credentials{KeyFile: "~/.ssh/id_ed25519"}, nil},
		"home":                  {remote.Credentials{HomeKeys: true}, nil},
		"agent":                 {remote.Credentials{Agent: true}, nil},
		"agent after wrong key": {remote.Credentials{Key: stranger, Agent: true}, nil},
		"password":              {remote.Credentials{Key: stranger, Password: remotetest.Password}, nil},
		"passphrase":            {remote.Credentials{Key: locked, Password: "CANARY-phrase"}, nil},
		"only what is named":    {remote.Credentials{Key: stranger}, remote.ErrRefused},
		"blank password":        {remote.Credentials{Blank: true}, remote.ErrRefused},
		"locked":                {remote.Credentials{Key: locked}, remote.ErrCredentials},
		"not a key":             {remote.Credentials{KeyFile: remotetest.File(t, "CANARY")}, remote.ErrCredentials},
		"endless file":          {remote.Credentials{KeyFile: "/dev/zero"}, remote.ErrCredentials},
		"none":                  {remote.Credentials{}, remote.ErrCredentials},
	} {
		config := configFor(s)
		config.Credentials = test.credentials
		client, err := remote.Dial(t.Context(), config)
		if !errors.Is(err, test.want) || err != nil && strings.Contains(err.Error(), "CANARY") {
			t.Errorf("%s: got %v, want %v", name, err, test.want)
		}
		if err == nil {
			client.Close()
		}
	}
	wantClosed(t, s)
}

func TestTrust(t *testing.T) {
	s := remotetest.Start(t)
	stranger, _ := remotetest.NewKey(t)
	strangerPin := string(ssh.MarshalAuthorizedKey(stranger.PublicKey()))
	wrong := []string{remotetest.File(t, knownhosts.Line([]string{s.Address()}, stranger.PublicKey())+"\n")}
	absent := []string{filepath.Join(t.TempDir(), "absent")}
	dial := func(trust remote.Trust) (string, error) {
		config := configFor(s)
		config.Trust = trust
		client, err := remote.Dial(t.Context(), config)
		if err != nil {
			return "", err
		}
		return client.FirstKey, client.Close()
	}
	pin, err := dial(remote.Trust{Files: absent, FirstUse: true})
	if err != nil || pin == "" {
		t.Fatalf("first use gave %q, %v", pin, err)
	}

	for name, test := range map[string]struct {
		trust remote.Trust
		want  string
	}{
		"listed with a key that clients do not prefer": {remote.Trust{Files: []string{s.KnownHosts}, FirstUse: true}, ""},
		"listed, which overrules a pin":                {remote.Trust{Files: []string{s.KnownHosts}, Pinned: strangerPin}, ""},
		"pinned":                                       {remote.Trust{Files: absent, Pinned: pin, FirstUse: true}, ""},
		"unchecked":                                    {remote.Trust{Files: wrong, Any: true}, ""},
		"unknown":                                      {remote.Trust{Files: absent}, "not among the known hosts"},
		"listed with another key":                      {remote.Trust{Files: wrong, Pinned: pin, FirstUse: true}, "is not the one at " + wrong[0] + ":1"},
		"pinned to another key":                        {remote.Trust{Files: absent, Pinned: strangerPin, FirstUse: true}, "not the one that it first showed"},
	} {
		first, err := dial(test.trust)
		if first != "" || test.want == "" && err != nil || test.want != "" && (!errors.Is(err, remote.ErrHostKey) || !strings.Contains(err.Error(), test.want)) {
			t.Errorf("%s: got %q and %v, want %q", name, first, err, test.want)
		}
	}
	wantClosed(t, s)
}

// valve forwards one connection to s, and swallows what it is sent while shut.
type valve struct {
	io.Writer
	shut *atomic.Bool
}

func (v valve) Write(data []byte) (int, error) {
	if v.shut.Load() {
		return len(data), nil
	}
	return v.Writer.Write(data)
}

func behindValve(t *testing.T, s *remotetest.Server, shut *atomic.Bool) remote.Config {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	t.Cleanup(func() { listener.Close() })
	go func() {
		near, err := listener.Accept()
		if err != nil {
			return
		}
		far := must(net.Dial("tcp", s.Address()))
		defer far.Close()
		go func() { _, _ = io.Copy(valve{near, shut}, far) }()
		_, _ = io.Copy(far, near)
	}()
	config := configFor(s)
	config.Port, config.Trust.Any = listener.Addr().(*net.TCPAddr).Port, true
	return config
}

func TestSilentHostIsGivenUp(t *testing.T) {
	s := remotetest.Start(t)
	var shut atomic.Bool
	config := behindValve(t, s, &shut)
	config.Keepalive = 10 * time.Millisecond
	client := must(remote.Dial(t.Context(), config))
	shut.Store(true)
	<-client.Done()

	config = behindValve(t, s, &shut)
	config.Timeout = 50 * time.Millisecond
	if _, err := remote.Dial(t.Context(), config); err == nil || !strings.Contains(err.Error(), "no answer within 50ms") {
		t.Errorf("got %v", err)
	}
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	if _, err := remote.Dial(ctx, behindValve(t, s, &shut)); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got %v", err)
	}
	wantClosed(t, s)
}
