// Package glob matches the patterns that users write in damper.yaml.
//
// The only wildcard is *, which stands for any text. Brackets are literal, since addresses have them.
package glob

import "strings"

// Match reports whether pattern matches all of name.
func Match(pattern, name string) bool {
	parts := strings.Split(pattern, "*")
	rest, ok := strings.CutPrefix(name, parts[0])
	if !ok || len(parts) == 1 {
		return ok && rest == ""
	}
	for _, part := range parts[1 : len(parts)-1] {
		if _, rest, ok = strings.Cut(rest, part); !ok {
			return false
		}
	}
	return strings.HasSuffix(rest, parts[len(parts)-1])
}

// Covers reports whether pattern matches a resource's address, or that of a group or nested stack around it.
func Covers(pattern, address string) bool {
	return Match(pattern, address) || Match(pattern+"/*", address) || Match(pattern+"[*", address)
}
