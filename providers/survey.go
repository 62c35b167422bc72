package providers

import (
	"context"
	"errors"

	"github.com/damperhq/damper/internal/value"
)

// Surveyor is a Session that can list what exists, whoever made it.
type Surveyor interface {
	// Survey lists the objects of a kind, or nothing for a kind that only ties others together.
	// where holds the fields that have Locates. The error wraps ErrNoService if the cloud does not offer the kind.
	// If stackHash is set, objects whose marks do not begin with it may be left out.
	Survey(ctx context.Context, kind *Kind, where value.Value, stackHash string, fresh Freshness) ([]Sighting, error)
}

// ErrNoService means that a cloud lacks the service that a kind needs.
var ErrNoService = errors.New("no such service")

// Sighting is one object in a survey.
type Sighting struct {
	// Type is the same for all the kinds that can stand for the object.
	Type string `json:"type"`
	ID   string `json:"id"`
	Name string `json:"name,omitempty"`
	Host string `json:"host,omitempty"`
	// Mark is not Whole for an object that has room for only a part of it.
	Mark Mark `json:"mark,omitempty"`
	// PartOf is the ID of an object that this one comes and goes with, such as the server of a port that Nova made.
	PartOf string `json:"part_of,omitempty"`
}
