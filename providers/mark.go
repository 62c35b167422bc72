package providers

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/base32"
	"fmt"
	"regexp"
	"strings"

	"github.com/damperhq/damper/internal/graph"
	"github.com/google/uuid"
)

// Mark is written on an object to say that Damper made it. It has four parts, joined by dots: hashes of
// the stack's name and of the address, the stack's ID, and a random token. Generated names follow
// from that ID, so a lost state cannot be rebuilt without it.
type Mark string

// MarkLength is the length of a Whole mark, which has only lower-case letters, digits and dots.
const MarkLength = 8 + 1 + 8 + 1 + 26 + 1 + tokenLength

const tokenLength = 10

var (
	idEncoding = base32.NewEncoding("abcdefghijklmnopqrstuvwxyz234567").WithPadding(base32.NoPadding)
	markForm   = regexp.MustCompile(`^[0-9a-f]{8}\.[0-9a-f]{8}\.[a-z2-7]{26}\.[a-z2-7]{10}$`)
)

// NewMark returns a mark that no other object has.
func NewMark(stack graph.Identity, address graph.Address) Mark {
	id, _ := uuid.Parse(stack.ID) // a stack that is only imagined may have none
	token := strings.ToLower(rand.Text()[:tokenLength])
	return Mark(strings.Join([]string{StackHash(stack.Name), AddressHash(address), idEncoding.EncodeToString(id[:]), token}, "."))
}

// ParseMark returns the mark that a text is, or else the empty one.
func ParseMark(text string) Mark {
	if !markForm.MatchString(text) {
		return ""
	}
	return Mark(text)
}

// StackHash is what the marks of a stack begin with.
func StackHash(stack string) string { return fmt.Sprintf("%.4x", sha256.Sum256([]byte(stack))) }

// AddressHash is the second part of a mark.
func AddressHash(address graph.Address) string { return StackHash(string(address)) }

// Stack returns the StackHash in a mark.
func (m Mark) Stack() string { return m.part(0) }

// Address returns the AddressHash of where the object was first recorded. A move does not change it.
func (m Mark) Address() string { return m.part(1) }

// StackID returns the ID of the stack in a mark, or nothing.
func (m Mark) StackID() string {
	raw, _ := idEncoding.DecodeString(m.part(2)) // what it gives for a bad text is too short for a UUID
	id, err := uuid.FromBytes(raw)
	if err != nil {
		return ""
	}
	return id.String()
}

// Whole reports whether the mark has more than its two hashes, which are all that a libvirt UUID has room for.
func (m Mark) Whole() bool { return len(m) == MarkLength }

// Of reports whether the mark is one of this very stack, as far as it tells, and not of another with its name.
func (m Mark) Of(stack graph.Identity) bool {
	return m.Stack() == StackHash(stack.Name) && (!m.Whole() || m.StackID() == stack.ID)
}

func (m Mark) part(n int) string {
	if parts := strings.Split(string(m), "."); n < len(parts) {
		return parts[n]
	}
	return ""
}
