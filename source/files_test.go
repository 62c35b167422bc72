package source

import (
	"io/fs"
	"testing"
	"testing/fstest"

	"github.com/google/go-cmp/cmp"
)

func TestRecorderKeepsWhatWasReadAsItWasRead(t *testing.T) {
	live := fstest.MapFS{"a/read.yaml": {Data: []byte("one")}, "a/unread.yaml": {}, "empty": {}}
	recorder := Record(live)
	for _, name := range []string{"a/read.yaml", "empty", "missing", "a"} {
		_, _ = fs.ReadFile(recorder, name)
	}
	live["a/read.yaml"].Data = []byte("two")
	if again, err := fs.ReadFile(recorder, "a/read.yaml"); string(again) != "one" {
		t.Errorf("a second read gave %q, %v", again, err)
	}
	if diff := cmp.Diff(Files{"a/read.yaml": []byte("one"), "empty": {}}, recorder.Files()); diff != "" {
		t.Error(diff)
	}
	if err := fstest.TestFS(recorder.Files().FS(), "a/read.yaml", "empty"); err != nil {
		t.Error(err)
	}
}

func TestDigestTellsSetsApart(t *testing.T) {
	seen := map[string]Files{}
	for _, files := range []Files{{}, {"a": nil}, {"a": []byte("b")}, {"ab": nil}, {"a": nil, "b": nil}, {"a": []byte("\"b\" 0\n")}} {
		if twin, ok := seen[files.Digest()]; ok {
			t.Errorf("%v and %v have one digest", twin, files)
		}
		seen[files.Digest()] = files
	}
}
