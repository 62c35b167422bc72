package state

import (
	"context"
	"encoding/json"
	"time"

	"github.com/damperhq/damper/internal/graph"
	"github.com/damperhq/damper/internal/value"
	"github.com/damperhq/damper/providers"
)

// Phase is how far the latest write to an object has got.
type Phase string

// The phases. Each is recorded before the call that it stands for.
const (
	Intended Phase = "intended" // a create may have been sent; there is no ID yet
	Adopting Phase = "adopting" // the object exists, and may not have its mark yet
	Creating Phase = "creating"
	Updating Phase = "updating"
	Settled  Phase = "settled"
	Deleting Phase = "deleting"
)

// Record is one object that Damper made. An address has one current record,
// and may have superseded ones that wait to be deleted.
type Record struct {
	Mark       providers.Mark `json:"mark"`
	Address    graph.Address  `json:"address"`
	Type       string         `json:"type"`
	ID         string         `json:"id,omitempty"`
	Phase      Phase          `json:"phase"`
	Since      time.Time      `json:"since"`
	Superseded bool           `json:"superseded,omitempty"`
	// Born is when the object was made, or last rebuilt. It is zero for one that Damper took over.
	Born time.Time `json:"born,omitzero"`
	// Stillborn means that the object was seen to fail before it was ever ready, so it holds no data.
	Stillborn bool `json:"stillborn,omitempty"`
	// Worked means that the object was ready before the updates that complete its creation.
	Worked bool `json:"worked,omitempty"`
	// Adopted means that the object was taken over, so its generated name is not one that Damper would give.
	Adopted bool `json:"adopted,omitempty"`
	// Resent is when the create was sent a second time, for as long as a first object may still turn up.
	Resent time.Time `json:"resent,omitzero"`
	// External means that the object is someone else's, and is only read.
	External bool `json:"external,omitempty"`

	Stack       graph.Identity       `json:"stack"`
	Name        string               `json:"name"`
	DefaultName string               `json:"default_name,omitempty"`
	Needs       []providers.Mark     `json:"needs,omitempty"` // deleted after this one
	OnDelete    graph.DeletionPolicy `json:"on_delete,omitempty"`
	Timeout     time.Duration        `json:"timeout,omitempty"`
	Pins        map[string]string    `json:"pins,omitempty"`        // "collection/name" to ID
	SecretPins  []string             `json:"secret_pins,omitempty"` // the keys of Pins whose names must not be shown
	Released    []string             `json:"released,omitempty"`    // claims given up to a successor

	Properties value.Value `json:"-"` // as last applied
	Attributes value.Value `json:"-"` // as they were when that write settled
	Private    value.Value `json:"-"`
}

// Current reports whether the record is the one that stands for its address.
func (r *Record) Current() bool { return !r.Superseded && r.Phase != Deleting }

// Instance returns the record as its driver sees it.
func (r *Record) Instance() providers.Instance {
	return providers.Instance{
		Stack: r.Stack, Name: r.Name, Mark: r.Mark, ID: r.ID,
		Properties: r.Properties, Attributes: r.Attributes, Private: r.Private, Since: r.Since, Deleting: r.Phase == Deleting,
	}
}

// storedRecord is a Record whose JSON keeps secrets.
type storedRecord struct{ Record }

func (s *storedRecord) form() any {
	return &struct {
		*Record
		Properties *value.Stored `json:"properties"`
		Attributes *value.Stored `json:"attributes"`
		Private    *value.Stored `json:"private"`
	}{&s.Record, (*value.Stored)(&s.Properties), (*value.Stored)(&s.Attributes), (*value.Stored)(&s.Private)}
}

func (s *storedRecord) MarshalJSON() ([]byte, error)    { return json.Marshal(s.form()) }
func (s *storedRecord) UnmarshalJSON(data []byte) error { return json.Unmarshal(data, s.form()) }

// Records returns a stack's records, in the order of their addresses.
func (s *Store) Records(ctx context.Context, stack string) ([]*Record, error) {
	stored, err := readAll[storedRecord](ctx, s, `SELECT body FROM records WHERE stack = $1 ORDER BY address, mark`, stack)
	records := make([]*Record, len(stored))
	for i := range stored {
		records[i] = &stored[i].Record
	}
	return records, err
}

// IsRecorded reports whether any stack has a record of an object.
func (s *Store) IsRecorded(ctx context.Context, resourceType, id string) (bool, error) {
	found, err := readAll[storedRecord](ctx, s, `SELECT body FROM records WHERE type = $1 AND id = $2`, resourceType, id)
	return len(found) > 0, err
}
