package folder

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/damperhq/damper/source"
	"github.com/damperhq/damper/source/internal/tree"
	"github.com/damperhq/damper/source/internal/watch/watchtest"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func write(t *testing.T, dir, name, content string) {
	t.Helper()
	name = filepath.Join(dir, name)
	check(t, errors.Join(os.MkdirAll(filepath.Dir(name), 0o700), os.WriteFile(name, []byte(content), 0o600)))
}

func open(t *testing.T, dir string, ignore ...string) *Source {
	t.Helper()
	s, err := Open(dir, ignore...)
	check(t, err)
	return s
}

func fetch(t *testing.T, s *Source) *source.Revision {
	t.Helper()
	revision, err := s.Fetch(t.Context())
	check(t, err)
	return revision
}

// read returns a file's content, or else the error's text.
func read(fsys fs.FS, name string) string {
	data, err := fs.ReadFile(fsys, name)
	if err != nil {
		return err.Error()
	}
	return string(data)
}

func TestRevisionFollowsContentAndNeverChanges(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir := t.TempDir()
		write(t, dir, "a/stack.yaml", "one")
		s := open(t, dir, filepath.Join(dir, "state"))
		first := fetch(t, s)

		for _, name := range []string{"state/damper.db", ".git/index", "run.log", "a/.stack.yaml.swp"} {
			write(t, dir, name, "noise")
		}
		write(t, dir, "a/stack.yaml", "one")
		if again := fetch(t, s); again.ID != first.ID {
			t.Error("the ID changed, though no content did")
		}

		write(t, dir, "a/stack.yaml", "two")
		second := fetch(t, s)
		if second.ID == first.ID || read(second.FS, "a/stack.yaml") != "two" || read(first.FS, "a/stack.yaml") != "one" {
			t.Error("each revision must keep its own content and ID")
		}
	})
}

func TestFetchWaitsForTheWriter(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir := t.TempDir()
		go func() {
			for i := range 10 {
				write(t, dir, fmt.Sprintf("%d.yaml", i), "written")
				time.Sleep(quiet / 2)
			}
		}()
		if got := read(fetch(t, open(t, dir)).FS, "9.yaml"); got != "written" {
			t.Errorf("got half of the tree: %s", got)
		}
		time.Sleep(quiet)
	})
}

func TestFetchNamesAFileThatNeverSettles(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir := t.TempDir()
		go func() {
			for i := range 4 * maxWaits {
				write(t, dir, "busy.txt", fmt.Sprint(i))
				time.Sleep(quiet / 2)
			}
		}()
		if _, err := open(t, dir).Fetch(t.Context()); err == nil || !strings.Contains(err.Error(), "busy.txt keeps changing") {
			t.Errorf("got %v", err)
		}
		time.Sleep(2 * maxWaits * quiet)
	})
}

func TestMissingFolderIsNeverAnEmptyRevision(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "infra")
	write(t, dir, "damper.yaml", "")
	s := open(t, dir)
	check(t, os.RemoveAll(dir))
	if revision, err := s.Fetch(t.Context()); revision != nil || !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("got %v and %v", revision, err)
	}
}

func TestOnlySmallFilesInsideCanBeRead(t *testing.T) {
	outside := t.TempDir()
	dir := filepath.Join(outside, "infra")
	write(t, outside, "private", "CANARY")
	write(t, dir, "lib/net.yaml", "net")
	write(t, dir, "disk.img", "")
	check(t, errors.Join(
		os.Truncate(filepath.Join(dir, "disk.img"), 100*tree.MaxFileSize),
		syscall.Mkfifo(filepath.Join(dir, "pipe"), 0o600),
		os.Symlink("lib", filepath.Join(dir, "shared")),
		os.Symlink("../private", filepath.Join(dir, "up")),
		os.Symlink(filepath.Join(outside, "private"), filepath.Join(dir, "absolute")),
	))
	live, err := FS(dir)
	check(t, err)

	for kind, fsys := range map[string]fs.FS{"live": live, "snapshot": fetch(t, open(t, dir)).FS} {
		if got := read(fsys, "shared/net.yaml"); got != "net" {
			t.Errorf("%s: read %q through a link", kind, got)
		}
		for name, want := range map[string]string{
			"disk.img": "larger than the limit", "pipe": "not a regular file", "up": "up: ", "absolute": "absolute: ", "../private": "invalid",
		} {
			if got := read(fsys, name); !strings.Contains(got, want) {
				t.Errorf("%s: %s gave %q, want %q", kind, name, got, want)
			}
		}
	}
}

func TestTheStateCannotBeTheRepositoryItself(t *testing.T) {
	dir := t.TempDir()
	_, once := FS(dir, dir)
	_, followed := Open(dir, dir+"/.")
	for _, err := range []error{once, followed} {
		if err == nil || !strings.Contains(err.Error(), "folders of their own") {
			t.Errorf("got %v", err)
		}
	}
}

func TestWatchSeesIntoNewFolders(t *testing.T) {
	dir := t.TempDir()
	s := open(t, dir)
	await := watchtest.Start(t, s)
	awaitFile := func(name, content string) {
		t.Helper()
		write(t, dir, name, content)
		await(func() bool { return read(fetch(t, s).FS, name) == content })
	}
	awaitFile("a/b/stack.yaml", "one")
	awaitFile("a/b/stack.yaml", "two")
	check(t, os.Rename(filepath.Join(dir, "a"), filepath.Join(dir, "moved")))
	awaitFile("moved/b/stack.yaml", "three")
	awaitFile("moved/b/stack.yaml", "four")
}
