package guest

import (
	"context"

	"github.com/damperhq/damper/internal/state"
	"github.com/damperhq/damper/internal/value"
	"github.com/damperhq/damper/providers"
)

// InheritSignals gives a handle the signals that Heat heard: its metadata there, which maps each ID to the rest.
// A wait whose count is raised later then needs only those of the new servers.
func (h *Hub) InheritSignals(ctx context.Context, mark providers.Mark, heard value.Value) error {
	if heard.IsEmpty() {
		return nil
	}
	return h.store.ChangeInbox(ctx, mark, func(handle *state.Inbox) error {
		d := dialects[handle.Role]
		for i, entry := range heard.Entries() {
			signal, err := d.parse(entry.Value.With(d.id, value.String(entry.Key)), i+1)
			if err != nil {
				continue // the resource's own metadata lies among the signals
			}
			if handle.Signals, err = record(handle.Signals, signal); err != nil {
				return err
			}
		}
		return nil
	})
}
