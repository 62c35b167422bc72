package api

import "time"

// History is a page of events.
type History struct {
	Events []Event `json:"events"`
	More   bool    `json:"more"` // there are others beyond the last of these
}

// Event is one entry of the history. What stays as it is, such as a denial, is told once.
type Event struct {
	// ID grows by one with each event, and no event becomes visible ahead of an earlier one.
	ID    int64     `json:"id"`
	At    time.Time `json:"at"`
	Stack string    `json:"stack"` // empty for a request to sync all
	Kind  EventKind `json:"kind"`
	// Actor is the person or token that asked. It is empty for what a daemon does by itself.
	Actor   string `json:"actor,omitempty"`
	Commit  Commit `json:"commit,omitzero"`
	Message string `json:"message"` // one line
	PlanID  string `json:"plan_id,omitempty"`

	Problems []string `json:"problems,omitempty"`
	Changes  []Change `json:"changes,omitempty"`
	Omitted  int      `json:"omitted,omitempty"` // problems and changes beyond those
}

// EventKind says what happened.
type EventKind string

// The kinds of event.
const (
	Applying       EventKind = "applying" // Changes are about to be made
	Applied        EventKind = "applied"  // Changes were made
	Drift          EventKind = "drift"    // Changes would undo what was found
	Repaired       EventKind = "repaired" // Changes undid drift
	AwaitsApproval EventKind = "awaiting-approval"
	Approved       EventKind = "approved"
	Denied         EventKind = "denied"
	Invalid        EventKind = "invalid"
	Blocked        EventKind = "blocked"
	Failed         EventKind = "failed"
	Recovered      EventKind = "recovered" // in sync again, after one of the four above
	Suspended      EventKind = "suspended"
	Resumed        EventKind = "resumed"
	SyncRequested  EventKind = "sync-requested"
	Removed        EventKind = "removed"
)

// HistoryQuery picks events. They come newest first, or oldest first if Forward is set.
type HistoryQuery struct {
	Stack         string // empty for all
	After, Before int64  // IDs, which are left out themselves; 0 is no bound
	Forward       bool
	Limit         int
}

// The names of the server-sent events of the live stream, with what their data is.
const (
	StreamOverview = "overview" // an Overview: first, and whenever the sources change or a daemon comes or goes
	StreamStack    = "stack"    // a Summary, whenever anything of that stack has changed
	StreamRemoved  = "removed"  // a Summary with only a name
	StreamPing     = "ping"     // {}, to show that the line is alive
	StreamHistory  = "history"  // an Event
)
