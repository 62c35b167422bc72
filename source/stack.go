package source

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/damperhq/damper/internal/diag"
	"github.com/damperhq/damper/internal/glob"
	"github.com/damperhq/damper/internal/graph"
	"github.com/damperhq/damper/internal/value"
)

// Stack is one entry under stacks in a damper.yaml. Its paths are relative to the repository.
type Stack struct {
	Name         string
	Pos          diag.Pos
	Cloud        string
	Region       string
	Template     string
	Environments []string
	Parameters   value.Value // a map, without those in Imports and Secrets
	Imports      []Import
	Secrets      []SecretParameter
	DependsOn    []string // sorted, with the stacks in Imports
	PolicyDir    string   // holds the repository's own rules for this stack, if it exists

	Mode             Mode
	AllowDestructive bool
	IgnoreDrift      []string          // "RESOURCE" or "RESOURCE:FIELD", with wildcards
	Moved            map[string]string // old address to new

	// Err holds the stack's faults. With any, the other fields may be incomplete.
	Err error
}

// Mode says what the daemon may do to a stack.
type Mode string

// The modes.
const (
	Sync    Mode = "sync"    // converge
	Observe Mode = "observe" // only report
	Manual  Mode = "manual"  // converge once each plan is approved
)

// Import sets a parameter to an output of another stack.
type Import struct {
	Parameter, Stack, Output string
	Pos                      diag.Pos
}

// SecretParameter sets a parameter to one of the operator's secrets.
type SecretParameter struct {
	Parameter, Secret string
	Pos               diag.Pos
}

// Waiver excuses findings of policy. Rule, Stack and Resource may hold wildcards.
type Waiver struct {
	Rule, Stack, Resource, Reason string
	Expires                       time.Time // the start of its last day, in UTC; zero for never
	Pos                           diag.Pos
}

// IgnoresDrift reports whether a change made by hand to a field is to be left alone.
func (s *Stack) IgnoresDrift(address graph.Address, field string) bool {
	return slices.ContainsFunc(s.IgnoreDrift, func(pattern string) bool {
		resources, fields := splitDriftPattern(pattern)
		return glob.Covers(resources, string(address)) && glob.Match(fields, field)
	})
}

func splitDriftPattern(pattern string) (resources, fields string) {
	if colon := strings.LastIndexByte(pattern, ':'); colon >= 0 {
		return strings.TrimSpace(pattern[:colon]), strings.TrimSpace(pattern[colon+1:])
	}
	return pattern, "*"
}

var stackName = regexp.MustCompile(`^[a-zA-Z][a-zA-Z0-9_.-]{0,254}$`)

// CheckName fails for a name that Heat would not give a stack.
func CheckName(name string) error {
	if !stackName.MatchString(name) {
		return fmt.Errorf(`%.300q cannot name a stack: use a letter and then up to 254 letters, digits, "_", "." or "-"`, name)
	}
	return nil
}
