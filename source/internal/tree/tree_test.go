package tree

import (
	"errors"
	"io/fs"
	"testing"
)

func TestLinks(t *testing.T) {
	files := New()
	files.AddFile("lib/v2/net.yaml", []byte("net"))
	files.AddFile("lib/common.yaml", []byte("common"))
	for link, target := range map[string]string{
		"current": "lib/v2/", "lib/alias": "../current/./net.yaml", "sibling": "current/../common.yaml",
		"out": "lib/../../x", "absolute": "/lib", "loop": "loop", "dangling": "nothing",
	} {
		files.AddLink(link, target)
	}
	for name, want := range map[string]string{"current/net.yaml": "net", "lib/alias": "net", "sibling": "common"} {
		if got, err := fs.ReadFile(files, name); string(got) != want {
			t.Errorf("%s gave %q, %v", name, got, err)
		}
	}
	for name, want := range map[string]error{
		"out": errEscapes, "absolute/common.yaml": errEscapes, "loop": errLinkLoop, "dangling": fs.ErrNotExist,
		"lib/common.yaml/x": fs.ErrNotExist, "../lib": fs.ErrInvalid, "lib": errIsFolder,
	} {
		if _, err := fs.ReadFile(files, name); !errors.Is(err, want) {
			t.Errorf("%s gave %v, want %v", name, err, want)
		}
	}
}

func TestBudgetBoundsCountAndSize(t *testing.T) {
	var large, many Budget
	if large.Spend(maxTotalSize) != nil || large.Spend(1) == nil {
		t.Error("the limit on size is not where it is said to be")
	}
	for range maxEntries {
		if err := many.Spend(0); err != nil {
			t.Fatal(err)
		}
	}
	if many.Spend(0) == nil {
		t.Error("there is no limit on entries")
	}
}
