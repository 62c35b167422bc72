package libvirt

import (
	virt "github.com/digitalocean/go-libvirt"
	"github.com/google/uuid"

	"github.com/damperhq/damper/providers"
)

var markSpace = uuid.NewSHA1(uuid.NameSpaceURL, []byte("https://github.com/damperhq/damper/providers/libvirt"))

// uuidOf returns the UUID of the object that carries a mark. Nobody can edit a UUID, so it proves ownership for good.
func uuidOf(mark providers.Mark) virt.UUID { return virt.UUID(uuid.NewSHA1(markSpace, []byte(mark))) }

// idOf spells a UUID as XML and records do.
func idOf(id virt.UUID) string { return uuid.UUID(id).String() }

// lookUp finds the stack's own object by its mark, and an external one by its name or UUID.
// The error wraps providers.ErrGone if there is none.
func lookUp[T any](have providers.Instance, byUUID func(virt.UUID) (T, error), byName func(string) (T, error)) (found T, err error) {
	if have.Mark != "" {
		found, err = byUUID(uuidOf(have.Mark))
	} else if id, notUUID := uuid.Parse(have.ID); notUUID == nil {
		found, err = byUUID(virt.UUID(id))
	} else {
		found, err = byName(have.ID)
	}
	return found, orGone(err)
}

// findMarked is Driver.Find for objects whose UUID follows from their mark.
func findMarked[T any](want providers.Instance, byUUID func(virt.UUID) (T, error)) ([]string, error) {
	if _, err := byUUID(uuidOf(want.Mark)); err != nil {
		return nil, ignoreGone(err)
	}
	return []string{idOf(uuidOf(want.Mark))}, nil
}

// checkFree is Reserve for objects whose names are unique on their host.
func checkFree[T any](noun string, want providers.Instance, byName func(string) (T, error)) error {
	name := text(want.Properties.Get("name"))
	if _, err := byName(name); err != nil {
		return ignoreGone(err)
	}
	return errTaken(noun, name)
}
