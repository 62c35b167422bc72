// Package providers is the contract between the reconciler and the things that it builds.
//
// A Kind is a table that says what a resource type accepts and what changing it costs.
// A Driver makes the calls. The reconciler does the rest, the same way for every kind:
// validation, diffing, ordering, waiting, retrying and recording.
package providers

import (
	"context"
	"errors"
	"time"

	"github.com/damperhq/damper/internal/graph"
	"github.com/damperhq/damper/internal/value"
)

// Provider offers a family of kinds.
type Provider interface {
	// Name is stable, since the state records it.
	Name() string
	Kinds() []*Kind
	// Collections lists what Session.Lookup can search.
	Collections() []Collection
	// Open connects to a cloud by its name in the operator's configuration, or to the default
	// one if the name is empty. It is called only for stacks that use the provider, and on every
	// pass: stacks on one cloud share one Session. A failure is not remembered.
	Open(ctx context.Context, cloud string) (Session, error)
}

// Regional is a Provider whose clouds have regions.
type Regional interface {
	// OpenRegion is Open for a region other than the one in the cloud's configuration, unless region is empty.
	OpenRegion(ctx context.Context, cloud, region string) (Session, error)
}

// Session is a connection to one cloud. It is safe for concurrent use.
type Session interface {
	// Scope says where objects live, in words: for OpenStack, the project's ID and the region.
	// A stack is refused in any scope but its own, where all its objects would seem to be gone.
	Scope() string
	Driver(kind *Kind) Driver
	// Lookup returns the one ID that a name or ID stands for.
	// The error wraps ErrGone if there is none, and names the nearest match.
	Lookup(ctx context.Context, collection Collection, nameOrID string) (string, error)
}

// Collection is a set of objects that templates refer to by name or ID.
// It is spelt as Heat's custom constraint is: "glance.image", "neutron.network".
type Collection string

// Projects is the collection in which the empty name stands for the session's own project.
const Projects Collection = "keystone.project"

var (
	// ErrGone means that the service itself, asked for this very object, said that it does not exist.
	ErrGone = errors.New("not found")
	// ErrRefused means that a Create is sure to have made nothing.
	// After any other error the object may exist, and the reconciler looks for it with Find.
	ErrRefused = errors.New("refused")
)

// Driver makes the calls for one kind. A call starts work and returns; it never waits for a build.
// The reconciler then reads the object until it is no longer Busy, and plans again.
// Drivers keep no progress in memory: any call may be the first after a restart.
type Driver interface {
	// Create makes exactly one object, with want.Mark in the very call that makes it, and never
	// resends that call blindly. What the call cannot set is left for Update, since Read will
	// show it to differ. If a later call fails, Create returns the ID along with the error.
	Create(ctx context.Context, want Instance) (Receipt, error)
	// Find returns the IDs of the objects that a Create with this instance may have made.
	Find(ctx context.Context, want Instance) ([]string, error)
	// Read has no side effect. It returns ErrGone for an object that does not exist.
	Read(ctx context.Context, have Instance, fresh Freshness) (Object, error)
	// Update moves the changed fields towards want; have.Properties is what was last applied.
	// It reads what it needs afresh. It is called again, a few times at most, while fields differ.
	Update(ctx context.Context, have, want Instance, changed []string) (Receipt, error)
	// Delete starts the removal, and succeeds if the object is gone already.
	// It is called again, a few times at most, while the object is there and not Busy.
	Delete(ctx context.Context, have Instance) error
}

// Reserver is a Driver with work to do before the intent to create is recorded: generating a
// secret, or checking that an object which cannot carry a mark is not someone else's already.
type Reserver interface {
	// Reserve changes nothing in the cloud. Its result becomes Instance.Private.
	Reserve(ctx context.Context, want Instance) (private value.Value, err error)
}

// UpdateReserver is a Driver whose Update takes or starts things that cannot carry a mark. It notes them beforehand,
// so that they are known to be ours if the update is cut short.
type UpdateReserver interface {
	// ReserveUpdate changes nothing in the cloud. Its result becomes Instance.Private.
	ReserveUpdate(ctx context.Context, have, want Instance, changed []string) (private value.Value, err error)
}

// Releaser is a Driver whose objects can give up claims to a successor without being deleted first.
type Releaser interface {
	// Release returns once the claims are free. It is safe to repeat.
	Release(ctx context.Context, have Instance, claims []string) error
}

// Admitter is a Driver that the operator's settings may forbid some work. The stack is then refused before any write.
type Admitter interface {
	// Admit says why the object may not be written, or with deleting removed. Properties may be unknown in any part.
	Admit(properties value.Value, deleting bool) error
}

// Watcher is a Provider that hears of changes to the objects that it has read.
type Watcher interface {
	// Watch returns when ctx ends. It calls changed, which must not block, for each object
	// that may differ from its last reading, whoever changed it.
	Watch(ctx context.Context, changed func(Mark))
}

// Instance is one object of a kind, as recorded or as wanted.
type Instance struct {
	Stack graph.Identity // of the stack or nested stack that holds it
	Name  string         // the resource's name in its own template
	// Mark is unique to this object and proves ownership. It is empty for an external object.
	Mark Mark
	ID   string // empty until the object is made
	// Properties are normalised and wholly known, with IDs in place of names. They keep their secret marks.
	Properties value.Value
	// Attributes are the first values seen of each, less those that an update has outdated since.
	Attributes value.Value
	Private    value.Value // the driver's own notes, stored encrypted
	Since      time.Time   // when the latest create, update or delete began
	Deleting   bool        // Delete has been called, or is about to be
}

// Receipt is what a write has to have recorded.
type Receipt struct {
	ID      string      // from Create
	Private value.Value // replaces Instance.Private unless null
	// Remaining lists changed fields that this Update has not reached; they stay as last applied.
	Remaining []string
}

// Freshness says how recent a reading must be. The zero value asks the service about the object directly.
type Freshness struct {
	// ListedSince allows a shared listing that began at or after this time.
	// An object missing from a listing is still asked for directly before it counts as gone.
	ListedSince time.Time
	// Batch, if set, is how many objects of the kind the caller reads. A few are not worth a long listing.
	Batch int
	// Leisurely allows an older listing from a service that is slow to make one.
	Leisurely bool
}

// Object is what a Read saw.
type Object struct {
	// ID is the one that Create gave, where external_id can name the object in another way.
	ID     string
	Status Status
	Note   string // what it is busy with, or why it failed, in the service's own words
	// Properties holds the live value of each field that can be read back, in normalised form.
	// A field that is missing from the map, at any depth, is never drift; one that is null is unset.
	Properties value.Value
	Attributes value.Value
	// Warning is something for people to know of a Ready object that no Update can settle, such as a pending restart.
	Warning string
	// Mark is the one that the object carries, whoever's it is.
	Mark Mark
	// Unmarked means that the ownership mark was removed. Update is then called with MarkField.
	Unmarked bool
	// Remains means that the object is gone, and that what was made for it is yet to be deleted.
	Remains bool
}

// MarkField stands among the changed fields when the ownership mark has to be written again.
const MarkField = "(ownership mark)"

// Status is how an object is doing.
type Status int

// The statuses of an object.
const (
	Ready  Status = iota
	Busy          // it will change by itself
	Failed        // it is beyond repair by Update
)
