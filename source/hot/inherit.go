package hot

import (
	"github.com/damperhq/damper/internal/graph"
	"github.com/damperhq/damper/internal/value"
)

// identityKey holds, in the opening barrier of a nested stack or group that Heat built, the name and ID that
// Heat gave it. Templates see both, and others would change the user data and the names that they went into.
const identityKey = "identity"

// inheritedIdentity returns a map with only identityKey, or null.
func (x *expansion) inheritedIdentity(address graph.Address) value.Value {
	if _, recorded := x.world.Recall(address.Start()); recorded.Get(identityKey).Kind() == value.KindMap {
		return value.Map().With(identityKey, recorded.Get(identityKey))
	}
	return value.Null
}

func (x *expansion) identityOf(d *definition) graph.Identity {
	if inherited := x.inheritedIdentity(d.address).Get(identityKey); !inherited.IsNull() {
		return graph.Identity{Name: inherited.Get("name").Text(), ID: inherited.Get("id").Text()}
	}
	return graph.Identity{Name: x.physicalName(d.in.identity.Name, d.name, d.address), ID: x.nestedID(d.address)}
}

// Memory returns what the opening barrier of a nested stack or group has to hold for an expansion
// to carry on from Heat's. removed is the removed_rsrc_list of a ResourceGroup, and otherwise null.
func Memory(identity graph.Identity, removed value.Value) value.Value {
	var names []value.Entry
	for _, name := range removed.Items() {
		names = append(names, value.Entry{Key: name.Text(), Value: name})
	}
	return value.Of(map[string]any{identityKey: map[string]any{"name": identity.Name, "id": identity.ID}, "removed": value.Map(names...)})
}

// ResolveType returns the type or the template's name that one resource_registry section makes of a resource's type.
func ResolveType(section value.Value, typeName, resourceName string) (string, error) {
	r := registry{types: section.Without("resources"), resources: section.Get("resources")}
	r.findGlobs()
	target, _, err := r.resolve(typeName, resourceName)
	return target.Text(), err
}
