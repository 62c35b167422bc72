package state

import (
	"cmp"
	"context"
	"database/sql"
	"math"
	"time"

	"github.com/damperhq/damper/internal/api"
)

// The bounds of the history. The one for a stack keeps a restless one from crowding the others out.
const (
	mostEvents, mostEventsOfStack = 20_000, 500
	mostChanges, mostProblems     = 200, 20  // of one event
	eventValueBytes               = 32 << 10 // for all the values of one event
	longestProblem                = 2 << 10

	usualPage = 100
)

// History returns a page of events.
func (s *Store) History(ctx context.Context, query api.HistoryQuery) (api.History, error) {
	limit := cmp.Or(query.Limit, usualPage)
	text, args := `SELECT body FROM history WHERE id > $1 AND id < $2`, []any{query.After, cmp.Or(query.Before, math.MaxInt64), limit + 1}
	if query.Stack != "" {
		text, args = text+` AND stack = $4`, append(args, query.Stack)
	}
	if text += ` ORDER BY id`; !query.Forward {
		text += ` DESC`
	}
	found, err := readAll[api.Event](ctx, s, text+` LIMIT $3`, args...)
	page := api.History{Events: []api.Event{}, More: len(found) > limit}
	for _, event := range found[:min(len(found), limit)] {
		page.Events = append(page.Events, *event)
	}
	return page, err
}

// record adds events of a stack to the history, and drops the oldest. The row of serials stays
// locked until the transaction ends, so events become visible in the order of their IDs.
func (s *Store) record(ctx context.Context, tx *sql.Tx, stack string, events ...api.Event) error {
	if len(events) == 0 {
		return nil
	}
	serials, err := advance(ctx, tx, len(events))
	if err != nil {
		return err
	}
	for i, event := range events {
		event.ID, event.At, event.Stack = serials.Event-int64(len(events)-1-i), time.Now(), stack
		body, err := s.seal(abridge(event))
		if err != nil {
			return err
		}
		if _, err := tx.ExecContext(ctx, `INSERT INTO history (id, stack, body) VALUES ($1, $2, $3)`, event.ID, stack, body); err != nil {
			return err
		}
	}
	if _, err := tx.ExecContext(ctx, `DELETE FROM history WHERE id <= $1`, serials.Event-mostEvents); err != nil {
		return err
	}
	_, err = tx.ExecContext(ctx, `DELETE FROM history WHERE stack = $1 AND id <=
		(SELECT id FROM history WHERE stack = $1 ORDER BY id DESC LIMIT 1 OFFSET $2)`, stack, mostEventsOfStack)
	return err
}

func abridge(event api.Event) api.Event {
	event.Omitted = max(len(event.Changes)-mostChanges, 0) + max(len(event.Problems)-mostProblems, 0)
	event.Changes = api.Clip(event.Changes[:min(len(event.Changes), mostChanges)], eventValueBytes)
	var problems []string
	for _, problem := range event.Problems[:min(len(event.Problems), mostProblems)] {
		problems = append(problems, api.Shorten(problem, longestProblem))
	}
	event.Problems, event.Message = problems, api.Shorten(event.Message, longestProblem)
	return event
}
