package state

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/damperhq/damper/internal/graph"
	"github.com/damperhq/damper/internal/value"
)

// Stack is what is remembered of a stack as a whole: enough to destroy it with no repository.
type Stack struct {
	graph.Identity
	Origin           string            `json:"origin,omitempty"`   // the repository that declares it
	Manifest         string            `json:"manifest,omitempty"` // its damper.yaml there
	Cloud            string            `json:"cloud,omitempty"`
	Region           string            `json:"region,omitempty"`
	Scopes           map[string]string `json:"scopes,omitempty"` // by provider, where its objects live
	DependsOn        []string          `json:"depends_on,omitempty"`
	Mode             string            `json:"mode,omitempty"`
	AllowDestructive bool              `json:"allow_destructive,omitempty"`

	// Adopting means that some of its objects may exist and have no record yet.
	Adopting bool `json:"adopting,omitempty"`
	// AdoptingBy is the command that alone can finish that.
	AdoptingBy string `json:"adopting_by,omitempty"`
	// Arriving means that it was reassigned to Origin, which has not declared it since.
	Arriving bool `json:"arriving,omitempty"`

	// Accepted and Applied are digests of the stack's source: the last that passed
	// the checks, and the last that was built in full.
	Accepted string       `json:"accepted,omitempty"`
	Applied  string       `json:"applied,omitempty"`
	Outputs  value.Stored `json:"outputs"`
}

// Condition sums up a stack.
type Condition string

// The conditions of a stack.
const (
	InSync          Condition = "in-sync"
	Applying        Condition = "applying"
	OutOfSync       Condition = "out-of-sync" // there are changes, and the mode is observe
	AwaitsApproval  Condition = "awaiting-approval"
	Suspended       Condition = "suspended" // there are changes, and a suspension or the time holds them back
	Blocked         Condition = "blocked"   // by another stack, by what its cloud lacks, or until it is recovered
	Denied          Condition = "denied"
	InvalidTemplate Condition = "invalid"
	Failed          Condition = "failed"
)

// Status is how a stack's latest pass ended. Secrets in it are masked.
type Status struct {
	Stack     string    `json:"stack"`
	Origin    string    `json:"origin,omitempty"`
	Condition Condition `json:"condition"`
	Since     time.Time `json:"since"`
	Revision  string    `json:"revision"`         // the latest one tried
	Applied   string    `json:"applied_revision"` // the latest one built in full
	Resources int       `json:"resources"`
	Problems  []string  `json:"problems"`
	Pending   []string  `json:"pending"`           // changes that were planned and not made
	Notices   []string  `json:"notices,omitempty"` // about objects that are in sync
	LastDrift *Drift    `json:"last_drift,omitempty"`
	// Violations are what policy finds in the cloud and not in git, and the pass has not repaired.
	Violations []string `json:"violations,omitempty"`
	Hold       string   `json:"hold,omitempty"`    // why changes are held back
	Drifted    bool     `json:"drifted,omitempty"` // some of the pending changes would repair drift
	Synced     int64    `json:"synced,omitempty"`  // the ticket of the latest request to sync that a pass has served
	// Request names the plan that waits for approval.
	Request *Approval `json:"approval_request,omitempty"`
}

// Drift is what was found changed outside git.
type Drift struct {
	At      time.Time `json:"at"`
	Changes []string  `json:"changes"`
}

// ErrNoStack means that the state has no stack of that name.
var ErrNoStack = errors.New("no such stack")

// Stack returns a stack, or ErrNoStack.
func (s *Store) Stack(ctx context.Context, name string) (*Stack, error) {
	var stack *Stack
	if err := s.read(ctx, &stack, `SELECT body FROM stacks WHERE name = $1`, name); err != nil || stack != nil {
		return stack, err
	}
	return nil, fmt.Errorf("%w: %s", ErrNoStack, name)
}

// Epoch returns a number that grows whenever the holder of a new lease writes to a stack. It is 0 if there is no such stack.
func (s *Store) Epoch(ctx context.Context, name string) (epoch int64, err error) {
	err = s.scan(ctx, []any{&epoch}, `SELECT COALESCE(MAX(epoch), 0) FROM stacks WHERE name = $1`, name)
	return epoch, err
}

// Stacks returns every stack, by name.
func (s *Store) Stacks(ctx context.Context) ([]*Stack, error) {
	return s.StacksExcept(ctx, func(string) bool { return false })
}

// StacksExcept is Stacks without some, which it spends no time on opening.
func (s *Store) StacksExcept(ctx context.Context, skip func(name string) bool) ([]*Stack, error) {
	rows, err := readPairs[string, []byte](ctx, s, `SELECT name, body FROM stacks WHERE body IS NOT NULL ORDER BY name`)
	if err != nil {
		return nil, err
	}
	var bodies [][]byte
	for _, row := range rows {
		if !skip(row.first) {
			bodies = append(bodies, row.second)
		}
	}
	return unsealAll[Stack](s, bodies)
}

// Status returns a stack's status, which is zero before its first pass.
func (s *Store) Status(ctx context.Context, name string) (status Status, err error) {
	err = s.read(ctx, &status, `SELECT status FROM stacks WHERE name = $1`, name)
	return status, err
}

// Statuses returns the status of every stack, by name.
func (s *Store) Statuses(ctx context.Context) ([]*Status, error) {
	return readAll[Status](ctx, s, `SELECT status FROM stacks WHERE status IS NOT NULL ORDER BY name`)
}

// Source reads a stack's last good source into target, which it leaves alone if there is none.
func (s *Store) Source(ctx context.Context, name string, target any) error {
	return s.read(ctx, target, `SELECT source FROM stacks WHERE name = $1`, name)
}
