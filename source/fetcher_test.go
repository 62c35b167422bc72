package source

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/damperhq/damper/source/internal/tree"
)

func TestFetcher(t *testing.T) {
	other := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("a host that is not allowed was called") }))
	defer other.Close()
	routes := http.NewServeMux()
	routes.HandleFunc("/file", func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "content") })
	routes.HandleFunc("/large", func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(make([]byte, tree.MaxFileSize+1)) })
	routes.Handle("/moved", http.RedirectHandler("/file", http.StatusFound))
	routes.Handle("/away", http.RedirectHandler(other.URL, http.StatusFound))
	routes.Handle("/loop", http.RedirectHandler("/loop", http.StatusFound))
	plain, secure := httptest.NewServer(routes), httptest.NewTLSServer(routes)
	defer plain.Close()
	defer secure.Close()
	routes.Handle("/downgrade", http.RedirectHandler(plain.URL+"/file", http.StatusFound))

	f := newFetcher([]string{plain.Listener.Addr().String(), secure.Listener.Addr().String()})
	f.client.Transport = secure.Client().Transport
	for address, want := range map[string]string{
		plain.URL + "/file":       "content",
		secure.URL + "/moved":     "content",
		plain.URL + "/missing":    "404 Not Found",
		plain.URL + "/large":      "larger than the limit of 4 MiB",
		plain.URL + "/loop":       "redirected more than 5 times",
		plain.URL + "/away":       "redirected: the operator has not allowed",
		secure.URL + "/downgrade": "not encrypted",
		other.URL + "/":           "the operator has not allowed",
		"file://" + t.TempDir():   "only http and https",
		strings.Replace(other.URL, "//", "//"+plain.Listener.Addr().String()+"@", 1): "the operator has not allowed",
	} {
		data, err := f.fetch(address + "?token=CANARY")
		got := string(data)
		if err != nil {
			got = err.Error()
		}
		if !strings.Contains(got, want) || strings.Contains(got, "CANARY") {
			t.Errorf("%s gave %q, want %q", address, got, want)
		}
	}

	if _, err := Fetcher([]string{"127.0.0.1"})(plain.URL + "/file"); err != nil {
		t.Errorf("a host with no port allows any, but got %v", err)
	}
	if _, err := Fetcher(nil)(other.URL); err == nil {
		t.Error("an empty list must allow nothing")
	}
}
