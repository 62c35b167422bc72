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

func (s *Stack) adopting(ctx context.Context, template string, adopt func(*reconcile.Desired) *reconcile.Adopted) *reconcile.Adopted {
	adopted := &reconcile.Adopted{}
	adopted.Result = s.run(ctx, template, func(d *reconcile.Desired) *reconcile.Result {
		adopted = adopt(d)
		return adopted.Result
	})
	s.outputs = adopted.Outputs
	return adopted
}
