package server

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"mime"
	"net/http"

	"github.com/damperhq/damper/internal/api"
	"github.com/damperhq/damper/internal/state"
)

const (
	largestRequest = 128 << 10
	longestEcho    = 200 // of what a caller sent, in an error
)

func refuse(status int, format string, args ...any) *api.Error {
	return &api.Error{Status: status, Message: fmt.Sprintf(format, args...)}
}

// answer writes what serve returns as JSON. If that is nothing, serve has answered by itself.
func (s *Server) answer(serve func(http.ResponseWriter, *http.Request) (any, error)) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		document, err := serve(w, r)
		status := http.StatusOK
		if err != nil {
			refusal := s.explain(r, err)
			document, status = refusal, refusal.Status
		}
		if document == nil {
			return
		}
		if status == http.StatusUnauthorized {
			w.Header().Set("WWW-Authenticate", "Bearer")
		}
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(status)
		_ = json.NewEncoder(w).Encode(document) // it fails only if the caller has gone
	})
}

func (s *Server) explain(r *http.Request, err error) *api.Error {
	if refusal, ok := errors.AsType[*api.Error](err); ok {
		return refusal
	}
	if tooLarge, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return refuse(http.StatusRequestEntityTooLarge, "the body is larger than %d KiB", tooLarge.Limit>>10)
	}
	if errors.Is(err, state.ErrPlanChanged) || errors.Is(err, state.ErrNothingToApprove) || errors.Is(err, state.ErrNotSuspended) {
		return refuse(http.StatusConflict, "%v", err)
	}
	if errors.Is(err, state.ErrNoStack) {
		return refuse(http.StatusNotFound, "%v", err)
	}
	if r.Context().Err() == nil {
		s.Log.Error("request failed", "route", r.Pattern, "error", err)
	}
	// The cause may name files and hosts, and the caller may be a stranger.
	return refuse(http.StatusInternalServerError, "the request failed; the log says why")
}

// decode reads a request's body. No form of another site can have its type.
func decode(w http.ResponseWriter, r *http.Request, target any) error {
	if kind, _, _ := mime.ParseMediaType(r.Header.Get("Content-Type")); kind != "application/json" {
		return refuse(http.StatusUnsupportedMediaType, "send Content-Type: application/json")
	}
	decoder := json.NewDecoder(http.MaxBytesReader(w, r.Body, largestRequest))
	decoder.DisallowUnknownFields()
	err := decoder.Decode(target)
	if err == nil && decoder.More() {
		err = errors.New("there is more after the object")
	}
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return err
	}
	if err != nil && !errors.Is(err, io.EOF) {
		return refuse(http.StatusBadRequest, "the body does not fit: %s", api.Shorten(err.Error(), longestEcho))
	}
	return nil
}
