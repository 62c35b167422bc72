// Package api holds the documents of Damper's HTTP API, and a client for it.
//
// The documents are a promise to programs: add to them, and rename nothing. Secrets in them are masked.
// Every string may hold whatever a repository, a cloud or a guest wrote, so it must be shown as text.
package api

import (
	"encoding/json"
	"time"
)

// Prefix starts the path of every route that takes or gives these documents.
const Prefix = "/api/v1"

// Overview is every stack at a glance.
type Overview struct {
	DaemonRunning bool      `json:"daemon_running"`
	Sources       []Source  `json:"sources"`
	Stacks        []Summary `json:"stacks"` // by name
}

// Source is how the latest look at a repository went.
type Source struct {
	Origin   string   `json:"origin"`
	Revision string   `json:"revision"`
	Problems []string `json:"problems,omitempty"`
	// Stacks are those that the revision declares, some of which may not have had a pass yet.
	Stacks []string `json:"stacks,omitempty"`
	// Synced is the ticket of the latest request to sync that this look came after.
	Synced int64 `json:"synced,omitempty"`
}

// Summary is a stack's row in a list.
type Summary struct {
	Name      string    `json:"name"`
	Origin    string    `json:"origin"`
	Condition string    `json:"condition"` // a state.Condition
	Since     time.Time `json:"since"`
	Revision  string    `json:"revision"`         // the latest one tried
	Applied   string    `json:"applied_revision"` // the latest one built in full
	// Headline is the first problem, or else why changes are held back, or else the first of them.
	Headline string `json:"headline,omitempty"`
	Counts   Counts `json:"counts"`
	// Drifted means that drift stands unrepaired.
	Drifted   bool      `json:"drifted"`
	LastDrift time.Time `json:"last_drift,omitzero"`
	// PlanID is set while changes wait for approval, and Approved once that plan has it.
	PlanID     string      `json:"plan_id,omitempty"`
	Approved   bool        `json:"approved,omitempty"`
	Suspension *Suspension `json:"suspension,omitempty"`
	// Synced is the ticket of the latest request to sync that a pass has served.
	Synced int64 `json:"synced"`
}

// Counts are the sizes of a stack's lists.
type Counts struct {
	Resources  int `json:"resources"`
	Pending    int `json:"pending"`
	Problems   int `json:"problems"`
	Violations int `json:"violations"`
}

// Suspension keeps daemons from changing a stack's objects.
type Suspension struct {
	By     string    `json:"by"`
	Reason string    `json:"reason"`
	Since  time.Time `json:"since"`
	Until  time.Time `json:"until,omitzero"`
}

func (s Suspension) String() string {
	text := "suspended by " + s.By
	if !s.Until.IsZero() {
		text += " until " + s.Until.UTC().Format(time.RFC3339)
	}
	return text + ": " + s.Reason
}

// Stack is all that is known of one stack.
type Stack struct {
	Summary
	Manifest  string   `json:"manifest"`
	Cloud     string   `json:"cloud"`
	Mode      string   `json:"mode"`
	DependsOn []string `json:"depends_on"`
	Commit    Commit   `json:"commit,omitzero"` // of Revision
	// Hold says why changes are held back, while the condition is "suspended".
	Hold       string   `json:"hold,omitempty"`
	Problems   []string `json:"problems"`
	Violations []string `json:"violations"`
	Notices    []string `json:"notices"`
	// Plan holds the changes that are yet to be made. An approval of PlanID is for these.
	Plan []Change `json:"plan"`
	// RefusedPlan holds what a revision that is denied or blocked would change.
	RefusedPlan []Change        `json:"refused_plan"`
	Findings    []Finding       `json:"findings"`
	Resources   []Resource      `json:"resources"` // by address
	Edges       []Edge          `json:"edges"`
	Outputs     json.RawMessage `json:"outputs"` // an object, empty until the stack has been built in full
}

