package server

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"sync"
	"time"

	"github.com/damperhq/damper/internal/api"
	"github.com/damperhq/damper/internal/state"
)

const (
	// feedPace is how often the state is asked for news. A command in another process has no other way to tell of any.
	feedPace = 500 * time.Millisecond
	// Sources, and the progress of stacks that are applying, are looked at in every slowRound-th round.
	slowRound   = 4
	mostStreams = 256
	backlog     = 64 // the rounds that a stream may fall behind
)

// feed watches the state for all live streams, while there are any.
type feed struct {
	store *state.Store

	mu      sync.Mutex
	streams map[chan []byte]bool
	stop    context.CancelFunc
}

// join returns the frames of all that changes from now on. The channel is closed if any had to be dropped.
func (f *feed) join(ctx context.Context) (frames chan []byte, err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if len(f.streams) >= mostStreams {
		return nil, refuse(http.StatusServiceUnavailable, "%d live streams are open already", mostStreams)
	}
	if len(f.streams) == 0 {
		w, err := newWatch(ctx, f.store)
		if err != nil {
			return nil, err
		}
		ctx, f.stop = context.WithCancel(context.WithoutCancel(ctx))
		f.streams = map[chan []byte]bool{}
		go f.run(ctx, w)
	}
	frames = make(chan []byte, backlog)
	f.streams[frames] = true
	return frames, nil
}

func (f *feed) leave(frames chan []byte) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.drop(frames)
}

func (f *feed) drop(frames chan []byte) {
	if !f.streams[frames] {
		return
	}
	close(frames)
	if delete(f.streams, frames); len(f.streams) == 0 {
		f.stop()
	}
}

func (f *feed) run(ctx context.Context, w *watch) {
	ticks := time.NewTicker(feedPace)
	defer ticks.Stop()
	for round := 1; ; round++ {
		select {
		case <-ctx.Done():
			return
		case <-ticks.C:
		}
		var news bytes.Buffer
		err := w.changes(ctx, &news)
		if err == nil && round%slowRound == 0 {
			err = w.survey(ctx, &news)
		}
		if err != nil || news.Len() > 0 {
			f.send(ctx, news.Bytes(), err != nil)
		}
	}
}

// send ends the streams that would miss something. Their clients come back, and start from an overview.
func (f *feed) send(ctx context.Context, news []byte, broken bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if ctx.Err() != nil { // the streams are another watch's by now
		return
	}
	for frames := range f.streams {
		if broken || len(frames) == cap(frames) {
			f.drop(frames)
		} else {
			frames <- news
		}
	}
}

// watch is what a feed has seen of the state.
type watch struct {
	store    *state.Store
	serials  state.Serials
	sources  string
	applying map[string]*progress
}

type progress struct {
	summary api.Summary
	seen    string
}

func newWatch(ctx context.Context, store *state.Store) (w *watch, err error) {
	w = &watch{store: store, applying: map[string]*progress{}}
	if w.serials, err = store.Serials(ctx); err != nil {
		return nil, err
	}
	if w.sources, err = w.readSources(ctx); err != nil {
		return nil, err
	}
	boards, err := store.Boards(ctx)
	for _, board := range boards {
		w.note(board)
	}
	return w, err
}

func (w *watch) note(board *state.Board) {
	if delete(w.applying, board.Stack); board.Condition == state.Applying {
		w.applying[board.Stack] = &progress{summary: summarize(board)}
	}
}

func (w *watch) changes(ctx context.Context, news *bytes.Buffer) error {
	serials, err := w.store.Serials(ctx)
	if err != nil || serials == w.serials {
		return err
	}
	// The history comes first, since a stack may have been removed and made again.
	query := api.HistoryQuery{After: w.serials.Event, Before: serials.Event + 1, Forward: true}
	for more := true; more; {
		page, err := w.store.History(ctx, query)
		if err != nil {
			return err
		}
		for _, event := range page.Events {
			if frame(news, api.StreamHistory, event); event.Kind == api.Removed {
				delete(w.applying, event.Stack)
				frame(news, api.StreamRemoved, map[string]string{"name": event.Stack})
			}
			query.After = event.ID
		}
		more = page.More
	}
	boards, err := w.store.BoardsSince(ctx, w.serials.Change)
	for _, board := range boards {
		w.note(board)
		frame(news, api.StreamStack, summarize(board))
	}
	w.serials = serials
	return err
}

// survey looks at what changes with no serial to show for it.
func (w *watch) survey(ctx context.Context, news *bytes.Buffer) error {
	for name, stack := range w.applying {
		seen, err := w.store.Progress(ctx, name)
		if err != nil {
			return err
		}
		if seen != stack.seen {
			stack.seen = seen
			frame(news, api.StreamStack, stack.summary)
		}
	}
	sources, err := w.readSources(ctx)
	if err != nil || sources == w.sources {
		return err
	}
	w.sources = sources
	overview, err := Overview(ctx, w.store)
	frame(news, api.StreamOverview, overview)
	return err
}

func (w *watch) readSources(ctx context.Context) (string, error) {
	sources, err := w.store.Sources(ctx)
	if err != nil {
		return "", err
	}
	text, err := json.Marshal([]any{sources, w.store.DaemonRunning()})
	return string(text), err
}

// frame writes one server-sent event. Its JSON has no line break, so no text in it can start another.
func frame(out *bytes.Buffer, name string, document any) {
	data, _ := json.Marshal(document) // the API's documents always can be
	fmt.Fprintf(out, "event: %s\ndata: %s\n\n", name, data)
}
