//go:build lab

package gitea

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// With an interval of an hour, only the webhook can explain that a push is applied.
func TestAPushWakesThePoll(t *testing.T) {
	const secret = "only-for-this-webhook"
	s := newSite(t)
	s.commit("ops", "main", "app.yaml", template(fmt.Sprintf(network, "first")))
	start := s.commit("ops", "main", "damper.yaml", "stacks:\n  app: {template: app.yaml}\n")
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	address, secretFile := listener.Addr().String(), filepath.Join(s.dir, "secret")
	must(t, listener.Close())
	must(t, os.WriteFile(secretFile, []byte(secret+"\r\n"), 0o600))
	logged, _ := background(t, s.damper("run", "--repo", s.url+"/ops/cloud.git", "--interval", "1h", "--api-listen", address, "--webhook-secret-file", secretFile))
	awaitApplied := func(commit string) {
		t.Helper()
		eventually(t, commit+" is applied", func() bool {
			status, _ := s.damper("status", "--format", "json").Output() // it fails until there is a state
			return strings.Contains(string(status), `"applied_revision": "`+commit)
		})
	}
	awaitApplied(start)

	hook := func(contentType string) {
		s.do("ops", "POST "+repo+"/hooks", object{
			"type": "gitea", "active": true, "events": []string{"push"},
			"config": object{"url": "http://" + address + "/hooks/push", "content_type": contentType, "secret": secret},
		})
	}
	hook("form")
	s.commit("ops", "main", "README", "no part of the stack")
	eventually(t, "a form is refused by name", func() bool { return strings.Contains(logged(), "content type to application/json") })

	hook("json")
	commit := s.commit("ops", "main", "app.yaml", template(fmt.Sprintf(network, "second")))
	awaitApplied(commit)
	history, err := s.damper("history").Output()
	if must(t, err); !strings.Contains(string(history), "commit "+commit[:8]+" by ops <") {
		t.Errorf("the history lacks the commit and its author:\n%s", history)
	}
}
