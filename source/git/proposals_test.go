package git

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/damperhq/damper/internal/property"
)

// commitFiles writes files, removes those with no content, and pushes the commit to ref.
func (o *origin) commitFiles(ref string, files map[string]string) string {
	for name, content := range files {
		if name = filepath.Join(o.work, name); content == "" {
			must(0, os.RemoveAll(name))
		} else {
			write(o.t, name, content)
		}
	}
	o.git("add", "--all")
	o.git("commit", "--allow-empty", "-m", "Change")
	o.git("push", "--force", "origin", "HEAD:"+ref)
	return o.git("rev-parse", "HEAD")
}

func contents(fsys fs.FS) map[string]string {
	files := map[string]string{}
	must(0, fs.WalkDir(fsys, ".", func(name string, entry fs.DirEntry, err error) error {
		if name == ".git" {
			return fs.SkipDir
		}
		if err == nil && !entry.IsDir() {
			files[name] = string(must(fs.ReadFile(fsys, name)))
		}
		return err
	}))
	return files
}

func TestMergeGivesWhatGitDoes(t *testing.T) {
	type files = map[string]string
	o := newOrigin(t)
	options, _ := o.serveHTTPS()
	proposals := must(OpenProposals(options))
	start := o.commitFiles("refs/heads/main", files{"a": "1\n2\n3\n4\n5\n", "dir/b": "b\n", "dir/c": "c\n", "d": "d\n"})
	for name, c := range map[string]struct {
		ours, theirs files
		conflict     string
	}{
		"a branch that is behind": {ours: files{"new/e": "e\n", "dir/b": ""}, theirs: files{"d": "D\n", "dir/f": "f\n"}},
		"both edit one file":      {ours: files{"a": "0\n1\n2\n3\n4\n5\n"}, theirs: files{"a": "1\n2\n3\n4\nfive"}},
		"both make one edit":      {ours: files{"a": "one\n2\n3\n4\n5\n"}, theirs: files{"a": "one\n2\n3\n4\n"}},
		"a folder goes":           {ours: files{"d": "D\n"}, theirs: files{"dir": ""}},
		"both edit one line":      {ours: files{"d": "x\n"}, theirs: files{"d": "y\n"}, conflict: "in d"},
		"an edit and a removal":   {ours: files{"dir/b": "x\n"}, theirs: files{"dir": ""}, conflict: "in dir/b"},
	} {
		o.git("checkout", "--detach", start)
		head := o.commitFiles("refs/pull/1/head", c.theirs)
		o.git("checkout", "--detach", start)
		base := o.commitFiles("refs/heads/main", c.ours)

		merged, err := proposals.Merge(t.Context(), base, "refs/pull/1/head", head)
		if _, final := errors.AsType[Unmergeable](err); c.conflict != "" {
			if !final || !strings.HasSuffix(err.Error(), c.conflict) {
				t.Errorf("%s: got %v, want a conflict %s", name, err, c.conflict)
			}
			continue
		}
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		o.git("merge", "--no-edit", head)
		if diff := cmp.Diff(contents(os.DirFS(o.work)), contents(merged.FS)); diff != "" {
			t.Errorf("%s: (-git +ours)\n%s", name, diff)
		}
	}
}

func TestBetweenListsTheCommitsThatWerePassedOver(t *testing.T) {
	o := newOrigin(t)
	options, _ := o.serveHTTPS()
	proposals := must(OpenProposals(options))
	ids := []string{o.push("1"), o.push("2"), o.push("3"), o.push("4")}
	if got := must(proposals.Between(t.Context(), ids[0], ids[3], 5)); !slices.Equal(got, []string{ids[2], ids[1]}) {
		t.Errorf("got %v of %v", got, ids)
	}
	if got := must(proposals.Between(t.Context(), ids[0], ids[3], 1)); got != nil {
		t.Errorf("got %v past the limit", got)
	}
	if branch := must(proposals.Branch(t.Context())); branch != "main" {
		t.Errorf("the branch is %s", branch)
	}
}

func TestProposalsHaveLimits(t *testing.T) {
	o := newOrigin(t)
	options, _ := o.serveHTTPS()
	proposals := must(OpenProposals(options))
	base, large, megabyte := o.push("1"), map[string]string{}, strings.Repeat("x", 1<<20)
	for i := range maxProposedSize>>20 + 1 {
		large[fmt.Sprint("copies/", i)] = megabyte
	}
	head := o.commitFiles("refs/pull/1/head", large)

	clone, _, err := proposals.onBranch(t.Context(), base)
	if _, err := proposals.commit(t.Context(), must(clone, err), "refs/pull/1/head", head, 100); !errors.Is(err, errLargePack) {
		t.Errorf("a large pack gave %v", err)
	}
	if _, err := proposals.Merge(t.Context(), base, "refs/pull/1/head", head); !errors.Is(err, errLargeChange) {
		t.Errorf("a large change gave %v", err)
	}
}

func TestEditsThatLieApartAreAllKept(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		var ancestor, ours, theirs, want string
		for i := range rapid.IntRange(1, 30).Draw(t, "lines") {
			old, fence := fmt.Sprintf("line %d\n", i), fmt.Sprintf("fence %d\n", i)
			changed := rapid.SampledFrom([]string{"", "new " + old, old + "after " + old}).Draw(t, "edit")
			sides := rapid.SampledFrom([][3]string{{old, old, old}, {changed, old, changed}, {old, changed, changed}, {changed, changed, changed}}).Draw(t, "sides")
			ancestor, ours, theirs, want = ancestor+old+fence, ours+sides[0]+fence, theirs+sides[1]+fence, want+sides[2]+fence
		}
		if got, ok := mergeLines(ancestor, ours, theirs); !ok || got != want {
			t.Fatalf("got %q, %t; want %q", got, ok, want)
		}
	})
}
