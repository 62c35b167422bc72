package providers

import (
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"strings"

	"github.com/damperhq/damper/internal/graph"
)

// Mark is written on an object to say that Damper made it: hashes of the stack's name and of the
// address, then a random token. It is MarkLength long, of lower-case letters, digits and dots.
type Mark string

// MarkLength is the length of every Mark.
const MarkLength = 8 + 1 + 8 + 1 + tokenLength

const tokenLength = 13

// NewMark returns a mark that no other object has.
func NewMark(stack string, address graph.Address) Mark {
	token := strings.ToLower(rand.Text()[:tokenLength])
	return Mark(fmt.Sprintf("%s.%.4x.%s", StackHash(stack), sha256.Sum256([]byte(address)), token))
}

// StackHash is what the marks of a stack begin with.
func StackHash(stack string) string { return fmt.Sprintf("%.4x", sha256.Sum256([]byte(stack))) }

// Stack returns the StackHash in a mark.
func (m Mark) Stack() string {
	hash, _, _ := strings.Cut(string(m), ".")
	return hash
}
