package forge_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/damperhq/damper/internal/forge"
	"github.com/damperhq/damper/internal/forge/forgetest"
)

func TestFailures(t *testing.T) {
	inHalfAnHour := fmt.Sprint(time.Now().Add(30 * time.Minute).Unix())
	for name, c := range map[string]struct {
		status   int
		header   map[string]string
		body     string
		times    int // that the forge answers so
		want     string
		requests int // for two calls
	}{
		"a passing fault":    {status: 502, times: 2, requests: 4},
		"a lasting fault":    {status: 503, times: 99, want: "503 Service Unavailable", requests: 8},
		"a refusal":          {status: 404, body: `{"message": "no ` + forgetest.Token + `"}`, times: 99, want: "404 Not Found: no ", requests: 2},
		"a short limit":      {status: 429, header: map[string]string{"Retry-After": "1"}, times: 1, requests: 3},
		"a long limit":       {status: 429, header: map[string]string{"Retry-After": "600"}, times: 1, want: "rate limit", requests: 1},
		"GitHub's own limit": {status: 403, header: map[string]string{"X-RateLimit-Remaining": "0", "X-RateLimit-Reset": inHalfAnHour}, times: 1, want: "rate limit", requests: 1},
		"GitLab's own limit": {status: 429, header: map[string]string{"RateLimit-Remaining": "0", "RateLimit-Reset": inHalfAnHour}, times: 1, want: "rate limit", requests: 1},
		"a page to sign in":  {status: 200, body: "<html>", times: 99, want: "its API?", requests: 2},
		"a huge reply":       {status: 200, body: strings.Repeat(" ", 33<<20), times: 99, want: "over the limit of 32 MiB", requests: 2},
		"an endless list":    {status: 200, body: "[]", header: map[string]string{"Link": `</>; rel="next"`}, times: 999, want: "50 pages", requests: 100},
	} {
		t.Run(name, func(t *testing.T) {
			f, requests := forgetest.Start(t, forge.GitHub), 0
			f.Intercept = func(w http.ResponseWriter, r *http.Request, next http.Handler) {
				if requests++; requests > c.times {
					next.ServeHTTP(w, r)
					return
				}
				for key, text := range c.header {
					w.Header().Set(key, text)
				}
				w.WriteHeader(c.status)
				fmt.Fprint(w, c.body)
			}
			client := connect(t, f.Options())
			for range 2 {
				if _, err := client.Open(t.Context(), "main"); c.want == "" {
					must(t, err)
				} else {
					wantError(t, err, c.want)
				}
			}
			f.Lock()
			defer f.Unlock()
			same(t, c.requests, requests)
		})
	}
}

func TestTheTokenStaysWithItsForge(t *testing.T) {
	other := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { t.Errorf("another server was asked for %s", r.URL) }))
	defer other.Close()
	f := forgetest.Start(t, forge.GitHub)
	client := connect(t, f.Options())

	f.Intercept = func(w http.ResponseWriter, r *http.Request, _ http.Handler) {
		http.Redirect(w, r, other.URL, http.StatusTemporaryRedirect)
	}
	_, err := client.Open(t.Context(), "main")
	wantError(t, err, "where the token is not sent")

	f.Intercept = func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if r.FormValue("page") == "1" {
			w.Header().Set("Link", "<"+other.URL+`>; rel="next"`)
		}
		next.ServeHTTP(w, r)
	}
	_, err = client.Open(t.Context(), "main")
	must(t, err)

	options := f.Options()
	options.Token = func() (string, error) { return "CANARY-wrong", nil }
	_, err = connect(t, options).Open(t.Context(), "main")
	wantError(t, err, "check the token")

	options.API = "http://git.example.org/api/v3"
	_, err = forge.New(options)
	wantError(t, err, "not encrypted")
}

func TestARedirectDoesNotSwallowAWrite(t *testing.T) {
	f := forgetest.Start(t, forge.GitHub)
	f.Intercept = func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if r.Method == http.MethodPost {
			http.Redirect(w, r, r.URL.Path, http.StatusMovedPermanently)
		} else {
			next.ServeHTTP(w, r)
		}
	}
	wantError(t, connect(t, f.Options()).Comment(t.Context(), 1, "text"), "has the repository moved?")
}
