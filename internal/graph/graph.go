// Package graph is what every template language compiles to: a flat list of resources with edges.
package graph

import (
	"strings"
	"time"

	"github.com/damperhq/damper/internal/diag"
	"github.com/damperhq/damper/internal/value"
)

// Address names a resource within its stack: "port", "nodes[2]", "nodes[2]/port".
type Address string

// Within reports whether a is other, or lies inside the group or nested stack at other.
func (a Address) Within(other Address) bool {
	rest, ok := strings.CutPrefix(string(a), string(other))
	return ok && (rest == "" || rest[0] == '/' || rest[0] == '[')
}

// Start returns the address of the barrier that opens the group or nested stack at a.
func (a Address) Start() Address { return a + "/" }

// Roster returns the address of the barrier that recalls which members the scaling group at a has.
func (a Address) Roster() Address { return a.Start() + "members" }

// Barrier is the type of a node that builds nothing and only orders others.
//
// A group or nested stack at address a has two. The one at a.Start() needs all that the group
// refers to, and each member needs it; the one at a needs each member. A barrier's properties
// are recorded like any others, which gives a compiler a place to remember things.
const Barrier = "Damper::Barrier"

// DeletionPolicy says what becomes of an object when its resource goes.
type DeletionPolicy string

// The deletion policies.
const (
	Delete DeletionPolicy = ""
	Retain DeletionPolicy = "retain"
)

// Node is one resource, with its template's functions evaluated.
type Node struct {
	Address    Address
	Type       string
	Pos        diag.Pos // of the resource's name
	TypePos    diag.Pos
	Properties value.Value
	Metadata   value.Value
	Needs      []Address // what must be ready first
	OnDelete   DeletionPolicy
	Timeout    time.Duration // if set, bounds the wait for the object in place of the operator's bound

	// ExternalID, unless null, names an existing object that is read and never written.
	ExternalID value.Value
	// Deferred marks the closing barrier of a subtree whose shape is not known yet.
	// Nothing recorded within its address is pruned.
	Deferred bool
	// Member is set on what waits for guests within a rolling update: it is the member that holds the node.
	// The wait begins again when those guests are replaced or rebuilt.
	Member Address
	// Generated means that the compiler chose the type, and no template named it.
	Generated bool

	Name        string   // the resource's name in its own template
	DefaultName string   // the name of an object that is given none; the same on every expansion
	Stack       Identity // of the stack or nested stack that holds the resource
}

// Identity is the name and UUID of a stack.
type Identity struct {
	Name string `json:"name"`
	ID   string `json:"id"`
}

// Program is a compiled template with its parameters.
type Program interface {
	// Expand places every resource in the world, each after all that it needs, and returns the
	// outputs as a map. It has no other effect, and the same answers give the same nodes.
	// It goes on past a fault, and returns all that it met.
	Expand(stack Identity, world World) (outputs value.Value, err error)
}

// World is what a Program expands into, and its only source of facts.
type World interface {
	// Place takes a resource and returns what can be known of it. The world reports faults
	// in the node's type and properties itself.
	Place(node *Node) Outcome
	// Recall returns the ID and the properties last applied at an address, or nulls.
	Recall(address Address) (id, properties value.Value)
	// Exists checks that a name or ID is in one of the cloud's collections, such as "glance.image".
	Exists(collection string, nameOrID value.Value) error
	// Project returns the ID of the cloud project.
	Project() value.Value
	// Warn takes a fault that stops nothing, such as an output that cannot be evaluated.
	Warn(err error)
}

// Outcome is a placed resource as templates see it.
type Outcome interface {
	// Reference returns what get_resource gives: the object's ID, for most kinds.
	Reference() value.Value
	// Attribute fails if the resource's type has no such attribute.
	Attribute(name string) (value.Value, error)
	// Attributes returns all attributes as a map.
	Attributes() value.Value
}
