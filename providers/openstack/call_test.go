package openstack

import (
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/gophercloud/gophercloud/v2"

	"github.com/damperhq/damper/internal/sandbox/sandboxtest"
	"github.com/damperhq/damper/internal/value"
	"github.com/damperhq/damper/providers"
)

// failFirst answers the next n requests whose path ends in suffix with an error.
func (c *testCloud) failFirst(n int64, suffix string, status int, body string) {
	var seen atomic.Int64
	c.sandbox.Cloud.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if !strings.HasSuffix(r.URL.Path, suffix) || seen.Add(1) > n {
			next.ServeHTTP(w, r)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	})
}

func TestOnlySafeCallsAreRepeated(t *testing.T) {
	tests := []struct {
		method         string
		status         int
		works, refused bool
	}{
		{http.MethodGet, http.StatusBadGateway, true, false},
		{http.MethodGet, http.StatusForbidden, false, true},
		{http.MethodPost, http.StatusTooManyRequests, true, false},
		{http.MethodPost, http.StatusConflict, false, true},
		{http.MethodPost, http.StatusServiceUnavailable, false, false},
		{http.MethodPost, http.StatusGatewayTimeout, false, false},
	}
	cloud := sandboxCloud(t, false)
	for _, test := range tests {
		cloud.failFirst(1, "/networks", test.status, "")
		r := networks.request(test.method)
		if test.method == http.MethodPost {
			r = r.with(networks.wrap(value.Map()))
		}
		_, err := cloud.session.call(t.Context(), r)
		if (err == nil) != test.works || errors.Is(err, providers.ErrRefused) != test.refused {
			t.Errorf("%+v: got %v", test, err)
		}
	}
}

func TestALostAnswerToAPostIsNeitherRepeatedNorRefused(t *testing.T) {
	cloud := sandboxCloud(t, false)
	cloud.sandbox.Cloud.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if r.Method == http.MethodPost && strings.HasSuffix(r.URL.Path, "/networks") {
			sandboxtest.DropReply(w, r, next)
		} else {
			next.ServeHTTP(w, r)
		}
	})
	_, err := cloud.session.create(t.Context(), networks, parseYAML(t, "{name: lost}"))
	if made := len(cloud.client.List("network/networks?name=lost")); err == nil || errors.Is(err, providers.ErrRefused) || made != 1 {
		t.Errorf("made %d networks, with error %v", made, err)
	}
}

func TestARedirectTakesNoTokenAndNoWriteToAnotherHost(t *testing.T) {
	var reads, leaks atomic.Int64
	elsewhere := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if reads.Add(1); r.Header.Get("X-Auth-Token") != "" || r.Method != http.MethodGet {
			leaks.Add(1)
		}
		_, _ = io.WriteString(w, "{}")
	}))
	defer elsewhere.Close()
	cloud := sandboxCloud(t, false)
	for _, status := range []int{http.StatusFound, http.StatusTemporaryRedirect} {
		cloud.sandbox.Cloud.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
			if strings.HasSuffix(r.URL.Path, "/networks") {
				next = http.RedirectHandler(elsewhere.URL, status)
			}
			next.ServeHTTP(w, r)
		})
		if _, err := cloud.session.call(t.Context(), networks.request(http.MethodGet)); err != nil {
			t.Errorf("a read after %d: %v", status, err)
		}
		if _, err := cloud.session.create(t.Context(), networks, value.Map()); statusOf(err) != status {
			t.Errorf("a write after %d: %v", status, err)
		}
	}
	if reads.Load() != 2 || leaks.Load() != 0 {
		t.Errorf("the other host got %d requests, %d of them with a token or a write", reads.Load(), leaks.Load())
	}
}

func TestAnExpiredTokenIsRenewed(t *testing.T) {
	cloud := sandboxCloud(t, false)
	for range 2 {
		cloud.sandbox.Cloud.ExpireTokens()
		if _, err := cloud.session.create(t.Context(), networks, value.Map()); err != nil {
			t.Fatal(err)
		}
	}
	cloud.sandbox.Cloud.ExpireTokens()
	if _, err := cloud.session.get(t.Context(), networks, "absent"); !errors.Is(err, providers.ErrGone) {
		t.Errorf("got %v, want the answer that came after logging in again", err)
	}
}

func TestOnlyTheServicesOwn404MeansGone(t *testing.T) {
	cloud := sandboxCloud(t, false)
	for body, gone := range map[string]bool{
		`{"NeutronError": {"type": "PortNotFound", "message": "Port p could not be found."}}`:       true,
		`{"NeutronError": {"type": "HTTPNotFound", "message": "The resource could not be found."}}`: false,
		`<html><body>404 Not Found</body></html>`:                                                   false,
		`{"message": "no Route matched with those values"}`:                                         false,
	} {
		cloud.failFirst(1, "/ports/p", http.StatusNotFound, body)
		if _, err := cloud.session.get(t.Context(), ports, "p"); err == nil || errors.Is(err, providers.ErrGone) != gone {
			t.Errorf("%s: got %v, want gone to be %v", body, err, gone)
		}
	}
}

func TestAFloatingIPWithNoRouteIsRefusedAndNotGone(t *testing.T) {
	cloud := sandboxCloud(t, false)
	cloud.failFirst(1, "/floatingips", http.StatusNotFound, `{"NeutronError": {"type": "ExternalGatewayForFloatingIPNotFound", "message": "Not reachable"}}`)
	_, err := cloud.session.create(t.Context(), floatingIPs, value.Map())
	if errors.Is(err, providers.ErrGone) || !errors.Is(err, providers.ErrRefused) {
		t.Errorf("got %v", err)
	}
}

func TestErrorsAreOneReadableLine(t *testing.T) {
	for body, want := range map[string]string{
		`{"NeutronError": {"type": "PortInUse", "message": "Port a\nis in use.", "detail": ""}}`: "Port a is in use",
		`{"conflictingRequest": {"code": 409, "message": "Cannot \u001b[2Jresize"}}`:             "Cannot [2Jresize",
		`{"faultcode": "Client", "faultstring": "It is immutable.", "debuginfo": null}`:          "It is immutable",
		`{"code": 409, "type": "duplicate_zone", "message": "Duplicate Zone"}`:                   "Duplicate Zone",
		`{"message": "The ID is taken.<br /><br />\n\n", "title": "Conflict"}`:                   "The ID is taken",
		"<html><head><title>409</title></head>\n<body><h1>No &amp; no</h1></body></html>":        "No & no",
		"": "Conflict",
	} {
		got := explain(nova, gophercloud.ErrUnexpectedResponseCode{Actual: http.StatusConflict, Body: []byte(body)})
		if want := "Nova: " + want + " (HTTP 409)"; got.Error() != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestErrorsHideTheSecretsThatTheyEcho(t *testing.T) {
	cloud := sandboxCloud(t, false)
	cloud.failFirst(1, "/networks", http.StatusBadRequest, `{"NeutronError": {"message": "Invalid name two\n  lines"}}`)
	_, err := cloud.session.create(t.Context(), networks, value.Null.With("name", value.String("two\n  lines").Secret()))
	wantError(t, err, "Invalid name "+value.Mask)
}

func TestANameStaysOneSegmentOfThePath(t *testing.T) {
	cloud := sandboxCloud(t, false)
	id := cloud.client.ID("network/networks", "private")
	for _, name := range []string{"", "..", id + "?x=", id + "#", "../networks/" + id} {
		if found, err := cloud.session.get(t.Context(), networks, name); err == nil {
			t.Errorf("%q found %s", name, found)
		}
	}
}
