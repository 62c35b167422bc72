package git

import (
	"context"
	"errors"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/crypto/ssh/knownhosts"
)

func TestUnreachableRemoteGivesTheCachedCommit(t *testing.T) {
	o := newOrigin(t)
	options, server := o.serveHTTPS()
	running, id := must(Open(options)), o.push("one")
	wantTip(t, running, id, "one")
	server.Close()

	for name, s := range map[string]*Source{"running": running, "restarted": must(Open(options))} {
		revision, err := s.Fetch(t.Context())
		wantError(t, err, "connection refused")
		if revision == nil || revision.ID != id {
			t.Errorf("%s: got revision %v, want %s", name, revision, id)
		}
	}
	options.CacheDir = t.TempDir()
	if revision, err := must(Open(options)).Fetch(t.Context()); revision != nil || err == nil {
		t.Errorf("with no cache, got %v and %v", revision, err)
	}
}

func TestDamagedCacheIsClonedAgain(t *testing.T) {
	flip := func(data []byte) []byte {
		for i := len(data) / 3; i < len(data)*2/3; i++ {
			data[i] ^= 0x55
		}
		return data
	}
	empty := func([]byte) []byte { return nil }
	for name, damage := range map[string]struct {
		pattern string
		change  func([]byte) []byte
	}{
		"garbled pack":  {"objects/pack/*.pack", flip},
		"empty pack":    {"objects/pack/*.pack", empty},
		"garbled index": {"objects/pack/*.idx", flip},
		"empty index":   {"objects/pack/*.idx", empty},
		"empty branch":  {string(followed), empty},
		"lost commit":   {string(followed), func([]byte) []byte { return []byte(strings.Repeat("a", 40)) }},
		"garbled setup": {"config", flip},
	} {
		t.Run(name, func(t *testing.T) {
			o := newOrigin(t)
			options, server := o.serveHTTPS()
			write(t, filepath.Join(o.work, "kept.yaml"), "kept")
			id := o.push("one")
			wantTip(t, must(Open(options)), id, "one")
			files := must(filepath.Glob(filepath.Join(options.CacheDir, "*.git", damage.pattern)))
			data := damage.change(must(os.ReadFile(files[0])))
			_ = os.Remove(files[0]) // packs are read-only
			write(t, files[0], string(data))

			wantTip(t, must(Open(options)), id, "one")
			wantTip(t, must(Open(options)), o.push("two"), "two")
			server.Close()
			revision, _ := must(Open(options)).Fetch(t.Context())
			if revision == nil || string(must(fs.ReadFile(revision.FS, "kept.yaml"))) != "kept" {
				t.Error("the cache was not repaired")
			}
		})
	}
}

func TestHTTPSCredentials(t *testing.T) {
	o := newOrigin(t)
	good, _ := o.serveHTTPS()
	id := o.push("one")
	withUser := func(user string) string { return strings.Replace(good.URL, "://", "://"+user+"@", 1) }

	for _, address := range []string{withUser("deploy:" + token), withUser(token)} {
		s := must(Open(Options{URL: address, CAFile: good.CAFile, CacheDir: t.TempDir()}))
		wantTip(t, s, id, "one")
		if s.Origin() != good.URL {
			t.Errorf("origin is %s", s.Origin())
		}
	}
	for want, change := range map[string]func(*Options){
		"check the token":         func(o *Options) { o.Token = "CANARY-wrong" },
		"refuses access":          func(o *Options) { o.Token, o.URL = "", withUser("deploy:CANARY-wrong") },
		"none is given":           func(o *Options) { o.Token = "" },
		"unknown authority":       func(o *Options) { o.CAFile = "" },
		"nothing here for ******": func(o *Options) { o.URL = strings.Replace(o.URL, "infra", "echo", 1) },
	} {
		options := good
		change(&options)
		_, err := must(Open(options)).Fetch(t.Context())
		wantError(t, err, want)
	}
}

func TestSSHChecksBothKeys(t *testing.T) {
	o := newOrigin(t)
	good := o.serveSSH()
	o.push("one")
	stranger, strangerFile := newKey(t)
	address := strings.TrimSuffix(strings.TrimPrefix(good.URL, "ssh://deploy@"), "/infra.git")
	knowing := func(host string) string {
		return tempFile(t, knownhosts.Line([]string{host}, stranger.PublicKey())+"\n")
	}

	for want, change := range map[string]func(*Options){
		"not among the known hosts": func(o *Options) { o.KnownHostsFile = knowing("git.example.org") },
		"is not the one at":         func(o *Options) { o.KnownHostsFile = knowing(address) },
		"unable to authenticate":    func(o *Options) { o.SSHKeyFile = strangerFile },
	} {
		options := good
		change(&options)
		revision, err := must(Open(options)).Fetch(t.Context())
		wantError(t, err, want)
		if revision != nil {
			t.Errorf("%s: got a revision all the same", want)
		}
	}
}

func TestSilentServerDoesNotHoldUpAStop(t *testing.T) {
	options := newOrigin(t).serveSSH()
	silent := must(net.Listen("tcp", "127.0.0.1:0"))
	defer silent.Close()
	options.URL = "ssh://deploy@" + silent.Addr().String() + "/infra.git"
	ctx, stop := context.WithCancel(t.Context())
	go func() {
		connection := must(silent.Accept())
		defer connection.Close()
		stop()
		<-t.Context().Done()
	}()
	if _, err := must(Open(options)).Fetch(ctx); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestOpenRefuses(t *testing.T) {
	cache := t.TempDir()
	for want, options := range map[string]Options{
		"URL is not valid":          {URL: "https://me:CANARY-a/b@git.invalid/infra.git", CacheDir: cache},
		`cannot have "?"`:           {URL: "https://git.invalid/infra.git?token=CANARY", CacheDir: cache},
		"is not encrypted":          {URL: "http://me:CANARY@git.invalid/infra.git", CacheDir: cache},
		"cannot fetch over ftp":     {URL: "ftp://me:CANARY@git.invalid/infra.git", CacheDir: cache},
		"needs a folder":            {URL: "https://git.invalid/infra.git"},
		"repository does not exist": {URL: cache},
		"not a valid name":          {URL: cache, Branch: "a:b"},
		"must hold a private key":   {URL: "git@git.invalid:infra.git", CacheDir: cache, KnownHostsFile: tempFile(t, ""), SSHKeyFile: tempFile(t, "CANARY")},
	} {
		_, err := Open(options)
		wantError(t, err, want)
	}
}
