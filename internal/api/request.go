package api

import "time"

// Role is what a caller may do.
type Role string

// The roles.
const (
	Viewer   Role = "viewer"   // may read
	Operator Role = "operator" // may also approve, suspend, resume and sync
)

// Identity is who a caller is.
type Identity struct {
	Name string `json:"name"`
	Role Role   `json:"role"`
	Via  string `json:"via"`
}

// The ways by which a caller is known.
const (
	Locally = "local" // as a user of the host who can read the state's folder
	ByToken = "token"
	ByOIDC  = "oidc"
)

// Actor returns the name for the history, in which no token can pass for a user: "token:ci".
func (i Identity) Actor() string { return i.Via + ":" + i.Name }

// ApproveRequest approves the plan that the caller has seen, and no other.
type ApproveRequest struct {
	PlanID string `json:"plan_id"`
}

// SuspendRequest suspends a stack, for good if Until is zero.
type SuspendRequest struct {
	Reason string    `json:"reason"`
	Until  time.Time `json:"until,omitzero"`
}

// SyncRequest asks for a fetch and then a pass over some stacks, or over all if none is named.
type SyncRequest struct {
	Stacks []string `json:"stacks,omitempty"`
}

// Ticket answers a request to sync, which a stack has served once its Synced is at least Ticket.
type Ticket struct {
	Ticket int64 `json:"ticket"`
}

// SignInRequest trades a token for a session's cookie.
type SignInRequest struct {
	Token string `json:"token"`
}

// Error is the body of every answer with a status of 400 or more.
type Error struct {
	Status  int    `json:"-"`
	Message string `json:"error"`
	// SignIn comes with 401, and lists the ways to sign in: token, and perhaps oidc.
	SignIn []string `json:"sign_in,omitempty"`
}

func (e *Error) Error() string { return e.Message }
