package git

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/damperhq/damper/source/internal/tree"
	"github.com/damperhq/damper/source/internal/watch/watchtest"
)

func eachTransport(t *testing.T, test func(t *testing.T, o *origin, options Options)) {
	for name, serve := range map[string]func(*origin) Options{
		"bare":      func(o *origin) Options { return Options{URL: o.bare} },
		"work tree": func(o *origin) Options { return Options{URL: "file://" + o.work} },
		"https":     func(o *origin) Options { options, _ := o.serveHTTPS(); return options },
		"ssh":       (*origin).serveSSH,
	} {
		t.Run(name, func(t *testing.T) {
			o := newOrigin(t)
			test(t, o, serve(o))
		})
	}
}

func TestFollowsPushesRewritesAndRewinds(t *testing.T) {
	eachTransport(t, func(t *testing.T, o *origin, options Options) {
		s := must(Open(options))
		_, err := s.Fetch(t.Context())
		wantError(t, err, "has no commits")

		first := o.push("one")
		old := wantTip(t, s, first, "one")
		wantTip(t, s, first, "one")
		wantTip(t, s, o.push("two"), "two")
		wantTip(t, s, o.push("rewritten", "--amend"), "rewritten")
		o.git("reset", "--hard", first)
		o.git("push", "--force", "origin", "HEAD")
		wantTip(t, s, first, "one")

		unrelated := o.push("unrelated", "--amend")
		o.git("gc", "--prune=now")
		o.git("-C", o.bare, "gc", "--prune=now")
		wantTip(t, s, unrelated, "unrelated")
		if got := string(must(fs.ReadFile(old, "stack.yaml"))); got != "one" {
			t.Errorf("an old revision now holds %q", got)
		}
	})
}

func TestPicksTheBranch(t *testing.T) {
	eachTransport(t, func(t *testing.T, o *origin, options Options) {
		main := o.push("main")
		o.git("switch", "--create", "release/stable")
		stable := o.push("stable")
		o.git("switch", "main")

		wantTip(t, must(Open(options)), main, "main")
		options.Branch = "release/stable"
		wantTip(t, must(Open(options)), stable, "stable")
		options.Branch = "mian"
		_, err := must(Open(options)).Fetch(t.Context())
		wantError(t, err, `there is no branch "mian"; did you mean "main"?`)
	})
}

func TestTheOnlyBranchIsTheDefault(t *testing.T) {
	eachTransport(t, func(t *testing.T, o *origin, options Options) {
		o.git("switch", "--create", "trunk")
		id := o.push("one")
		wantTip(t, must(Open(options)), id, "one")
	})
}

func TestCommitAsFileSystem(t *testing.T) {
	o := newOrigin(t)
	write(t, filepath.Join(o.work, "lib/net.yaml"), "net")
	write(t, filepath.Join(o.work, "image.qcow2"), strings.Repeat("x", tree.MaxFileSize+1))
	write(t, filepath.Join(o.work, "agent.tar"), string(lfsPointer)+"oid sha256:4d7a\nsize 12345\n")
	for link, target := range map[string]string{"shared": "lib", "up": "../outside", "absolute": tempFile(t, "outside")} {
		if err := os.Symlink(target, filepath.Join(o.work, link)); err != nil {
			t.Fatal(err)
		}
	}
	o.git("update-index", "--add", "--cacheinfo", "160000,"+strings.Repeat("1", 40)+",vendor/site")
	id := o.push("one")
	write(t, filepath.Join(o.work, "stack.yaml"), "not committed")
	t.Setenv("PATH", "") // no git program is needed from here on

	files := wantTip(t, must(Open(Options{URL: o.work})), id, "one")
	if got := string(must(fs.ReadFile(files, "shared/net.yaml"))); got != "net" {
		t.Errorf("read %q through a link", got)
	}
	for name, why := range map[string]string{
		"image.qcow2": "larger than the limit", "agent.tar": "Git LFS", "vendor/site/net.yaml": "vendor/site is a git submodule",
		"up": "out of the repository", "absolute": "out of the repository",
	} {
		_, err := fs.ReadFile(files, name)
		wantError(t, err, why)
	}
}

func TestIsRepository(t *testing.T) {
	o := newOrigin(t)
	write(t, filepath.Join(o.work, "sub/file"), "")
	for dir, want := range map[string]bool{o.bare: true, o.work: true, filepath.Join(o.work, "sub"): false, t.TempDir(): false} {
		if got := IsRepository(dir); got != want {
			t.Errorf("IsRepository(%s) = %t", dir, got)
		}
	}
}

func TestWatchSeesEveryPush(t *testing.T) {
	for _, kind := range []string{"bare", "work tree", "linked work tree"} {
		t.Run(kind, func(t *testing.T) {
			o := newOrigin(t)
			o.push("start")
			dir := map[string]string{"bare": o.bare, "work tree": o.work}[kind]
			if dir == "" {
				dir = t.TempDir()
				o.git("worktree", "add", "--detach", dir)
			}
			s := must(Open(Options{URL: dir, Branch: "env/eu/prod"}))
			await := watchtest.Start(t, s)
			awaitTip := func(id string) {
				t.Helper()
				await(func() bool {
					revision, err := s.Fetch(t.Context())
					return err == nil && revision.ID == id
				})
			}

			o.git("switch", "--create", "env/eu/prod")
			awaitTip(o.push("one"))
			awaitTip(o.push("two"))
			o.git("-C", dir, "pack-refs", "--all") // which removes refs/heads/env
			awaitTip(o.push("three"))
			awaitTip(o.push("four"))
		})
	}
}
