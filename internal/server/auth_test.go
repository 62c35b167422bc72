package server_test

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"regexp"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/damperhq/damper/internal/api"
	"github.com/damperhq/damper/internal/guest"
	"github.com/damperhq/damper/internal/server"
	"github.com/damperhq/damper/internal/state"
	"github.com/damperhq/damper/providers"
)

const whoami = "GET /api/v1/whoami"

var hello = http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write([]byte("hello")) })

// The routes are those of the manual, so that it cannot promise another role than the server asks for.
func TestEachRouteTakesItsRole(t *testing.T) {
	manual, err := os.ReadFile("../../docs/api.md")
	must(t, err)
	routes := regexp.MustCompile("(?m)^\\| `(GET|POST) (\\S+)` \\| (viewer|operator) ").FindAllStringSubmatch(string(manual), -1)
	expect(t, "the routes in the manual", len(routes), 12)

	r := newRig(t, server.Options{Metrics: hello, WebhookSecret: hookSecret})
	publish(t, r.store, waiting("web", "p1"))
	lease, err := r.store.Acquire(t.Context(), "web", nil)
	must(t, err)
	defer lease.Release()
	mark := providers.Mark("mark")
	must(t, lease.Put(t.Context(), &state.Record{Mark: mark, Address: "handle"}))
	inbox, err := guest.New(r.store, r.url).Open(t.Context(), mark, state.HandleRole)
	must(t, err)
	session, err := r.store.OpenSession(t.Context(), api.Identity{Role: api.Operator}, time.Now().Add(time.Hour))
	must(t, err)

	for _, route := range routes {
		call := route[1] + " " + strings.Replace(api.Prefix+route[2], "NAME", "web", 1)
		call = strings.Replace(call, api.Prefix+"/metrics", "/metrics", 1)
		t.Run(call, func(t *testing.T) {
			for _, wrong := range []string{"", r.operator + "x", inbox.Token, hookSecret, session} {
				r.send(wrong, call, "{}").expect(t, http.StatusUnauthorized, `"sign_in":["token"]`)
			}
			r.send("", call, "{}", "Cookie", "damper_session="+r.operator).expect(t, http.StatusUnauthorized, "")
			if route[3] == "operator" {
				r.send(r.viewer, call, "{}").expect(t, http.StatusForbidden, "takes the role operator")
			} else if route[2] != "/events" {
				r.send(r.viewer, call, "").expect(t, http.StatusOK, "")
			}
		})
	}
	expect(t, "the history", r.events(), []api.Event{})
	send(t, http.DefaultClient, "", "POST "+guest.New(r.store, r.url).URL(inbox).Reveal().Text(), "{}").expect(t, http.StatusNotFound, "no route")
}

func TestWhatIsOpenTellsNothing(t *testing.T) {
	var sickness error
	r := newRig(t, server.Options{Page: hello, Healthy: func() error { return sickness }})
	page := r.send("", "GET /", "")
	if page.expect(t, http.StatusOK, "hello"); !strings.Contains(page.header.Get("Content-Security-Policy"), "frame-ancestors 'none'") {
		t.Errorf("the headers are %v", page.header)
	}
	r.send("", "POST /hooks/push", "{}", "X-Gitlab-Token", "").expect(t, http.StatusNotFound, "no route")
	r.send("", "GET /auth/login", "").expect(t, http.StatusNotFound, "no route")
	r.send("", "GET /readyz", "").expect(t, http.StatusOK, "ok")

	must(t, r.store.Close())
	r.send("", "GET /healthz", "").expect(t, http.StatusOK, "ok")
	r.send("", "GET /readyz", "").expect(t, http.StatusServiceUnavailable, `"not well; the log says why"`)
	r.send(r.viewer, whoami, "").expect(t, http.StatusInternalServerError, `"the request failed; the log says why"`)
	sickness = errors.New("the loop is stuck")
	r.send("", "GET /healthz", "").expect(t, http.StatusServiceUnavailable, `"not well; the log says why"`)
}

