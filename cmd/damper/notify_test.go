package main

import (
	"io"
	"net/http"
	"net/http/httptest"
	"os"

	"github.com/rogpeppe/go-internal/testscript"
)

// webhook NAME serves a URL, writes it to the file NAME, and keeps what is posted for heard.
func webhookCmd(ts *testscript.TestScript, _ bool, args []string) {
	file := messages(ts)
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body) // heard will miss it
		record(file, args[0]+" "+string(body))
	}))
	ts.Defer(server.Close)
	ts.Check(os.WriteFile(ts.MkAbs(args[0]), []byte("\ufeff"+server.URL+"/CANARY\r\n"), 0o600))
}
