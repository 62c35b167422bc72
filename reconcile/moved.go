package reconcile

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/damperhq/damper/internal/graph"
	"github.com/damperhq/damper/internal/state"
)

// movedRecords returns the records under the addresses that the stack's "moved" gives them.
// A move whose target has records of its own has happened, or would clash, and is skipped.
func (p *pass) movedRecords() []*state.Record {
	records := p.sortedRecords()
	sources := slices.Sorted(maps.Keys(p.desired.Moved))
	for range sources { // a resource may have moved more than once
		for _, from := range sources {
			to := p.desired.Moved[from]
			if slices.ContainsFunc(records, func(r *state.Record) bool { return r.Address.Within(graph.Address(to)) }) {
				continue
			}
			for i, record := range records {
				if record.Address.Within(graph.Address(from)) {
					moved := *record
					moved.Address = graph.Address(to + strings.TrimPrefix(string(record.Address), from))
					records[i] = &moved
				}
			}
		}
	}
	return records
}

// storeMoves makes the moves last, so that their entries can leave damper.yaml.
func (p *pass) storeMoves(ctx context.Context) error {
	moved := slices.DeleteFunc(p.movedRecords(), func(r *state.Record) bool { return r.Address == p.records[r.Mark].Address })
	if len(moved) == 0 {
		return nil
	}
	s := p.newStep(nil)
	err := s.put(ctx, moved...)
	p.absorb(s)
	return err
}
