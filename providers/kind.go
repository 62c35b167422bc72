package providers

import (
	"slices"

	"github.com/damperhq/damper/internal/graph"
	"github.com/damperhq/damper/internal/value"
)

// Kind describes a resource type. Validation, the diff, policy input and the reference page all
// come from it. Its hooks are pure, and must cope with properties that are unknown in any part.
type Kind struct {
	Type       string
	Doc        string
	Fields     []Field
	Attributes []Attribute

	// Collection is where other resources find objects of this kind by their "name" field.
	Collection Collection
	// Reference names the attribute that get_resource gives in place of the ID.
	Reference string
	// Data says what would be lost with an object. DataOf, if set, decides in its place.
	Data   Data
	DataOf func(properties value.Value) Data
	// Pure kinds have no object and no driver, only what Derive makes of their properties.
	Pure bool
	// Inert kinds have a driver whose Read tells only what the record holds.
	Inert bool
	// Lenient kinds accept any property, and give null for any attribute.
	Lenient bool
	// DescribesDrift means that a live field may be words about how it differs. Update then leaves alone the fields
	// that have not changed. For other kinds it may write them all, and gets the live value where drift is ignored.
	DescribesDrift bool
	// OwnTimeout exempts a Busy object from the stack's timeout, because Read fails it in its own time.
	OwnTimeout bool
	// FoundByName means that Find has only the "name" field to go by, which others can use too. IDs must be UUIDs.
	FoundByName bool

	// Prepare checks rules that span fields, and folds different spellings into one.
	// It gets the node with its properties normalised, and names not yet resolved to IDs.
	Prepare func(node *graph.Node) (value.Value, error)
	// Derive returns, as a map, the attributes that follow from the properties without a write.
	// live holds the object's present attributes, or null if it is yet to be made.
	Derive func(properties, live value.Value) (value.Value, error)
	// Declares reports whether properties give the resource an attribute beyond Attributes.
	// Such an attribute follows every field.
	Declares func(properties value.Value, attribute string) bool
	// Links states the order and the exclusions that templates leave unsaid.
	Links func(properties value.Value) Links
	// AwaitsGuest reports whether the resource waits for a guest to call back.
	// It is then refused before any write unless Damper listens for guests.
	AwaitsGuest func(properties value.Value) bool
	// SystemDisk is set for kinds that run a guest. It returns the reference of the resource whose renewal makes
	// the guest boot as if for the first time, or null if that is the object itself.
	SystemDisk func(properties value.Value) value.Value
	// Token is set for kinds that guests signal. It returns a text that a guest needs for that, once attributes tell it.
	Token func(attributes value.Value) string
}

// BootsField is set by the planner on what waits for guests within a rolling update: when each first booted, in RFC 3339.
const BootsField = "boots"

// Data is what an object holds that cannot be rebuilt from git.
type Data int

// What an object may hold.
const (
	NoData Data = iota
	// Disposable data is destroyed only with approval, but an object that vanished is made again.
	Disposable
	// Precious data is also missed: making an empty object in place of a vanished one needs approval.
	Precious
)

// Links ties resources together by topics, which kinds agree on among themselves.
// Build a topic from Value.Key, which is the same for two references to one resource, known or not.
type Links struct {
	// Offers and Awaits add edges: a resource needs all that offer a topic which it awaits,
	// unless that would close a cycle.
	Offers, Awaits []string
	// Queue makes resources with the same topic take turns, in the order of the template.
	Queue string
	// Claims are things that one object at a time can hold, such as a fixed address.
	// An object on its way out releases them, or is deleted, before its successor is made.
	Claims []string
	// Takes are the IDs of other objects that the service deletes along with this one.
	Takes []value.Value
}

// Attribute is something that get_attr can ask for.
type Attribute struct {
	Name string
	Doc  string
	// Follows lists the fields whose update changes the attribute, besides the one of the same name.
	Follows []string
	// Secret attributes are masked, whether or not the driver marks them.
	Secret bool
	// Unsupported says why Damper refuses an attribute that Heat has.
	Unsupported string
}

