package guest

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/damperhq/damper/internal/state"
	"github.com/damperhq/damper/internal/value"
	"github.com/damperhq/damper/providers"
)

// Limits on what one handle keeps.
const (
	MostSignals     = 2000
	mostSignalBytes = 2 << 20
)

// dialect is how a kind of handle spells the keys of a signal.
type dialect struct {
	id, status, reason, data string
	required                 bool
}

var dialects = map[state.Role]dialect{
	state.HandleRole:    {"id", "status", "reason", "data", false},
	state.CfnHandleRole: {"UniqueId", "Status", "Reason", "Data", true},
}

func (h *Hub) signal(r *http.Request, handle *state.Inbox, body []byte) (value.Value, error) {
	given, err := parseObject(body)
	if err != nil {
		return value.Null, err
	}
	err = h.change(r, handle, func(handle *state.Inbox) error {
		signal, err := dialects[handle.Role].parse(given, nextNumber(handle.Signals))
		if err == nil {
			handle.Signals, err = record(handle.Signals, signal)
		}
		return err
	})
	if err != nil {
		return value.Null, err
	}
	h.announce() // the condition may have timed out, and be waiting for a retry
	return message("signal received"), nil
}

// nextNumber returns the place of the next signal, or the first number after it that no guest has used as an ID.
func nextNumber(history []state.Signal) int {
	used := map[string]bool{}
	for _, signal := range history {
		used[signal.ID] = true
	}
	number := len(used) + 1
	for used[strconv.Itoa(number)] {
		number++
	}
	return number
}

// parse reads a signal, which is called by its number unless it has an ID.
func (d dialect) parse(given value.Value, number int) (state.Signal, error) {
	keys := []string{d.status, d.reason, d.id, d.data}
	if extra := given.Without(keys...).Keys(); len(extra) > 0 {
		return state.Signal{}, malformed("key %s is not one of %s", quote(extra[0]), strings.Join(keys, ", "))
	}
	if d.required && given.Len() < len(keys) {
		return state.Signal{}, malformed("a signal needs all of %s", strings.Join(keys, ", "))
	}
	given = value.Of(map[string]any{d.id: number, d.status: "SUCCESS", d.reason: fmt.Sprintf("Signal %d received", number)}).Merge(given)
	text := func(key string) string { return given.Get(key).PythonText().Text() }
	if status := text(d.status); status != "SUCCESS" && status != "FAILURE" {
		return state.Signal{}, malformed("%s is %s, not SUCCESS or FAILURE", d.status, quote(status))
	}
	return state.Signal{
		ID: text(d.id), At: time.Now(), Failed: text(d.status) == "FAILURE",
		Reason: text(d.reason), Data: given.Get(d.data).PythonJSON().Text(),
	}, nil
}

// record adds a signal to the history. A repeat takes the place of the original, and keeps its time.
func record(history []state.Signal, signal state.Signal) ([]state.Signal, error) {
	previous := -1
	for i, old := range history {
		if old.ID == signal.ID {
			previous = i
		}
	}
	if previous >= 0 && history[previous].Failed == signal.Failed {
		signal.At, signal.Repeated = history[previous].At, signal.At
		history[previous] = signal
	} else {
		history = append(history, signal)
	}
	size := 0
	for _, kept := range history {
		size += len(kept.ID) + len(kept.Reason) + len(kept.Data)
	}
	if len(history) > MostSignals || size > mostSignalBytes {
		return nil, &refusal{http.StatusConflict, fmt.Sprintf("the handle is full: it keeps %d signals and %d bytes", MostSignals, mostSignalBytes)}
	}
	return history, nil
}

// latest returns the signals that count: the last of each ID, in the order of the first.
func latest(history []state.Signal) []state.Signal {
	var current []state.Signal
	places := make(map[string]int, len(history))
	for _, signal := range history {
		if i, seen := places[signal.ID]; seen {
			current[i] = signal
		} else {
			places[signal.ID], current = len(current), append(current, signal)
		}
	}
	return current
}

// SignalData returns a wait condition's data attribute: JSON text that maps each signal's ID to its data.
func SignalData(handle *state.Inbox) value.Value {
	var entries []value.Entry
	for _, signal := range latest(handle.Signals) {
		var data value.Value
		_ = json.Unmarshal([]byte(signal.Data), &data) // a number beyond JSON's range is left null
		entries = append(entries, value.Entry{Key: signal.ID, Value: data})
	}
	return value.Map(entries...).PythonJSON()
}

// Verdict says how a wait for count successes stands, if it began at start and has no deadline.
// It replays the history, so that a wait which has succeeded once is not undone by a later failure.
func Verdict(handle *state.Inbox, start time.Time, count int) (providers.Status, string) {
	if handle.Role == state.IdleHandleRole {
		return providers.Ready, ""
	}
	heard, failing := map[string]bool{}, map[string]bool{}
	for i, signal := range handle.Signals {
		heard[signal.ID] = true
		if delete(failing, signal.ID); signal.Failed {
			failing[signal.ID] = true
		}
		early := i+1 < len(handle.Signals) && handle.Signals[i+1].At.Before(start)
		if !early && len(failing) == 0 && len(heard) >= count {
			return providers.Ready, ""
		}
	}

	current := latest(handle.Signals)
	if i := slices.IndexFunc(current, func(s state.Signal) bool { return s.Failed }); i >= 0 {
		return providers.Failed, fmt.Sprintf("the guest signalled FAILURE with id %s: %s", quote(current[i].ID), quote(current[i].Reason))
	}
	note := fmt.Sprintf("%d of %d signals received", len(heard), count)
	switch {
	case handle.Refused != "":
		note += "; a call was refused: " + handle.Refused
	case len(heard) == 0:
		note += "; no guest has called the handle at " + handle.BaseURL
	}
	return providers.Busy, note
}

// VerdictSince is Verdict for a guest that first booted at a time, and so owes signals of its own.
func VerdictSince(handle *state.Inbox, boot time.Time, count int) (providers.Status, string) {
	if count == 0 {
		return providers.Ready, ""
	}
	recent := *handle
	recent.Signals = slices.DeleteFunc(slices.Clone(handle.Signals), func(s state.Signal) bool { return s.At.Before(boot) && s.Repeated.Before(boot) })
	return Verdict(&recent, time.Now(), count)
}