func TestSessions(t *testing.T) {
	r := newRig(t, server.Options{})
	other := httptest.NewServer(server.New(server.Options{Store: openStore(t, r.store.Dir())}).Handler())
	defer other.Close()
	signIn := func() (*http.Client, string) {
		browser := newBrowser(t)
		answer := send(t, browser, r.url, "POST /auth/token", encode(t, api.SignInRequest{Token: r.operator + "\n"}))
		answer.expect(t, http.StatusOK, `"role":"operator"`)
		return browser, answer.header.Get("Set-Cookie")
	}
	r.send("", "POST /auth/token", `{"token": "guess"}`).expect(t, http.StatusUnauthorized, "unknown")

	browser, cookie := signIn()
	if !strings.Contains(cookie, "HttpOnly; SameSite=Strict") || strings.Contains(cookie, r.operator) {
		t.Errorf("the cookie is %s", cookie)
	}
	send(t, browser, other.URL, whoami, "").expect(t, http.StatusOK, `"name":"ci"`)
	send(t, browser, other.URL, "POST /auth/logout", "").expect(t, http.StatusOK, "")
	r.send("", whoami, "", "Cookie", strings.Split(cookie, ";")[0]).expect(t, http.StatusUnauthorized, "has ended")

	browser, _ = signIn()
	must(t, r.store.RevokeToken(t.Context(), "ci"))
	send(t, browser, r.url, whoami, "").expect(t, http.StatusUnauthorized, "has ended")
	r.send(r.operator, whoami, "").expect(t, http.StatusUnauthorized, "revoked")
	r.send(r.viewer, whoami, "").expect(t, http.StatusOK, "wall")
}

func TestASessionEndsNoLaterThanItsToken(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store := openStore(t, t.TempDir())
		token, err := store.CreateTokenUntil(t.Context(), "brief", api.Viewer, time.Now().Add(time.Hour))
		must(t, err)
		handler := server.New(server.Options{Store: store, URL: &url.URL{Scheme: "https", Host: "damper.test"}}).Handler()
		serve := func(method, path, header, content string) *httptest.ResponseRecorder {
			recorder, request := httptest.NewRecorder(), httptest.NewRequest(method, path, strings.NewReader(`{"token": "`+token+`"}`))
			request.Header.Set(header, content)
			handler.ServeHTTP(recorder, request)
			return recorder
		}
		cookie := serve("POST", "/auth/token", "Content-Type", "application/json").Header().Get("Set-Cookie")
		if !strings.HasPrefix(cookie, "__Host-") || !strings.Contains(cookie, "Secure") {
			t.Errorf("behind a proxy with TLS, the cookie is %s", cookie)
		}
		for _, want := range []int{http.StatusOK, http.StatusUnauthorized} {
			expect(t, "the session", serve("GET", "/api/v1/whoami", "Cookie", strings.Split(cookie, ";")[0]).Code, want)
			expect(t, "the token", serve("GET", "/api/v1/whoami", "Authorization", "bearer "+token).Code, want)
			time.Sleep(time.Hour)
		}
	})
}

func TestOtherSitesCannotSteer(t *testing.T) {
	r := newRig(t, server.Options{URL: &url.URL{Scheme: "http", Host: "damper.test"}})
	publish(t, r.store, waiting("web", "p1"))
	browser := newBrowser(t)
	send(t, browser, r.url, "POST /auth/token", encode(t, api.SignInRequest{Token: r.operator}))
	approve := func(headers ...string) reply {
		return send(t, browser, r.url, "POST /api/v1/stacks/web/approve", `{"plan_id": "p1"}`, headers...)
	}
	approve("Sec-Fetch-Site", "cross-site").expect(t, http.StatusForbidden, "another site")
	approve("Sec-Fetch-Site", "same-site").expect(t, http.StatusForbidden, "another site")
	approve("Origin", "http://other.test").expect(t, http.StatusForbidden, "another site")
	approve("Content-Type", "text/plain").expect(t, http.StatusUnsupportedMediaType, "")
	send(t, browser, r.url, "GET /api/v1/stacks/web/approve", "").expect(t, http.StatusNotFound, "")
	expect(t, "the history", r.events(), []api.Event{})

	approve("Sec-Fetch-Site", "same-origin").expect(t, http.StatusOK, `"approved":true`)
	approve("Origin", "http://damper.test").expect(t, http.StatusOK, "") // through a proxy that changes Host
}
