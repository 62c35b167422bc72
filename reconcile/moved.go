package reconcile

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/damperhq/damper/internal/diag"
	"github.com/damperhq/damper/internal/graph"
	"github.com/damperhq/damper/internal/state"
	"github.com/damperhq/damper/providers"
	"github.com/damperhq/damper/reconcile/plan"
)

// move is what an entry of the stack's "moved" does to one record.
type move struct{ from, to graph.Address }

// findMoves runs once a pass, so that nothing the pass makes is moved in its turn.
// A move whose target has records of its own has happened, or would clash, and is skipped.
func (p *pass) findMoves() map[providers.Mark]move {
	moves, records := map[providers.Mark]move{}, p.sortedRecords()
	for _, from := range slices.Sorted(maps.Keys(p.desired.Moved)) {
		m := move{graph.Address(from), graph.Address(p.desired.Moved[from])}
		if slices.ContainsFunc(records, func(r *state.Record) bool { return r.Address.Within(m.to) }) {
			continue
		}
		for _, record := range records {
			if record.Address.Within(m.from) {
				moves[record.Mark] = m // of two that cover it, the narrower comes last
			}
		}
	}
	return moves
}

// movedRecords returns the records under their new addresses.
func (p *pass) movedRecords() []*state.Record {
	records := p.sortedRecords()
	for i, record := range records {
		if m, ok := p.moves[record.Mark]; ok {
			moved := *record
			moved.Address = m.to + graph.Address(strings.TrimPrefix(string(record.Address), string(m.from)))
			records[i] = &moved
		}
	}
	return records
}

// strayMoves finds the moves that lead nowhere, and so would delete what they are meant to keep.
func (p *pass) strayMoves(first *plan.Plan) error {
	var faults diag.List
	for _, m := range p.moves {
		if err := first.Declares(m.to); err != nil {
			faults.Addf(p.desired.Pos, "moved: %s cannot move: %v", m.from, err)
		}
	}
	return faults.Err()
}

// storeMoves makes the moves last, so that their entries can leave damper.yaml.
func (p *pass) storeMoves(ctx context.Context) error {
	moved := slices.DeleteFunc(p.movedRecords(), func(r *state.Record) bool { return r.Address == p.records[r.Mark].Address })
	if p.moves = nil; len(moved) == 0 {
		return nil
	}
	s := p.newStep(nil)
	err := s.put(ctx, moved...)
	p.absorb(s)
	return err
}
