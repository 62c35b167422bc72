package providers

import (
	"context"
	"fmt"
	"strings"

	"github.com/damperhq/damper/internal/value"
)

// Adopter is a Driver that needs more than Inspect to take over an object which it did not make.
type Adopter interface {
	// Adopt changes nothing. With an empty want.ID it looks for the one object that the properties describe.
	// former holds the attributes that only the former owner knows, and may be null.
	// The error wraps ErrGone if there is no such object.
	Adopt(ctx context.Context, want Instance, former value.Value) (Found, error)
}

// Claimer is a Driver with writes to make for an adopted object, besides the Update of MarkField.
type Claimer interface {
	// Claim is called once the object is recorded. It is safe to repeat, and disturbs nothing that runs.
	Claim(ctx context.Context, have Instance, former value.Value) (Receipt, error)
}

// Found is an object that can be adopted.
type Found struct {
	// Object is what Read will show once the object is claimed. Its ID is always set.
	Object
	Private value.Value
	// Lost says what the former owner knew of the object and did not pass on, and what follows from that.
	Lost string
	// Caveats are what else people should know before they agree.
	Caveats []string
}

// Adopt is Adopter.Adopt for any driver.
func Adopt(ctx context.Context, driver Driver, want Instance, former value.Value) (Found, error) {
	if adopter, ok := driver.(Adopter); ok {
		return adopter.Adopt(ctx, want, former)
	}
	return Inspect(ctx, driver, want)
}

// Inspect reads an object as someone else's. Without an ID it asks Find, which knows by
// their properties the objects that carry no mark.
func Inspect(ctx context.Context, driver Driver, want Instance) (Found, error) {
	if want.ID == "" {
		ids, err := driver.Find(ctx, want)
		if err != nil {
			return Found{}, err
		}
		if want.ID, err = OnlyID(ids); err != nil {
			return Found{}, err
		}
	}
	want.Mark = ""
	object, err := driver.Read(ctx, want, Freshness{})
	if object.ID == "" {
		object.ID = want.ID
	}
	return Found{Object: object, Private: want.Private}, err
}

// OnlyID returns the one ID of a search, or ErrGone if it found none.
func OnlyID(ids []string) (string, error) {
	switch len(ids) {
	case 0:
		return "", ErrGone
	case 1:
		return ids[0], nil
	}
	return "", fmt.Errorf("it may be any of %s; name it by its ID", strings.Join(ids, ", "))
}
