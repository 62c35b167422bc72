package plan

import (
	"strings"

	"github.com/damperhq/damper/internal/diag"
	"github.com/damperhq/damper/internal/graph"
	"github.com/damperhq/damper/internal/state"
	"github.com/damperhq/damper/internal/value"
	"github.com/damperhq/damper/providers"
)

// Action is what a change does.
type Action string

// The actions.
const (
	Create  Action = "create"
	Update  Action = "update"
	Replace Action = "replace"
	Delete  Action = "delete"
	Retain  Action = "retain" // forget the object, and leave it where it is
	Wait    Action = "wait"   // for an object that is busy
	Defer   Action = "defer"  // the shape of a group is not known yet
	Note    Action = "note"   // bring the record up to date
)

// Change is one step for one resource.
type Change struct {
	Action  Action
	Address graph.Address
	Type    string
	Kind    *providers.Kind // nil if the type is unknown
	Pos     diag.Pos
	Reason  string // what the fields do not tell
	Fields  []Difference

	// Ignored holds the live value of each field whose drift is ignored, so that an update does not undo it in passing.
	Ignored value.Value

	// Drift means that the cause lies in the cloud, and not in git.
	Drift bool
	// Destructive changes lose data, and are Held until they are approved.
	Destructive, Held bool
	// Hidden changes are bookkeeping, or a part of another change.
	Hidden bool
	// RecordOnly changes need no call: storing Want, or else forgetting Have, is all.
	RecordOnly bool
	// Ready changes can start, once the RecordOnly ones that are ready have been stored.
	Ready bool
	// Err says why the change cannot be made.
	Err error

	Have, Want *state.Record
	// Supersedes is the record that gives way to Want.
	Supersedes *state.Record
	// Releases come before the write.
	Releases []Release
	// Queue is shared by changes that must take turns.
	Queue string
}

// Difference is a field that is not as wanted.
type Difference struct {
	Field    *providers.Field
	Old, New value.Value
	Cost     providers.Cost
	Drift    bool
	Live     bool // Old was read from the cloud
}

// Release asks an object on its way out to give up claims.
type Release struct {
	Holder *state.Record
	Kind   *providers.Kind
	Claims []string
}

// Removes reports whether the change takes a record away, as opposed to serving a resource of the template.
func (c *Change) Removes() bool { return c.Want == nil && c.Have != nil }

// Acts reports whether the change is one that a person could be asked to approve.
func (c *Change) Acts() bool { return !c.Hidden && c.Action != Wait && c.Action != Defer }

// Key names what an approval of the change covers. A destructive change is tied to the very
// object that it destroys, so that approving a replacement approves the deletion that follows.
func (c *Change) Key() string {
	if c.Destructive {
		return string(c.Have.Mark)
	}
	return string(c.Address)
}

// FieldNames lists the fields that differ.
func (c *Change) FieldNames() []string {
	names := make([]string, len(c.Fields))
	for i, difference := range c.Fields {
		names[i] = difference.Field.Name
	}
	return names
}

// String is the change on one line: "update port: name, tags (drift)".
func (c *Change) String() string {
	line := string(c.Action) + " " + string(c.Address)
	if c.Action != Create && len(c.Fields) > 0 {
		line += ": " + strings.Join(c.FieldNames(), ", ")
	}
	if c.Drift {
		line += " (drift)"
	}
	return line
}
