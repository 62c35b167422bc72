package server

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"slices"
	"strconv"

	"github.com/damperhq/damper/internal/api"
	"github.com/damperhq/damper/internal/diag"
	"github.com/damperhq/damper/internal/state"
	"github.com/damperhq/damper/internal/value"
)

const (
	longestHeadline = 300
	longestName     = 255
	largestPage     = 500
)

// Overview returns every stack at a glance.
func Overview(ctx context.Context, store *state.Store) (api.Overview, error) {
	report, err := reportOn(ctx, store)
	overview := api.Overview{DaemonRunning: report.DaemonRunning, Sources: []api.Source{}, Stacks: []api.Summary{}}
	for _, source := range report.Sources {
		overview.Sources = append(overview.Sources, *source)
	}
	for _, board := range report.Stacks {
		overview.Stacks = append(overview.Stacks, summarize(board))
	}
	return overview, err
}

// Report is an Overview with each problem and pending change as a line of text, as damper status shows them.
type Report struct {
	DaemonRunning bool           `json:"daemon_running"`
	Daemons       []string       `json:"daemons,omitempty"` // those of a shared state
	Sources       []*api.Source  `json:"sources"`
	Stacks        []*state.Board `json:"stacks"`
}

func reportOn(ctx context.Context, store *state.Store) (Report, error) {
	sources, err := store.Sources(ctx)
	if err != nil {
		return Report{}, err
	}
	boards, err := store.Boards(ctx)
	for _, board := range boards {
		board.Problems, board.Pending = list(board.Problems), list(board.Pending)
	}
	daemons, daemonsErr := store.Daemons(ctx)
	return Report{DaemonRunning: store.DaemonRunning(), Daemons: daemons, Sources: sources, Stacks: list(boards)}, cmp.Or(err, daemonsErr)
}

func (s *Server) status(_ http.ResponseWriter, c call) (any, error) {
	return reportOn(c.Context(), s.Store)
}

// list is never null in JSON.
func list[T any](items []T) []T {
	if items == nil {
		return []T{}
	}
	return items
}

func summarize(b *state.Board) api.Summary {
	summary := api.Summary{
		Name: b.Stack, Origin: b.Origin, Condition: string(b.Condition), Since: b.Since, Revision: b.Revision, Applied: b.Applied,
		Drifted: b.Drifted, Suspension: b.Suspension, Synced: b.Synced,
		Counts: api.Counts{Resources: b.Resources, Pending: len(b.Pending), Problems: len(b.Problems), Violations: len(b.Violations)},
	}
	summary.Headline = api.Shorten(cmp.Or(slices.Concat(b.Problems, []string{b.Hold}, b.Pending)...), longestHeadline)
	if b.LastDrift != nil {
		summary.LastDrift = b.LastDrift.At
	}
	if b.Request != nil {
		summary.PlanID, summary.Approved = b.Request.Plan, b.Approval.Plan == b.Request.Plan
	}
	return summary
}

// board returns that of a stack, or a refusal that suggests another name.
func (s *Server) board(ctx context.Context, name string) (*state.Board, error) {
	if err := checkText("a stack's name", name, longestName); err != nil {
		return nil, err
	}
	board, err := s.Store.Board(ctx, name)
	if !errors.Is(err, state.ErrNoStack) {
		return board, err
	}
	boards, err := s.Store.Boards(ctx)
	if err != nil {
		return nil, err
	}
	names := make([]string, len(boards))
	for i, each := range boards {
		names[i] = each.Stack
	}
	return nil, refuse(http.StatusNotFound, "the state has no stack %q%s", name, diag.Suggest(name, names))
}

func (s *Server) stack(_ http.ResponseWriter, c call) (any, error) {
	board, err := s.board(c.Context(), c.PathValue("name"))
	if err != nil {
		return nil, err
	}
	stack, err := s.Store.Stack(c.Context(), board.Stack)
	if err != nil {
		return nil, err
	}
	records, err := s.Store.Records(c.Context(), board.Stack)
	if err != nil {
		return nil, err
	}
	detail := board.Detail
	document := api.Stack{
		Summary: summarize(board), Manifest: stack.Manifest, Cloud: stack.Cloud, Mode: stack.Mode, DependsOn: list(stack.DependsOn),
		Commit: detail.Commit, Hold: board.Hold, Problems: list(board.Problems), Violations: list(board.Violations), Notices: list(board.Notices),
		Plan: list(detail.Plan), RefusedPlan: list(detail.Refused), Findings: list(detail.Findings),
	}
	document.Resources, document.Edges = survey(records, detail)
	document.Outputs, err = json.Marshal(value.Map().Merge(value.Value(stack.Outputs)))
	return document, err
}

func (s *Server) history(_ http.ResponseWriter, c call) (any, error) {
	given := c.URL.Query()
	query := api.HistoryQuery{Stack: given.Get("stack"), Forward: given.Has("after")}
	if err := checkText("a stack's name", query.Stack, longestName); err != nil {
		return nil, err
	}
	var limit int64
	numbers := map[string]*int64{"after": &query.After, "before": &query.Before, "limit": &limit}
	for name := range given {
		switch number, err := strconv.ParseInt(given.Get(name), 10, 64); {
		case name == "stack":
		case numbers[name] == nil:
			return nil, refuse(http.StatusBadRequest, "the history takes stack, limit, before and after, and no %q", api.Shorten(name, longestEcho))
		case err != nil || number < 0:
			return nil, refuse(http.StatusBadRequest, "%s is a whole number", name)
		case name == "limit" && (number == 0 || number > largestPage):
			return nil, refuse(http.StatusBadRequest, "limit is from 1 to %d", largestPage)
		default:
			*numbers[name] = number
		}
	}
	query.Limit = int(limit)
	return s.Store.History(c.Context(), query)
}
