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
	Mark  providers.Mark `json:"mark"`
	Token string         `json:"token"` // whoever has it may call the inbox
	Role  Role           `json:"role"`

	Polled  bool     `json:"polled,omitempty"`  // a server's agent has asked for its jobs
	Signals []Signal `json:"signals,omitempty"` // of a handle
	Refused string   `json:"refused,omitempty"` // why the latest malformed call was turned away
	Job     *Job     `json:"job,omitempty"`     // of a deployment
	Scale   *Scale   `json:"scale,omitempty"`   // of an autoscaling group
	// ScaledAt is when a group was last resized, or when a policy last resized its group.
	ScaledAt time.Time `json:"scaled_at,omitzero"`
}

// Role says what calls an inbox takes.
type Role string

// The roles of an inbox.
const (
	ServerRole     Role = "server"
	HandleRole     Role = "handle"
	DeploymentRole Role = "deployment"
	GroupRole      Role = "group"
	PolicyRole     Role = "policy"
)

// Signal is a guest's word to a wait condition.
type Signal struct {
	ID     string       `json:"id"`
	Failed bool         `json:"failed,omitempty"`
	Reason string       `json:"reason"`
	Data   value.Stored `json:"data"`
}

// Job is one run of a deployment on its server.
type Job struct {
	ID       string       `json:"id"`
	Server   string       `json:"server"`
	Action   string       `json:"action"`
	Config   value.Stored `json:"config"` // as the agent gets it
	Fetched  bool         `json:"fetched,omitempty"`
	Answered bool         `json:"answered,omitempty"`
	Answer   value.Stored `json:"answer"`
}

// Scale is the size of an autoscaling group.
type Scale struct {
	Size int64 `json:"size"`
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
func (s *Store) OpenInbox(ctx context.Context, mark providers.Mark, role Role) (*Inbox, error) {
	inbox := &Inbox{Mark: mark, Token: rand.Text(), Role: role}
	body, err := s.seal(inbox)
	if err == nil {
		_, err = s.db.ExecContext(ctx, `INSERT INTO inboxes (mark, digest, server, body) VALUES ($1, $2, '', $3)
			ON CONFLICT (mark) DO NOTHING`, string(mark), digest(inbox.Token), body)
	}
	if err != nil {
		return nil, fmt.Errorf("write the state: %w", err)
	}
	return s.Inbox(ctx, mark)
}

// ErrNoInbox means that a resource has no inbox, or has been deleted.
var ErrNoInbox = errors.New("no such inbox")

// ChangeInboxes edits inboxes in one transaction. change gets them in the order of marks,
// and must not use the store. If it fails, nothing is written.
func (s *Store) ChangeInboxes(ctx context.Context, marks []providers.Mark, change func([]*Inbox) error) error {
	return s.transact(ctx, func(tx *sql.Tx) error {
		inboxes := make([]*Inbox, len(marks))
		for i, mark := range marks {
			var body []byte
			err := tx.QueryRowContext(ctx, `SELECT body FROM inboxes WHERE mark = $1`, string(mark)).Scan(&body)
			if errors.Is(err, sql.ErrNoRows) {
				return ErrNoInbox
			}
			if err := errors.Join(err, s.unseal(body, &inboxes[i])); err != nil {
				return err
			}
		}
		if err := change(inboxes); err != nil {
			return err
		}
		for _, inbox := range inboxes {
			if err := s.putInbox(ctx, tx, inbox); err != nil {
				return err
			}
		}
		return nil
	})
}

// ChangeInbox is ChangeInboxes for one.
func (s *Store) ChangeInbox(ctx context.Context, mark providers.Mark, change func(*Inbox) error) error {
	return s.ChangeInboxes(ctx, []providers.Mark{mark}, func(inboxes []*Inbox) error { return change(inboxes[0]) })
}

func (s *Store) putInbox(ctx context.Context, tx *sql.Tx, inbox *Inbox) error {
	server := ""
	if inbox.Job != nil {
		server = inbox.Job.Server
	}
	body, err := s.seal(inbox)
	if err == nil {
		_, err = tx.ExecContext(ctx, `UPDATE inboxes SET server = $1, body = $2 WHERE mark = $3`, server, body, string(inbox.Mark))
	}
	return err
}

// RemoveInbox makes a resource's URL stop working.
func (s *Store) RemoveInbox(ctx context.Context, mark providers.Mark) error {
	_, err := s.db.ExecContext(ctx, `DELETE FROM inboxes WHERE mark = $1`, string(mark))
	return err
}

// RecordWithMark returns a record of any stack, or nil.
func (s *Store) RecordWithMark(ctx context.Context, mark providers.Mark) (*Record, error) {
	return s.oneRecord(ctx, `SELECT body FROM records WHERE mark = $1`, string(mark))
}

// RecordWithInbox returns the record, in any stack, that has an ID and an inbox; or nil.
// Records without an inbox may share the ID: they only refer to the object.
func (s *Store) RecordWithInbox(ctx context.Context, id string) (*Record, error) {
	return s.oneRecord(ctx, `SELECT records.body FROM records JOIN inboxes USING (mark) WHERE id = $1 AND id <> ''`, id)
}

func (s *Store) oneRecord(ctx context.Context, query string, args ...any) (*Record, error) {
	var stored *storedRecord
	if err := s.read(ctx, &stored, query, args...); err != nil || stored == nil {
		return nil, err
	}
	return &stored.Record, nil
}

func digest(token string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(token))) }
