package stacktest

import (
	"context"

	"github.com/damperhq/damper/internal/state"
	"github.com/damperhq/damper/reconcile"
)

// LoseState forgets the stack and leaves its objects. It returns the records that it had.
func (s *Stack) LoseState() []*state.Record {
	s.t.Helper()
	check := func(err error) {
		if err != nil {
			s.t.Fatal(err)
		}
	}
	ctx, store := s.t.Context(), s.Reconciler.Store
	records, err := store.Records(ctx, s.Name)
	check(err)
	lease, err := store.Acquire(ctx, s.Name, nil)
	check(err)
	defer lease.Release()
	for _, record := range records {
		check(lease.Forget(ctx, record.Mark))
	}
	check(lease.RemoveStack(ctx))
	return records
}

// Adopt has the stack take over objects for template.
func (s *Stack) Adopt(ctx context.Context, template string, adoption reconcile.Adoption) *reconcile.Adopted {
	return s.adopting(ctx, template, func(d *reconcile.Desired) *reconcile.Adopted { return s.Reconciler.Adopt(ctx, d, adoption) })
}

// Recover rebuilds the stack's records for template.
func (s *Stack) Recover(ctx context.Context, template string, recovery reconcile.Recovery) *reconcile.Adopted {
	return s.adopting(ctx, template, func(d *reconcile.Desired) *reconcile.Adopted { return s.Reconciler.Recover(ctx, d, recovery) })
}

// Import has the stack take over one object for template.
func (s *Stack) Import(ctx context.Context, template string, one reconcile.Import) *reconcile.Adopted {
	return s.adopting(ctx, template, func(d *reconcile.Desired) *reconcile.Adopted { return s.Reconciler.Import(ctx, d, one) })
}

func (s *Stack) adopting(ctx context.Context, template string, adopt func(*reconcile.Desired) *reconcile.Adopted) *reconcile.Adopted {
	adopted := &reconcile.Adopted{}
	adopted.Result = s.run(ctx, template, func(d *reconcile.Desired) *reconcile.Result {
		adopted = adopt(d)
		return adopted.Result
	})
	s.outputs = adopted.Outputs
	return adopted
}
