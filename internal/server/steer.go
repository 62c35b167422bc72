package server

import (
	"net/http"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/damperhq/damper/internal/api"
)

const longestReason = 500

func checkText(what, text string, limit int) error {
	if !utf8.ValidString(text) || utf8.RuneCountInString(text) > limit || strings.ContainsFunc(text, unicode.IsControl) {
		return refuse(http.StatusBadRequest, "%s is one line of up to %d characters", what, limit)
	}
	return nil
}

// steer reads a request about one stack, acts on it, and returns how the stack stands then.
func (s *Server) steer(w http.ResponseWriter, c call, request any, act func(stack string) error) (any, error) {
	if err := decode(w, c.Request, request); err != nil {
		return nil, err
	}
	board, err := s.board(c.Context(), c.PathValue("name"))
	if err != nil {
		return nil, err
	}
	if err := act(board.Stack); err != nil {
		return nil, err
	}
	s.Log.Info("steered", "route", c.Pattern, "stack", board.Stack, "by", c.who.Actor())
	if now, err := s.Store.Board(c.Context(), board.Stack); err == nil { // a pass may have removed it by now
		board = now
	}
	return summarize(board), nil
}

func (s *Server) approve(w http.ResponseWriter, c call) (any, error) {
	var request api.ApproveRequest
	return s.steer(w, c, &request, func(stack string) error {
		if request.PlanID == "" {
			return refuse(http.StatusBadRequest, "give the plan_id of the plan that you have read")
		}
		_, err := s.Store.ApprovePlan(c.Context(), stack, api.Shorten(request.PlanID, longestEcho), c.who.Actor())
		return err
	})
}

func (s *Server) suspend(w http.ResponseWriter, c call) (any, error) {
	var request api.SuspendRequest
	return s.steer(w, c, &request, func(stack string) error {
		suspension := api.Suspension{By: c.who.Actor(), Reason: strings.TrimSpace(request.Reason), Since: time.Now(), Until: request.Until}
		if suspension.Reason == "" {
			return refuse(http.StatusBadRequest, "give a reason, for whoever finds the stack suspended")
		}
		if !request.Until.IsZero() && !request.Until.After(suspension.Since) {
			return refuse(http.StatusBadRequest, "the end, %s, is in the past", request.Until.Format(time.RFC3339))
		}
		if err := checkText("a reason", suspension.Reason, longestReason); err != nil {
			return err
		}
		return s.Store.Suspend(c.Context(), stack, suspension)
	})
}

func (s *Server) resume(w http.ResponseWriter, c call) (any, error) {
	return s.steer(w, c, &struct{}{}, func(stack string) error { return s.Store.Resume(c.Context(), stack, c.who.Actor()) })
}

func (s *Server) sync(w http.ResponseWriter, c call) (any, error) {
	var request api.SyncRequest
	if err := decode(w, c.Request, &request); err != nil {
		return nil, err
	}
	stacks := slices.Compact(slices.Sorted(slices.Values(request.Stacks)))
	for _, stack := range stacks {
		if _, err := s.board(c.Context(), stack); err != nil {
			return nil, err
		}
	}
	ticket, err := s.Store.AskSync(c.Context(), stacks, c.who.Actor())
	return api.Ticket{Ticket: ticket}, err
}
