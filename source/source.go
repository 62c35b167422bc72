// Package source reads what a repository asks for: its revisions, and the stacks that they declare.
package source

import (
	"context"
	"io/fs"
)

// Revision is a repository at one moment.
type Revision struct {
	ID      string // a commit's hash, or the digest of a folder
	Subject string // the first line of a commit's message
	Author  string // of a commit, as "Name <address>"
	FS      fs.FS  // immutable, and safe for concurrent use
}

// Source is where revisions come from.
type Source interface {
	// Fetch returns the newest revision. When that is out of reach,
	// it may return the newest one that it knows of along with the error.
	Fetch(ctx context.Context) (*Revision, error)
	// Watch calls changed whenever there may be a new revision, until ctx ends. It returns nil at once
	// if the source cannot be watched. Changes can be missed, so callers poll as well.
	Watch(ctx context.Context, changed func()) error
	// Origin says where the source is, with no credentials.
	Origin() string
}
