package graph

import "testing"

func TestWithin(t *testing.T) {
	for _, test := range []struct {
		inner, outer Address
		want         bool
	}{
		{"nodes", "nodes", true},
		{"nodes[2]/port", "nodes", true},
		{"nodes[2]/port", "nodes[2]", true},
		{Address("nodes").Start(), "nodes", true},
		{"nodes[21]", "nodes[2]", false},
		{"nodes2", "nodes", false},
		{"nodes", "nodes[2]", false},
		{"other/nodes", "nodes", false},
	} {
		if got := test.inner.Within(test.outer); got != test.want {
			t.Errorf("%q within %q: got %t", test.inner, test.outer, got)
		}
	}
}
