package state

import (
	"cmp"
	"context"
	"crypto/rand"
	"database/sql"
	"fmt"
	"regexp"
	"slices"
	"time"

	"github.com/damperhq/damper/internal/api"
)

const (
	// tokenPrefix lets people and scanners for secrets know a token when they see one.
	tokenPrefix  = "damper_"
	mostSessions = 10_000
)

var tokenName = regexp.MustCompile(`^[A-Za-z0-9][\w.@-]{0,63}$`)

// Credential is a token of the API, or a browser's session. Only a digest of its secret is kept.
type Credential struct {
	api.Identity
	Created time.Time `json:"created"`
	Expires time.Time `json:"expires,omitzero"`
	Session bool      `json:"session,omitempty"`
}

// CreateToken makes a token that never expires, and returns its secret.
func (s *Store) CreateToken(ctx context.Context, name string, role api.Role) (string, error) {
	return s.CreateTokenUntil(ctx, name, role, time.Time{})
}

// CreateTokenUntil is CreateToken for one that expires.
func (s *Store) CreateTokenUntil(ctx context.Context, name string, role api.Role, expires time.Time) (string, error) {
	if !tokenName.MatchString(name) {
		return "", fmt.Errorf("%q is no name for a token: use up to 64 letters, digits and . _ @ -", name)
	}
	secret := tokenPrefix + rand.Text()
	return secret, s.transact(ctx, func(tx *sql.Tx) error {
		if err := sweepCredentials(ctx, tx); err != nil {
			return err
		}
		var taken int
		if err := tx.QueryRowContext(ctx, `SELECT count(*) FROM credentials WHERE token = $1`, name).Scan(&taken); err != nil {
			return err
		}
		if taken > 0 {
			return fmt.Errorf("there is a token called %s already; revoke it first", name)
		}
		return s.addCredential(ctx, tx, secret, Credential{Identity: api.Identity{Name: name, Role: role, Via: api.ByToken}, Expires: expires})
	})
}

// OpenSession returns the secret of a new session. One that came from a token is revoked with it.
func (s *Store) OpenSession(ctx context.Context, who api.Identity, expires time.Time) (string, error) {
	secret := rand.Text()
	return secret, s.transact(ctx, func(tx *sql.Tx) error {
		if err := sweepCredentials(ctx, tx); err != nil {
			return err
		}
		var open int
		if err := tx.QueryRowContext(ctx, `SELECT count(*) FROM credentials`).Scan(&open); err != nil {
			return err
		}
		if open >= mostSessions {
			return fmt.Errorf("%d sessions are open already", open)
		}
		return s.addCredential(ctx, tx, secret, Credential{Identity: who, Expires: expires, Session: true})
	})
}

func sweepCredentials(ctx context.Context, tx *sql.Tx) error {
	_, err := tx.ExecContext(ctx, `DELETE FROM credentials WHERE expires > 0 AND expires <= $1`, time.Now().Unix())
	return err
}

func (s *Store) addCredential(ctx context.Context, tx *sql.Tx, secret string, credential Credential) error {
	credential.Created = time.Now()
	token, expires := "", int64(0)
	if credential.Via == api.ByToken {
		token = credential.Name
	}
	if !credential.Expires.IsZero() {
		expires = credential.Expires.Unix()
	}
	body, err := s.seal(credential)
	if err == nil {
		_, err = tx.ExecContext(ctx, `INSERT INTO credentials (digest, token, expires, body) VALUES ($1, $2, $3, $4)`, digest(secret), token, expires, body)
	}
	return err
}

const unexpired = `(expires = 0 OR expires > $1)`

// Credential returns the one that a secret opens, or nil.
func (s *Store) Credential(ctx context.Context, secret string) (credential *Credential, err error) {
	err = s.read(ctx, &credential, `SELECT body FROM credentials WHERE `+unexpired+` AND digest = $2`, time.Now().Unix(), digest(secret))
	return credential, err
}

// Tokens returns those that are valid, by name.
func (s *Store) Tokens(ctx context.Context) ([]*Credential, error) {
	all, err := readAll[Credential](ctx, s, `SELECT body FROM credentials WHERE `+unexpired+` AND token <> ''`, time.Now().Unix())
	slices.SortFunc(all, func(a, b *Credential) int { return cmp.Compare(a.Name, b.Name) })
	return slices.DeleteFunc(all, func(c *Credential) bool { return c.Session }), err
}

// RevokeToken ends a token, and the sessions that were opened with it.
func (s *Store) RevokeToken(ctx context.Context, name string) error {
	return s.transact(ctx, func(tx *sql.Tx) error {
		result, err := tx.ExecContext(ctx, `DELETE FROM credentials WHERE token = $1 AND token <> ''`, name)
		if err != nil {
			return err
		}
		if revoked, err := result.RowsAffected(); revoked > 0 || err != nil {
			return err
		}
		return fmt.Errorf("there is no token called %q", name)
	})
}

// CloseSession ends a session.
func (s *Store) CloseSession(ctx context.Context, secret string) error {
	if credential, err := s.Credential(ctx, secret); credential == nil || !credential.Session {
		return err
	}
	return s.exec(ctx, `DELETE FROM credentials WHERE digest = $1`, digest(secret))
}