// Commit is a revision of a repository. That of a plain folder has only an ID.
type Commit struct {
	ID      string `json:"id"`
	Author  string `json:"author,omitempty"`
	Subject string `json:"subject,omitempty"`
}

// Change is one step of a plan.
type Change struct {
	Action      string  `json:"action"` // create, update, replace, delete, retain, wait or defer
	Address     string  `json:"address"`
	Type        string  `json:"type"`
	ID          string  `json:"id,omitempty"`
	Drift       bool    `json:"drift"`
	Destructive bool    `json:"destructive"`
	Reason      string  `json:"reason,omitempty"`
	Fields      []Field `json:"fields"`
}

// Field is a property that a change sets. With Drift, Old is what was found in the cloud and New is what git says.
type Field struct {
	Name  string          `json:"name"`
	Old   json.RawMessage `json:"old"`
	New   json.RawMessage `json:"new"`
	Cost  string          `json:"cost,omitempty"`
	Drift bool            `json:"drift"`
	// ShownOld and ShownNew are set where people read other words: names for IDs, a line for a firewall's
	// rule, and of a list with no order only the items that come and go. Their form may change.
	ShownOld json.RawMessage `json:"shown_old,omitempty"`
	ShownNew json.RawMessage `json:"shown_new,omitempty"`
	// Clipped means that one of the values was too long, and is now a string with the start of it.
	Clipped bool `json:"clipped,omitempty"`
}

// Finding is a verdict of policy, or a warning about a template.
type Finding struct {
	Rule      string `json:"rule"`
	Severity  string `json:"severity"` // deny, warn, deferred or waived
	Resource  string `json:"resource"`
	File      string `json:"file"`
	Line      int    `json:"line"`
	Message   string `json:"message"`
	Live      bool   `json:"live,omitempty"`
	Mandatory bool   `json:"mandatory,omitempty"`
}

// Resource is an object of a stack, one that its plan would make, or one of others that it uses.
type Resource struct {
	Address string        `json:"address"`
	Type    string        `json:"type"`
	ID      string        `json:"id,omitempty"`
	State   ResourceState `json:"state"`
	// Action is what the plan has yet to do to it, and Drifted that the cause lies in the cloud.
	Action  string `json:"action,omitempty"`
	Drifted bool   `json:"drifted,omitempty"`
	// Facts are a few short properties for a label, such as name, cidr, flavor, image, size and address.
	Facts map[string]string `json:"facts,omitempty"`
}

// ResourceState is how far a resource has got.
type ResourceState string

// The states of a resource.
const (
	Planned  ResourceState = "planned"
	Creating ResourceState = "creating"
	Updating ResourceState = "updating"
	Ready    ResourceState = "ready"
	Deleting ResourceState = "deleting"
	Broken   ResourceState = "failed"
	// External objects are someone else's. One that is only named, as a public network is, has
	// its collection for a type and "COLLECTION:NAME" for an address: "neutron.network:public".
	External ResourceState = "external"
)

// Edge leads from a resource to one that it uses, by their addresses.
type Edge struct {
	From string `json:"from"`
	To   string `json:"to"`
	// Via is the property of From that names To. It is empty if From only has to come after To.
	Via string `json:"via,omitempty"`
}

// Logs are what has run in or for a stack's servers.
type Logs struct {
	Runs []Run `json:"runs"` // oldest first
}

// Run is the latest run of a software deployment, or of a blueprint's script.
type Run struct {
	Resource string    `json:"resource"`
	Kind     string    `json:"kind"`   // deployment or script
	Status   string    `json:"status"` // waiting, running, succeeded, skipped or failed
	Note     string    `json:"note,omitempty"`
	Started  time.Time `json:"started"`
	Ended    time.Time `json:"ended,omitzero"`
	Lines    []Line    `json:"lines"`
	Omitted  int       `json:"omitted,omitempty"` // lines before the first of those
}

// Line is one line of a log.
type Line struct {
	At    time.Time `json:"at,omitzero"`
	Level string    `json:"level"` // a script's own, or stdout or stderr
	Text  string    `json:"text"`
}
