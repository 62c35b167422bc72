package providers

import (
	"regexp"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/damperhq/damper/internal/graph"
	"github.com/damperhq/damper/internal/property"
	"github.com/damperhq/damper/internal/value"
)

var (
	tags     = Field{Type: List, Unordered: true}
	fixedIPs = Field{Type: List, Unordered: true, Item: &Field{Type: Map, Fields: []Field{
		{Name: "subnet", Computed: true}, {Name: "ip", Computed: true},
	}}}
)

func TestCompare(t *testing.T) {
	pair := Field{Type: Map, Fields: []Field{{Name: "a"}, {Name: "b"}}}
	for _, test := range []struct {
		field           Field
		want, have      string
		same, satisfies bool
	}{
		{Field{}, `~`, `""`, true, true},
		{Field{}, `~`, `a`, false, false},
		{Field{}, `false`, `~`, false, false},
		{Field{Computed: true}, `~`, `a`, false, true},
		{Field{Computed: true}, `a`, `~`, false, false},
		{Field{Type: List}, `[a, b]`, `[b, a]`, false, false},
		{tags, `[a, b, a]`, `[b, a]`, true, true},
		{tags, `[a]`, `[a, b]`, false, false},
		{pair, `{a: 1, b: 2}`, `{a: 1}`, false, true},
		{pair, `{a: 1, b: 2}`, `{a: 1, b: ~}`, false, false},
		{fixedIPs, `[{subnet: s}, {subnet: s}]`, `[{subnet: s, ip: 1}]`, false, false},
		{fixedIPs, `[{subnet: s}, {subnet: s, ip: 1}]`, `[{subnet: s, ip: 1}, {subnet: s, ip: 2}]`, false, true},
		{fixedIPs, `[{subnet: s}, {ip: 1}]`, `[{subnet: s, ip: 1}, {subnet: s, ip: 2}]`, false, true},
	} {
		want, have := parseYAML(t, test.want), parseYAML(t, test.have)
		if same, satisfies := test.field.Same(want, have), test.field.Satisfies(want, have); same != test.same || satisfies != test.satisfies {
			t.Errorf("%s and %s: Same is %t, Satisfies is %t", test.want, test.have, same, satisfies)
		}
	}
}

func TestUnmatchedIsTheDifferenceOfSets(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		words := rapid.SliceOf(rapid.StringMatching(`[a-f]`))
		want, have := words.Draw(t, "want"), words.Draw(t, "have")
		missing, extra := tags.Unmatched(value.Strings(want...), value.Strings(have...), true)
		only := func(in, notIn []string) value.Value {
			var kept []string
			for _, word := range in {
				if !slices.Contains(notIn, word) && !slices.Contains(kept, word) {
					kept = append(kept, word)
				}
			}
			return value.Strings(kept...)
		}
		if !value.List(missing...).Equal(only(want, have)) || !value.List(extra...).Equal(only(have, want)) {
			t.Fatalf("missing %v, extra %v", missing, extra)
		}
	})
}

// A false difference here would be repaired on every pass, for ever.
func TestWhatTheCloudFillsInIsNeverDrift(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		var want, live []value.Value
		for ip := range rapid.IntRange(1, 5).Draw(t, "count") {
			whole := value.Of(map[string]any{"subnet": rapid.SampledFrom([]string{"s", "t"}).Draw(t, "subnet"), "ip": ip})
			live = append(live, whole)
			want = append(want, whole.Without(rapid.SampledFrom([]string{"", "subnet", "ip"}).Draw(t, "unset")))
		}
		if live = rapid.Permutation(live).Draw(t, "order"); !fixedIPs.Satisfies(value.List(want...), value.List(live...)) {
			t.Fatalf("%v does not satisfy %v", live, want)
		}
	})
}

func TestMarksAreUniqueAndFitEveryService(t *testing.T) {
	a, b := NewMark(graph.Identity{Name: "Web Stack"}, "nodes[2]/port"), NewMark(graph.Identity{Name: "Web Stack"}, "nodes[2]/port")
	if a == b || len(a) != MarkLength || !regexp.MustCompile(`^[a-z0-9.]+$`).MatchString(string(a)) {
		t.Errorf("got %s and %s", a, b)
	}
}
