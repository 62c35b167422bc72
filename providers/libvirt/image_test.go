package libvirt

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/damperhq/damper/internal/value"
)

func TestImagesComeOnlyFromTheOperatorsFolders(t *testing.T) {
	top := t.TempDir()
	first, second := filepath.Join(top, "first"), filepath.Join(top, "second")
	err := errors.Join(
		writeTree(top, map[string]string{"first/a": "a", "second/deep/b": "b", "private": "private", "first-not/c": "c"}),
		os.Symlink("../private", filepath.Join(first, "link")), syscall.Mkfifo(filepath.Join(first, "pipe"), 0o600),
	)
	if err != nil {
		t.Fatal(err)
	}
	for name, want := range map[string]string{
		"a": "a", "deep/b": "b", second + "/deep/b": "b",
		"../private": "is not within", top + "/private": "is not within", top + "/first-not/c": "is not within",
		"link": "escapes", "pipe": "not a regular file", "deep": "not a regular file", "absent": "no such file",
	} {
		file, _, err := openWithin([]string{first, second}, name)
		if err != nil {
			if len(want) == 1 || !strings.Contains(err.Error(), want) {
				t.Errorf("%s: %v, want %q", name, err, want)
			}
			continue
		}
		if got, _ := io.ReadAll(file); string(got) != want {
			t.Errorf("%s holds %q, want %q", name, got, want)
		}
		file.Close()
	}
}

func TestAnOverlayIsNotUploaded(t *testing.T) {
	head := append([]byte("QFI\xfb\x00\x00\x00\x03\x00\x00\x00\x00\x00\x00\x02\x00"), make([]byte, 100)...)
	if err := checkImage(head, -1, value.Map()); err == nil || !strings.Contains(err.Error(), "is an overlay") {
		t.Errorf("got %v", err)
	}
}
