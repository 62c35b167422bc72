package glob

import (
	"regexp"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/damperhq/damper/internal/property"
)

func TestMatchAgreesWithARegularExpression(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		pattern := rapid.StringMatching(`[a\[*]{0,5}`).Draw(t, "pattern")
		expression := regexp.MustCompile("^" + strings.ReplaceAll(regexp.QuoteMeta(pattern), `\*`, ".*") + "$")
		for _, name := range rapid.SliceOfN(rapid.StringMatching(`[a\[/]{0,5}`), 20, 20).Draw(t, "names") {
			if got := Match(pattern, name); got != expression.MatchString(name) {
				t.Fatalf("Match(%q, %q) = %t", pattern, name, got)
			}
		}
	})
}

func TestCoversWhatLiesWithin(t *testing.T) {
	for address, want := range map[string]bool{"nodes": true, "nodes[2]/port": true, "nodes/port": true, "nodes2": false, "a/nodes": false} {
		if got := Covers("nodes", address); got != want {
			t.Errorf("%s: got %t", address, got)
		}
	}
}
