package server

import (
	"bytes"
	"net/http"
	"time"

	"github.com/damperhq/damper/internal/api"
)

const pingPace = 15 * time.Second

// stream sends an overview, and then all that changes.
func (s *Server) stream(w http.ResponseWriter, c call) (any, error) {
	frames, err := s.feed.join(c.Context())
	if err != nil {
		return nil, err
	}
	defer s.feed.leave(frames)
	overview, err := Overview(c.Context(), s.Store)
	if err != nil {
		return nil, err
	}
	w.Header().Set("Content-Type", "text/event-stream")
	w.Header().Set("X-Accel-Buffering", "no") // or nginx would hold the events back
	var opening bytes.Buffer
	frame(&opening, api.StreamOverview, overview)
	relay(w, c, opening.Bytes(), frames)
	return nil, nil
}

// relay writes until the caller leaves, stops reading, or is no longer let in.
func relay(w http.ResponseWriter, c call, next []byte, frames <-chan []byte) {
	var ping bytes.Buffer
	frame(&ping, api.StreamPing, struct{}{})
	pings := time.NewTicker(pingPace)
	defer pings.Stop()
	control := http.NewResponseController(w)
	for open := true; open; {
		_ = control.SetWriteDeadline(time.Now().Add(writeTimeout)) // a writer with no deadlines has none to put off
		if _, err := w.Write(next); err != nil || control.Flush() != nil {
			return
		}
		select {
		case next, open = <-frames:
		case <-pings.C:
			next, open = ping.Bytes(), c.recheck() == nil
		case <-c.Context().Done():
			return
		}
	}
}
