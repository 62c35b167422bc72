package server

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"github.com/damperhq/damper/internal/api"
	"golang.org/x/oauth2"
)

const (
	callbackPath = "/auth/callback"
	loginCookie  = "damper_login"
	loginLife    = 10 * time.Minute
	// oidcSession bounds how long someone keeps a role that the provider has taken away.
	oidcSession     = 12 * time.Hour
	providerTimeout = 15 * time.Second
)

// OIDC signs people in at an OpenID provider. It needs Options.URL.
type OIDC struct {
	Issuer, ClientID, ClientSecret string
	Scopes                         []string // besides openid
	// RoleClaim names a claim with one value or several. Dots lead into an object.
	RoleClaim string
	// Operators and Viewers are the values of that claim which give each role. Anyone else is turned away.
	Operators, Viewers []string

	provider atomic.Pointer[oidc.Provider]
}

// discover waits for the first sign-in, so that a provider which is down does not keep a daemon from starting.
func (s *Server) discover(ctx context.Context) (*oidc.Provider, *oauth2.Config, error) {
	provider := s.OIDC.provider.Load()
	if provider == nil {
		var err error
		if provider, err = oidc.NewProvider(ctx, s.OIDC.Issuer); err != nil {
			return nil, nil, s.providerFailed(err)
		}
		s.OIDC.provider.Store(provider)
	}
	return provider, &oauth2.Config{
		ClientID: s.OIDC.ClientID, ClientSecret: s.OIDC.ClientSecret, Endpoint: provider.Endpoint(),
		RedirectURL: s.URL.JoinPath(callbackPath).String(), Scopes: append([]string{oidc.ScopeOpenID}, s.OIDC.Scopes...),
	}, nil
}

func (s *Server) providerFailed(err error) error {
	s.Log.Error("sign-in failed", "issuer", s.OIDC.Issuer, "error", err)
	return refuse(http.StatusBadGateway, "the sign-in failed at the provider; the log says why")
}

func providerContext(r *http.Request) context.Context {
	return oidc.ClientContext(r.Context(), &http.Client{Timeout: providerTimeout})
}

// derive ties the state and the nonce of a sign-in to its PKCE verifier. That is in the
// browser's cookie, so any daemon can finish what another has begun, and none stores anything.
func derive(purpose, verifier string) string {
	return fmt.Sprintf("%x", sha256.Sum256([]byte(purpose+" "+verifier)))
}

func (s *Server) beginOIDC(w http.ResponseWriter, r *http.Request) (any, error) {
	_, config, err := s.discover(providerContext(r))
	if err != nil {
		return nil, err
	}
	verifier := oauth2.GenerateVerifier()
	s.setCookie(w, r, loginCookie, verifier, loginLife, http.SameSiteLaxMode) // it has to come back from the provider's site
	target := config.AuthCodeURL(derive("state", verifier), oidc.Nonce(derive("nonce", verifier)), oauth2.S256ChallengeOption(verifier))
	http.Redirect(w, r, target, http.StatusSeeOther)
	return nil, nil
}

func (s *Server) finishOIDC(w http.ResponseWriter, r *http.Request) (any, error) {
	verifier, query := s.cookie(r, loginCookie), r.URL.Query()
	if verifier == "" || !sameSecret(query.Get("state"), derive("state", verifier)) {
		return nil, refuse(http.StatusBadRequest, "this browser did not begin the sign-in at %s, or it took too long; begin again there", s.URL)
	}
	s.setCookie(w, r, loginCookie, "", -time.Second, http.SameSiteLaxMode)
	if query.Has("error") {
		return nil, refuse(http.StatusForbidden, "the provider refused the sign-in: %s", api.Shorten(query.Get("error"), longestEcho))
	}
	ctx := providerContext(r)
	provider, config, err := s.discover(ctx)
	if err != nil {
		return nil, err
	}
	said, err := s.OIDC.redeem(ctx, provider, config, query.Get("code"), verifier)
	if err != nil {
		return nil, s.providerFailed(err)
	}
	who := api.Identity{Name: said.name(), Role: s.OIDC.role(said), Via: api.ByOIDC}
	if who.Role == "" {
		s.Log.Warn("sign-in refused", "who", who.Actor(), "claim", s.OIDC.RoleClaim, "values", said.values(s.OIDC.RoleClaim))
		return nil, refuse(http.StatusForbidden, "%s has no role here, by the claim %q", who.Name, s.OIDC.RoleClaim)
	}
	if err := s.openSession(w, r, who, oidcSession); err != nil {
		return nil, err
	}
	http.Redirect(w, r, "/", http.StatusSeeOther)
	return nil, nil
}

// redeem trades a code for what the provider says of the person.
func (o *OIDC) redeem(ctx context.Context, provider *oidc.Provider, config *oauth2.Config, code, verifier string) (said claims, err error) {
	tokens, err := config.Exchange(ctx, code, oauth2.VerifierOption(verifier))
	if err != nil {
		return nil, err
	}
	raw, _ := tokens.Extra("id_token").(string)
	token, err := provider.Verifier(&oidc.Config{ClientID: o.ClientID}).Verify(ctx, raw)
	if err != nil {
		return nil, err
	}
	if !sameSecret(token.Nonce, derive("nonce", verifier)) {
		return nil, errors.New("the ID token is of another sign-in")
	}
	if err := token.Claims(&said); err != nil || said.values(o.RoleClaim) != nil || provider.UserInfoEndpoint() == "" {
		return said, err
	}
	// Some providers put no more than the subject into the token.
	info, err := provider.UserInfo(ctx, oauth2.StaticTokenSource(tokens))
	if err != nil {
		return nil, err
	}
	if info.Subject != token.Subject {
		return nil, errors.New("the user info is of another subject than the ID token")
	}
	err = info.Claims(&said)
	return said, err
}

func (o *OIDC) role(said claims) api.Role {
	values := said.values(o.RoleClaim)
	among := func(granted []string) bool {
		return slices.ContainsFunc(values, func(value string) bool { return slices.Contains(granted, value) })
	}
	switch {
	case among(o.Operators):
		return api.Operator
	case among(o.Viewers):
		return api.Viewer
	}
	return ""
}

type claims map[string]any

// values returns the strings of a claim. An address that is not verified is none, since anyone may have typed it in.
func (c claims) values(name string) (values []string) {
	if name == "email" && c["email_verified"] != true && c["email_verified"] != "true" {
		return nil
	}
	switch claim := c[name].(type) {
	case string:
		return []string{claim}
	case []any:
		for _, item := range claim {
			if text, ok := item.(string); ok {
				values = append(values, text)
			}
		}
		return values
	}
	outer, rest, nested := strings.Cut(name, ".")
	if inner, ok := c[outer].(map[string]any); ok && nested {
		return claims(inner).values(rest)
	}
	return nil
}

// name is for the history. A name that people may choose themselves comes with the subject, which they cannot.
func (c claims) name() string {
	if email := c.values("email"); len(email) > 0 && email[0] != "" {
		return api.Shorten(email[0], longestName)
	}
	subject := api.Shorten(fmt.Sprint(c["sub"]), longestName)
	if chosen := c.values("preferred_username"); len(chosen) > 0 && chosen[0] != subject {
		return fmt.Sprintf("%s (%s)", api.Shorten(chosen[0], longestName), subject)
	}
	return subject
}
