package script

import (
	"errors"
	"testing"

	"github.com/damperhq/damper/internal/graph"
	"github.com/damperhq/damper/internal/state"
	"github.com/damperhq/damper/internal/value"
	"github.com/damperhq/damper/providers"
)

func TestAPassOverwritesNoRetryOrSkipThatComesAsItRuns(t *testing.T) {
	for name, wish := range map[string]state.Operation{"retry": {Stage: state.GivenUp, Retry: true}, "skip": {Stage: state.Skipped}} {
		t.Run(name, func(t *testing.T) {
			ctx, stack := t.Context(), graph.Identity{Name: "app"}
			store, err := state.Open(ctx, t.TempDir())
			if err != nil {
				t.Fatal(err)
			}
			defer store.Close()
			lease, err := store.Acquire(ctx, stack.Name, nil)
			if err != nil {
				t.Fatal(err)
			}
			defer lease.Release()

			next := providers.Instance{ID: "create", Stack: stack, Mark: providers.NewMark(stack, "db/create"), Properties: value.Map()}
			read := &state.Operation{ID: next.ID, Stage: state.GivenUp, Cause: digest(next)}
			wish.ID, wish.Cause = read.ID, read.Cause
			if err := errors.Join(
				lease.Put(ctx, &state.Record{Mark: next.Mark, Address: "db/create"}),
				store.SaveOperation(ctx, stack.Name, &wish),
				driver{New(Options{Store: store, Unattended: true})}.start(ctx, next, read),
			); err != nil {
				t.Fatal(err)
			}
			if got, _ := store.Operation(ctx, next.ID); got.Stage != wish.Stage || got.Retry != wish.Retry || got.Mark != next.Mark {
				t.Errorf("the journal is %+v", got)
			}
		})
	}
}
