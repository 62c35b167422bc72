package server_test

import (
	"net/http"
	"net/http/httptest"
	"net/url"
	"testing"
	"time"

	"github.com/damperhq/damper/internal/server"
	"github.com/oauth2-proxy/mockoidc"
)

// signInSite is an OpenID provider, and two daemons on one state behind one address. One begins sign-ins, and the other ends them.
func signInSite(t *testing.T, claim, operators, viewers string) (*mockoidc.MockOIDC, string) {
	provider, err := mockoidc.Run()
	must(t, err)
	t.Cleanup(func() { _ = provider.Shutdown() })
	proxy, dir := http.NewServeMux(), t.TempDir()
	served := httptest.NewServer(proxy)
	t.Cleanup(served.Close)
	address, err := url.Parse(served.URL)
	must(t, err)
	for _, pattern := range []string{"/auth/callback", "/"} {
		proxy.Handle(pattern, server.New(server.Options{Store: openStore(t, dir), URL: address, Page: hello, OIDC: &server.OIDC{
			Issuer: provider.Issuer(), ClientID: provider.ClientID, ClientSecret: provider.ClientSecret, Scopes: []string{"email", "profile", "groups"},
			RoleClaim: claim, Operators: []string{operators}, Viewers: []string{viewers},
		}}).Handler())
	}
	return provider, served.URL
}

func TestRolesByClaim(t *testing.T) {
	const ann = "ann@example.org"
	for name, c := range map[string]struct {
		claim string
		user  mockoidc.MockUser
		want  string
	}{
		"an operator":           {"groups", mockoidc.MockUser{Email: ann, EmailVerified: true, Groups: []string{"staff", ann}}, `{"name":"ann@example.org","role":"operator","via":"oidc"}`},
		"a viewer":              {"groups", mockoidc.MockUser{Email: ann, PreferredUsername: "ann", Groups: []string{"staff"}}, `{"name":"ann (42)","role":"viewer","via":"oidc"}`},
		"a verified address":    {"email", mockoidc.MockUser{Email: ann, EmailVerified: true}, `"role":"operator"`},
		"an unverified address": {"email", mockoidc.MockUser{Email: ann}, ""},
		"another group":         {"groups", mockoidc.MockUser{Groups: []string{"staffers"}}, ""},
		"no group":              {"groups", mockoidc.MockUser{}, ""},
	} {
		t.Run(name, func(t *testing.T) {
			provider, site := signInSite(t, c.claim, ann, "staff")
			c.user.Subject = "42"
			provider.QueueUser(&c.user)
			browser := newBrowser(t)
			landing, identity := send(t, browser, site, "GET /auth/login", ""), send(t, browser, site, whoami, "")
			if c.want == "" {
				landing.expect(t, http.StatusForbidden, "has no role here")
				identity.expect(t, http.StatusUnauthorized, `["token","oidc"]`)
				return
			}
			landing.expect(t, http.StatusOK, "hello")
			identity.expect(t, http.StatusOK, c.want)
		})
	}
}

// terse is a person of whom the ID token says nothing.
type terse struct {
	mockoidc.MockUser
	info string
}

func (u *terse) Userinfo([]string) ([]byte, error) { return []byte(u.info), nil }

func TestARoleFromWithinTheUserInfo(t *testing.T) {
	provider, site := signInSite(t, "realm_access.roles", "admin", "staff")
	for subject, status := range map[string]int{"42": http.StatusOK, "43": http.StatusUnauthorized} {
		provider.QueueUser(&terse{mockoidc.MockUser{Subject: "42"}, `{"sub": "` + subject + `", "realm_access": {"roles": [1, "admin"]}}`})
		browser := newBrowser(t)
		send(t, browser, site, "GET /auth/login", "")
		send(t, browser, site, "POST /api/v1/sync", "{}").expect(t, status, "")
	}
}

func TestSignInsThatDoNotAddUp(t *testing.T) {
	provider, site := signInSite(t, "groups", "engineering", "design")
	// begin returns a browser, and where the provider sends it back to once its request has been edited.
	begin := func(edit func(url.Values)) (*http.Client, string) {
		browser := newBrowser(t)
		browser.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
		target, err := url.Parse(send(t, browser, site, "GET /auth/login", "").header.Get("Location"))
		must(t, err)
		query := target.Query()
		edit(query)
		target.RawQuery = query.Encode()
		return browser, "GET " + send(t, browser, "", "GET "+target.String(), "").header.Get("Location")
	}
	refused := func(browser *http.Client, callback string, status int) {
		t.Helper()
		send(t, browser, "", callback, "").expect(t, status, "")
		send(t, browser, site, whoami, "").expect(t, http.StatusUnauthorized, "")
	}
	first, callback := begin(func(query url.Values) { expect(t, "PKCE", query.Get("code_challenge_method"), "S256") })
	second, _ := begin(func(url.Values) {})
	refused(newBrowser(t), callback, http.StatusBadRequest)
	refused(second, callback, http.StatusBadRequest)
	send(t, first, "", callback, "").expect(t, http.StatusSeeOther, "")
	send(t, first, "", callback, "").expect(t, http.StatusBadRequest, "")

	browser, callback := begin(func(query url.Values) { query.Set("nonce", "of another sign-in") })
	refused(browser, callback, http.StatusBadGateway)

	provider.FastForward(-24 * time.Hour) // its tokens have expired when they are made
	browser, callback = begin(func(url.Values) {})
	refused(browser, callback, http.StatusBadGateway)
}
