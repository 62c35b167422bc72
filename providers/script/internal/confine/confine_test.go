package confine

import (
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"testing"
)

func TestViewLeavesOutWhatIsPrivate(t *testing.T) {
	root, _ := filepath.EvalSymlinks(t.TempDir())
	t.Chdir(root)
	if err := errors.Join(
		os.MkdirAll("etc/app/secrets", 0o700), os.MkdirAll("etc/application", 0o700), os.MkdirAll("home/opt", 0o700),
		os.WriteFile("etc/app/config", nil, 0o600), os.WriteFile("etc/key", nil, 0o600),
		os.Symlink("app/secrets", "etc/shortcut"), os.Symlink("etc/key", "key"), os.Symlink("home/opt", "opt"),
	); err != nil {
		t.Fatal(err)
	}
	got := newView([]string{"etc", "opt", "absent"}, []string{"etc/app/secrets/", "key", "home", "", "gone"})
	want := view{
		folders: []string{root + "/etc/application"}, files: []string{root + "/etc/app/config"}, listed: []string{root + "/etc", root + "/etc/app"},
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
}