// Field is a property, or a part of one.
type Field struct {
	Name     string
	Type     Type
	Doc      string
	Aliases  []string // older names
	Required bool
	Default  any      // in a form that value.Of takes
	IfNull   any      // what a null that is written out means, where that is not the same as leaving the field out
	Allowed  []string // the valid values, as text
	// Clean checks a known value that has the right type, and returns its canonical form.
	// It gets the value revealed; the result is marked again, and an error about a secret is not shown.
	Clean  func(value.Value) (value.Value, error)
	Item   *Field  // describes a list's items
	Fields []Field // describes a map's keys; without it a map takes any

	// Refers makes a string a name or ID in a collection. A name is resolved once and then pinned.
	Refers Collection
	// Embeds replaces the ID of a Pure resource of the stack with a map of its derived attributes
	// and its "id", before Prepare runs. Any other string is left as it is.
	Embeds bool
	// Locates marks a top-level field that says where the object is to be found. An external object keeps it,
	// and an update of it goes ahead although the object cannot be read, since the old value may be the cause.
	Locates bool
	// Secret fields are masked, whatever the template says.
	Secret bool
	// Unsupported says why Damper refuses a property that Heat has. Its default value is let through.
	Unsupported string
	// Internal fields are set by Prepare, and templates cannot set them.
	Internal bool
	// DefaultsToName gives an unset top-level field the resource's generated name, after Prepare.
	DefaultsToName bool

	// Unordered lists are compared as sets.
	Unordered bool
	// Computed means that the cloud chooses a value when the field is unset, and that its choice
	// is not drift. For any other field, unset and empty are the same, and the live value must be too.
	Computed bool
	// Cost is what changing a top-level field takes. CostOf, if set, decides in its place,
	// from all the properties as they are (live, where that is known) and as they are wanted.
	Cost   Cost
	CostOf func(have, want value.Value) Cost
	// Describe, if set, puts a value on one short line of a plan.
	Describe func(value.Value) string
	// Reviewed fields are what a reviewer has to read, so a plan shows them for a new object too.
	Reviewed bool
}

// Type is what a Field holds.
type Type int

// The types of field. They accept what Heat's do: "6000" is an Integer, and 1 is a String.
const (
	String Type = iota
	Integer
	Number
	Boolean
	List
	Map
	Any
)

func (t Type) String() string {
	return [...]string{"string", "integer", "number", "boolean", "list", "map", "any"}[t]
}

// Cost is what a change to a field takes, from least to most.
type Cost int

// The costs. A field that states none is replaced, which is always correct.
const (
	// Free changes are recorded with no call: the field only steers Damper.
	Free Cost = iota - 4
	Update
	// Disrupt is an update that interrupts service, such as a resize.
	Disrupt
	// Rebuild is an update that erases the object's data.
	Rebuild
	Replace
)

func (c Cost) String() string {
	return [...]string{"free", "update", "disrupt", "rebuild", "replace"}[c-Free]
}

// Attribute finds an attribute by name.
func (k *Kind) Attribute(name string) (Attribute, bool) {
	i := slices.IndexFunc(k.Attributes, func(a Attribute) bool { return a.Name == name })
	if i < 0 {
		return Attribute{}, false
	}
	return k.Attributes[i], true
}

// Holds says what would be lost with an object that has these properties.
func (k *Kind) Holds(properties value.Value) Data {
	if k.DataOf == nil {
		return k.Data
	}
	return k.DataOf(properties)
}

// LinksOf is Links for any kind, with or without the hook.
func (k *Kind) LinksOf(properties value.Value) Links {
	if k.Links == nil {
		return Links{}
	}
	return k.Links(properties)
}

// Substitute returns properties with each string of a field that pick selects replaced by what f makes of it.
func (k *Kind) Substitute(properties value.Value, pick func(*Field) bool, f func(*Field, value.Value) value.Value) value.Value {
	return (&Field{Fields: k.Fields}).Substitute(properties, pick, f)
}

// Substitute is Kind.Substitute for the value of one field.
func (f *Field) Substitute(v value.Value, pick func(*Field) bool, swap func(*Field, value.Value) value.Value) value.Value {
	switch {
	case v.Kind() == value.KindString && pick(f):
		return swap(f, v)
	case v.Kind() == value.KindList && f.Item != nil && f.Item.holds(pick):
		return v.Transform(func(item value.Value) value.Value { return f.Item.Substitute(item, pick, swap) })
	}
	for i := range f.Fields {
		if part := &f.Fields[i]; part.holds(pick) && v.Has(part.Name) {
			v = v.With(part.Name, part.Substitute(v.Get(part.Name), pick, swap))
		}
	}
	return v
}

func (f *Field) holds(pick func(*Field) bool) bool {
	for i := range f.Fields {
		if f.Fields[i].holds(pick) {
			return true
		}
	}
	return pick(f) || f.Item != nil && f.Item.holds(pick)
}
