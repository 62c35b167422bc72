package script

import (
	"context"

	"github.com/damperhq/damper/internal/lifecycle"
	"github.com/damperhq/damper/internal/state"
	"github.com/damperhq/damper/internal/value"
	"github.com/damperhq/damper/providers"
)

const adoptedRun = "adopted"

// Adopt takes an install operation as having run. To run it again could overwrite what it made.
func (d driver) Adopt(_ context.Context, want providers.Instance, _ value.Value) (providers.Found, error) {
	found := providers.Found{Object: providers.Object{ID: journalID(want)}}
	if when(want.Properties) != lifecycle.Install {
		if when(want.Properties) == lifecycle.Uninstall {
			found.Caveats = []string{"it will run without the runtime properties that scripts had set"}
		}
		return found, nil
	}
	nothing := value.Map()
	for _, id := range subjects(want.Properties) {
		nothing = nothing.With(id, value.Null)
	}
	found.Attributes = value.Of(map[string]any{"run": adoptedRun, "wrote": nothing, "patches": nothing})
	found.Lost = "the journal: it counts as done, with no log and none of the runtime properties that its script set"
	return found, nil
}

func (d driver) Claim(ctx context.Context, have providers.Instance, _ value.Value) (providers.Receipt, error) {
	journal, err := d.journal(ctx, have)
	if err != nil {
		return providers.Receipt{}, err
	}
	if journal.Stage = state.Armed; when(have.Properties) == lifecycle.Install {
		journal.Stage, journal.Run, journal.Cause, journal.Note = state.Succeeded, adoptedRun, digest(have), "it ran before the state was rebuilt"
	}
	return providers.Receipt{}, d.takeOver(ctx, have, journal)
}
