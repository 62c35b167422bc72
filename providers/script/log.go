package script

import (
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/damperhq/damper/internal/state"
	"github.com/damperhq/damper/internal/value"
)

const (
	maxLog  = 256 << 10 // the oldest lines give way
	maxLine = 4 << 10
	// lineWeight keeps empty lines from being free.
	lineWeight = 64
	// An error quotes this many lines, of at most quotedLength bytes.
	quotedLines, quotedLength = 5, 200
	flushDelay                = time.Second

	ownLevel = "damper"
)

// logbook masks and bounds an operation's log, and stores it as it grows. It goes on from that of earlier runs.
// A log that cannot be stored is no reason to stop a script.
type logbook struct {
	ctx   context.Context // lines come from callbacks and a timer, which have none to pass
	store *state.Store
	id    string

	mu      sync.Mutex
	masker  *value.Masker
	lines   []state.LogLine
	size    int
	latest  []string    // what the latest attempt has said last
	grumble string      // the first error that it has logged
	due     *time.Timer // set while there are lines to store
}

func openLog(ctx context.Context, store *state.Store, id string, masker *value.Masker) *logbook {
	l := &logbook{ctx: ctx, store: store, id: id, masker: masker}
	l.lines, _ = store.Log(ctx, id)
	for _, line := range l.lines {
		l.size += lineWeight + len(line.Text)
	}
	return l
}

// use begins an attempt.
func (l *logbook) use(masker *value.Masker) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.masker, l.latest, l.grumble = masker, nil, ""
}

func (l *logbook) mask(text string) string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.masker.Mask(text)
}

func (l *logbook) remark(text string) { l.write(ownLevel, text) }

func (l *logbook) write(level, text string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for line := range strings.SplitSeq(l.masker.Mask(text), "\n") {
		line = shorten(strings.TrimRight(line, "\r"), maxLine)
		if last := len(l.lines) - 1; level == ownLevel && last >= 0 && l.lines[last].Text == line {
			continue
		}
		l.lines, l.size = append(l.lines, state.LogLine{At: time.Now(), Level: level, Text: line}), l.size+lineWeight+len(line)
		if level != ownLevel && level != "debug" && strings.TrimSpace(line) != "" {
			l.latest = append(l.latest[max(len(l.latest)+1-quotedLines, 0):], shorten(line, quotedLength))
		}
		if level == "error" && l.grumble == "" {
			l.grumble = shorten(strings.TrimSpace(line), quotedLength)
		}
	}
	for l.size > maxLog {
		l.lines, l.size = l.lines[1:], l.size-lineWeight-len(l.lines[0].Text)
	}
	if l.due == nil {
		l.due = time.AfterFunc(flushDelay, l.flush)
	}
}

// flush stores the lines that have not been.
func (l *logbook) flush() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.due != nil {
		l.due.Stop()
		l.due, _ = nil, l.store.SaveLog(l.ctx, l.id, l.lines)
	}
}

// explain returns an error with the end of the latest attempt's log, on one line.
func (l *logbook) explain(err error) string {
	message := shorten(l.mask(err.Error()), maxLine)
	l.mu.Lock()
	defer l.mu.Unlock()
	if quoted := slices.DeleteFunc(slices.Clone(l.latest), func(line string) bool { return strings.Contains(message, line) }); len(quoted) > 0 {
		message += "; its log ends: " + strings.Join(quoted, " | ")
	}
	return message
}

// caveat is for an attempt that has succeeded. Many scripts log a failure and exit with 0, and what fails next cannot say why.
func (l *logbook) caveat() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.grumble == "" {
		return ""
	}
	return "it has succeeded, but logged an error: " + l.grumble
}

func shorten(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit], "") + "…"
}
