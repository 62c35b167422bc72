package git

import (
	"strings"
	"testing"

	"github.com/go-git/go-git/v5/plumbing"
)

func TestTheHighestReleaseIsPicked(t *testing.T) {
	for _, c := range []struct{ pattern, tags, want string }{
		{"v*", "v1.9.0 v1.10.0 v1.2.30 other-9", "v1.10.0"},
		{"v1.*", "v1.0 v1.0.1 v2.0 v10.0", "v1.0.1"},
		{"v*", "v1.0.0 v2.0.0-rc1 v2.0.0b2 very-new", "v1.0.0"},
		{"v*-rc*", "v2.0.0-rc9 v2.0.0-rc10 v3.0.0", "v2.0.0-rc10"},
		{"k8s/v*", "k8s/v1.2 k8s/v1.3-alpha", "k8s/v1.2"},
		{"release-*", "release-2026-09-30 release-2026-10-01", "release-2026-10-01"},
		{"*", "99999999999999999999 100000000000000000000 007", "100000000000000000000"},
		{"production", "production production-2", "production"},
		{"v*", "v1.0.0-rc1", ""},
	} {
		var references []*plumbing.Reference
		for tag := range strings.FieldsSeq(c.tags) {
			references = append(references, plumbing.NewHashReference(plumbing.NewTagReferenceName(tag), plumbing.ZeroHash))
		}
		if picked, err := pickTag(references, c.pattern); (err != nil) != (c.want == "") || err == nil && picked.Name().String() != "refs/tags/"+c.want {
			t.Errorf("%s among %s: got %v, %v", c.pattern, c.tags, picked, err)
		}
	}
	for _, options := range []Options{{Tag: "v1.?"}, {Tag: ">= 1.0"}, {Tag: "v[12].*"}, {Tag: "v*", Branch: "main"}} {
		if checkPattern(options) == nil {
			t.Errorf("%+v is accepted", options)
		}
	}
}

func TestFollowsTags(t *testing.T) {
	eachTransport(t, func(t *testing.T, o *origin, options Options) {
		options.Tag = "v*"
		s := must(Open(options))
		tag := func(args ...string) {
			o.git(append([]string{"tag", "--force"}, args...)...)
			o.git("push", "--force", "--prune", "origin", "refs/tags/*:refs/tags/*")
		}
		first := o.push("one")
		_, err := s.Fetch(t.Context())
		wantError(t, err, `no tag of a release matches "v*"`)

		tag("v1.9")
		second := o.push("two")
		wantTip(t, s, first, "one")
		tag("v1.10", "-m", "annotated")
		wantTip(t, s, second, "two")
		third := o.push("three")
		tag("v1.11", "-m", "annotated")
		wantTip(t, s, third, "three")
		wantTip(t, must(Open(options)), third, "three")

		o.git("tag", "--delete", "v1.11")
		tag("v2.0-rc1")
		wantTip(t, s, second, "two")
	})
}
