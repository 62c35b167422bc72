package libvirt

import (
	"fmt"
	"strings"

	"github.com/damperhq/damper/internal/value"
)

// identity tells hosts apart, however URIs spell them.
type identity struct {
	name, uuid string
	driver     string // the system's objects are not a session's
	local      bool
}

// identityIn returns the host on which an object was made, from its private notes. ok is false for an external object.
func identityIn(private value.Value) (id identity, ok bool) {
	noted := private.Get("host").Reveal()
	return identity{noted.Get("name").Text(), noted.Get("uuid").Text(), noted.Get("driver").Text(), noted.Get("local").Bool()}, !noted.IsNull()
}

func (id identity) noteIn(private value.Value) value.Value {
	return private.With("host", value.Of(map[string]any{"name": id.name, "uuid": id.uuid, "driver": id.driver, "local": id.local}))
}

// is takes either the UUID or the name for proof: hosts get renamed, and
// a daemon that cannot read the firmware's UUID invents one at each start.
func (id identity) is(other identity) bool {
	telling := !strings.HasPrefix(id.name, "localhost") || id.local && other.local
	return id.driver == other.driver && (id.uuid == other.uuid || id.name == other.name && telling)
}

func (id identity) String() string {
	return fmt.Sprintf("%s (%s, UUID %s)", id.name, id.driver, id.uuid)
}
