package diag

import (
	"fmt"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

// longestTypo bounds the quadratic work of comparing names.
const longestTypo = 256

// Suggest returns the tail of a message about an unknown name, `; did you mean "x"?`,
// or nothing when no valid name is near.
func Suggest(name string, valid []string) string {
	if len(name) > longestTypo {
		return ""
	}
	best, limit := "", max(2, len(name)/3)
	for _, candidate := range valid {
		distance := Distance(name, candidate)
		if distance < limit || distance == limit && (best == "" || candidate < best) {
			best, limit = candidate, distance
		}
	}
	if best == "" {
		return ""
	}
	return fmt.Sprintf("; did you mean %q?", best)
}

// Distance counts edits, whatever the case, and two letters that changed places as one.
func Distance(a, b string) int {
	a, b = strings.ToLower(a), strings.ToLower(b)
	edits := levenshtein.ComputeDistance(a, b)
	if edits == 2 && slices.Equal(slices.Sorted(slices.Values([]rune(a))), slices.Sorted(slices.Values([]rune(b)))) {
		return 1
	}
	return edits
}
