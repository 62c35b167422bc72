package state

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"database/sql"
	"errors"
	"fmt"
	"time"

	"github.com/damperhq/damper/internal/value"
	"github.com/damperhq/damper/providers"
)

// Inbox is what has passed between guests and one resource. It goes when the resource's record does.
// Writing it needs no lease, since guests call while a pass holds one.
type Inbox struct {
	Mark    providers.Mark `json:"mark"`
	Role    Role           `json:"role"`
	Token   string         `json:"token"`              // whoever has it may call the inbox
	BaseURL string         `json:"base_url,omitempty"` // where Damper listened when the inbox was opened
	Refused string         `json:"refused,omitempty"`  // why the latest malformed call was turned away

	Polled  bool         `json:"polled,omitempty"`  // a server's agent has asked for its jobs
	Signals []Signal     `json:"signals,omitempty"` // a handle's, oldest first
	Job     *Job         `json:"job,omitempty"`     // a deployment's latest
	Outputs value.Stored `json:"outputs"`           // of all a deployment's jobs
	Group   Group        `json:"group,omitzero"`
	Policy  Policy       `json:"policy,omitzero"`
}

// Role says what calls an inbox takes.
type Role string

// The roles of an inbox.
const (
	ServerRole     Role = "server"
	HandleRole     Role = "handle"
	CfnHandleRole  Role = "cfn-handle"
	IdleHandleRole Role = "idle-handle" // takes none, and no condition waits for it
	DeploymentRole Role = "deployment"
	GroupRole      Role = "group"
	PolicyRole     Role = "policy"
)

// Signal is a guest's word to a wait condition. It overrides earlier ones with the same ID.
type Signal struct {
	ID       string    `json:"id"`
	At       time.Time `json:"at"`
	Repeated time.Time `json:"repeated,omitzero"` // when it last came again
	Failed   bool      `json:"failed,omitempty"`
	Reason   string    `json:"reason"`
	Data     string    `json:"data"` // JSON
}

// Job is one run of a deployment on its server.
type Job struct {
	ID      string       `json:"id"`
	Server  string       `json:"server"`
	Owner   string       `json:"owner"` // the same for a deployment and those that replace it
	Action  string       `json:"action"`
	Cause   string       `json:"cause"` // a digest of the properties that it was made from
	Started time.Time    `json:"started"`
	Config  value.Stored `json:"config"` // as the agent gets it
	// Confidential means that the template put a secret into the job, which its outputs may echo.
	Confidential bool `json:"confidential,omitempty"`

	Fetched bool   `json:"fetched,omitempty"`
	Done    bool   `json:"done,omitempty"`
	Failure string `json:"failure,omitempty"`
}

// Succeeded reports whether the job has ended well.
func (j *Job) Succeeded() bool { return j.Done && j.Failure == "" }

// Group is the size of an autoscaling group, and the rules that signals must keep.
type Group struct {
	Size      int64     `json:"size"`
	Min       int64     `json:"min"`
	Max       int64     `json:"max"`
	Desired   *int64    `json:"desired,omitempty"`  // what the template last asked for
	Cooldown  float64   `json:"cooldown,omitempty"` // in seconds
	CoolUntil time.Time `json:"cool_until"`
}

// Policy is what a signal does to a group.
type Policy struct {
	Group      providers.Mark `json:"group"`
	Type       string         `json:"type"`
	Adjustment float64        `json:"adjustment"`
	MinStep    int64          `json:"min_step,omitempty"`
	Cooldown   *float64       `json:"cooldown,omitempty"` // in place of the group's
}

// Inbox returns a resource's inbox, or nil.
func (s *Store) Inbox(ctx context.Context, mark providers.Mark) (inbox *Inbox, err error) {
	err = s.read(ctx, &inbox, `SELECT body FROM inboxes WHERE mark = $1`, string(mark))
	return inbox, err
}

// InboxWithToken returns the inbox that a token opens, or nil.
func (s *Store) InboxWithToken(ctx context.Context, token string) (inbox *Inbox, err error) {
	err = s.read(ctx, &inbox, `SELECT body FROM inboxes WHERE digest = $1`, digest(token))
	return inbox, err
}

// InboxesWithJobs returns the inboxes that hold a job for a server.
func (s *Store) InboxesWithJobs(ctx context.Context, server string) ([]*Inbox, error) {
	return readAll[Inbox](ctx, s, `SELECT body FROM inboxes WHERE server = $1 AND server <> '' ORDER BY mark`, server)
}

// OpenInbox gives a recorded resource an inbox, unless it has one, and returns it.
func (s *Store) OpenInbox(ctx context.Context, mark providers.Mark, role Role, baseURL string) (*Inbox, error) {
	inbox := &Inbox{Mark: mark, Role: role, Token: rand.Text(), BaseURL: baseURL}
	body, err := s.seal(inbox)
	if err == nil {
		err = s.exec(ctx, `INSERT INTO inboxes (mark, digest, server, body) VALUES ($1, $2, '', $3)
			ON CONFLICT (mark) DO NOTHING`, string(mark), digest(inbox.Token), body)
	}
	if err != nil {
		return nil, fmt.Errorf("write the state: %w", err)
	}
	return s.Inbox(ctx, mark)
}

// ErrNoInbox means that a resource has no inbox, or has been deleted.
var ErrNoInbox = errors.New("no such inbox")

// ChangeInbox edits an inbox in a transaction. change must not use the store; if it fails, nothing is written.
func (s *Store) ChangeInbox(ctx context.Context, mark providers.Mark, change func(*Inbox) error) error {
	return s.transact(ctx, func(tx *sql.Tx) error {
		var body []byte
		err := tx.QueryRowContext(ctx, `SELECT body FROM inboxes WHERE mark = $1`, string(mark)).Scan(&body)
		if errors.Is(err, sql.ErrNoRows) {
			return ErrNoInbox
		}
		var inbox Inbox
		if err := errors.Join(err, s.unseal(body, &inbox)); err != nil {
			return err
		}
		if err := change(&inbox); err != nil {
			return err
		}
		server := ""
		if inbox.Job != nil {
			server = inbox.Job.Server
		}
		if body, err = s.seal(&inbox); err == nil {
			_, err = tx.ExecContext(ctx, `UPDATE inboxes SET server = $1, body = $2 WHERE mark = $3`, server, body, string(mark))
		}
		return err
	})
}

// InboxWithID returns the inbox of the resource, in any stack, that has an ID; or nil.
func (s *Store) InboxWithID(ctx context.Context, id string) (inbox *Inbox, err error) {
	err = s.read(ctx, &inbox, `SELECT inboxes.body FROM records JOIN inboxes USING (mark) WHERE id = $1 AND id <> ''`, id)
	return inbox, err
}

// RecordWithMark returns a record of any stack, or nil.
func (s *Store) RecordWithMark(ctx context.Context, mark providers.Mark) (*Record, error) {
	var stored *storedRecord
	if err := s.read(ctx, &stored, `SELECT body FROM records WHERE mark = $1`, string(mark)); err != nil || stored == nil {
		return nil, err
	}
	return &stored.Record, nil
}

func digest(token string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(token))) }
