package server

import (
	"net/http"
	"strings"
	"time"

	"github.com/damperhq/damper/internal/api"
	"github.com/damperhq/damper/internal/state"
)

const (
	sessionCookie = "damper_session"
	// tokenSession is long enough for a screen on a wall. Revoking the token ends it.
	tokenSession = 30 * 24 * time.Hour
)

func bearer(r *http.Request) string {
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") {
		return ""
	}
	return strings.TrimSpace(token)
}

// recognize knows a caller by a token, or else by a session.
func (s *Server) recognize(r *http.Request) (api.Identity, error) {
	secret, session := bearer(r), false
	if secret == "" {
		secret, session = s.cookie(r, sessionCookie), true
	}
	credential, err := s.credential(r, secret, session)
	if err != nil {
		return api.Identity{}, err
	}
	return credential.Identity, nil
}

func (s *Server) credential(r *http.Request, secret string, session bool) (*state.Credential, error) {
	refusal := refuse(http.StatusUnauthorized, "sign in, or send a token")
	if refusal.SignIn = []string{api.ByToken}; s.OIDC != nil {
		refusal.SignIn = append(refusal.SignIn, api.ByOIDC)
	}
	if secret == "" {
		return nil, refusal
	}
	credential, err := s.Store.Credential(r.Context(), secret)
	if err != nil || credential != nil && credential.Session == session {
		return credential, err
	}
	if refusal.Message = "the token is unknown, revoked or expired"; session {
		refusal.Message = "the session has ended; sign in again"
	}
	return nil, refusal
}

func (s *Server) signInWithToken(w http.ResponseWriter, r *http.Request) (any, error) {
	var request api.SignInRequest
	if err := decode(w, r, &request); err != nil {
		return nil, err
	}
	token, err := s.credential(r, strings.TrimSpace(request.Token), false)
	if err != nil {
		return nil, err
	}
	life := tokenSession
	if !token.Expires.IsZero() {
		life = min(life, time.Until(token.Expires))
	}
	return token.Identity, s.openSession(w, r, token.Identity, life)
}

func (s *Server) openSession(w http.ResponseWriter, r *http.Request, who api.Identity, life time.Duration) error {
	if err := s.Store.CloseSession(r.Context(), s.cookie(r, sessionCookie)); err != nil {
		return err
	}
	secret, err := s.Store.OpenSession(r.Context(), who, time.Now().Add(life))
	if err == nil {
		s.setCookie(w, r, sessionCookie, secret, life, http.SameSiteStrictMode)
		s.Log.Info("signed in", "who", who.Actor(), "role", who.Role)
	}
	return err
}

func (s *Server) signOut(w http.ResponseWriter, r *http.Request) (any, error) {
	s.setCookie(w, r, sessionCookie, "", -time.Second, http.SameSiteStrictMode)
	return struct{}{}, s.Store.CloseSession(r.Context(), s.cookie(r, sessionCookie))
}

func (s *Server) secure(r *http.Request) bool {
	return r.TLS != nil || s.URL != nil && s.URL.Scheme == "https"
}

// cookieName has, where browsers allow it, the prefix that keeps a neighbouring host from setting the cookie.
func (s *Server) cookieName(r *http.Request, name string) string {
	if s.secure(r) {
		return "__Host-" + name
	}
	return name
}

func (s *Server) cookie(r *http.Request, name string) string {
	if cookie, err := r.Cookie(s.cookieName(r, name)); err == nil {
		return cookie.Value
	}
	return ""
}

func (s *Server) setCookie(w http.ResponseWriter, r *http.Request, name, content string, life time.Duration, site http.SameSite) {
	http.SetCookie(w, &http.Cookie{
		Name: s.cookieName(r, name), Value: content, Path: "/", MaxAge: int(life.Seconds()), HttpOnly: true, Secure: s.secure(r), SameSite: site,
	})
}
