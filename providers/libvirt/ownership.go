package libvirt

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"fmt"

	virt "github.com/digitalocean/go-libvirt"
	"github.com/google/uuid"

	"github.com/damperhq/damper/providers"
)

// uuidOf returns the UUID of the object that carries a mark. Nobody can edit a UUID, so it proves ownership for good.
// It holds the mark's two hashes, four bytes that follow from the whole mark, and a checksum by which it is known for Damper's.
func uuidOf(mark providers.Mark) (id virt.UUID) {
	hashes, _ := hex.DecodeString(mark.Stack() + mark.Address()) // an empty mark has none
	whole := sha256.Sum256([]byte(mark))
	copy(id[:8], hashes)
	copy(id[8:12], whole[:])
	copy(id[12:], checksumOf(id))
	return id
}

func checksumOf(id virt.UUID) []byte {
	sum := sha256.Sum256(append([]byte("damper"), id[:12]...))
	return sum[:4]
}

// markIn returns the part of a mark that a UUID holds, or nothing if it is not one of Damper's.
func markIn(id virt.UUID) providers.Mark {
	if !bytes.Equal(id[12:], checksumOf(id)) {
		return ""
	}
	return providers.Mark(fmt.Sprintf("%x.%x", id[:4], id[4:8]))
}

// uuidFor returns the UUID of an instance. An adopted object keeps the one that it came with.
func uuidFor(instance providers.Instance) virt.UUID {
	if id, err := uuid.Parse(instance.ID); err == nil {
		return virt.UUID(id)
	}
	return uuidOf(instance.Mark)
}

// idOf spells a UUID as XML and records do.
func idOf(id virt.UUID) string { return uuid.UUID(id).String() }

// lookUp finds an object by its UUID, or by the name that an external one may have for its ID.
// The error wraps providers.ErrGone if there is none.
func lookUp[T any](have providers.Instance, byUUID func(virt.UUID) (T, error), byName func(string) (T, error)) (found T, err error) {
	if have.ID == "" || uuid.Validate(have.ID) == nil {
		found, err = byUUID(uuidFor(have))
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
