package diag

import (
	"fmt"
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
		distance := levenshtein.ComputeDistance(strings.ToLower(name), strings.ToLower(candidate))
		if distance < limit || distance == limit && (best == "" || candidate < best) {
			best, limit = candidate, distance
		}
	}
	if best == "" {
		return ""
	}
	return fmt.Sprintf("; did you mean %q?", best)
}
