package server_test

import (
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/damperhq/damper/internal/server"
	"github.com/damperhq/damper/internal/state"
)

// The secrets, bodies and signatures are the test vectors that GitHub and Standard Webhooks publish.
const (
	hookSecret, hookBody = "It's a Secret to Everybody", "Hello, World!"
	hookSignature        = "757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17"

	standardSecret, standardBody = "whsec_" + "MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw", `{"test": 2432232314}`
)

func TestPushes(t *testing.T) {
	for name, c := range map[string]struct {
		secret, body string
		headers      []string
	}{
		"GitHub":                   {hookSecret, hookBody, []string{"X-Hub-Signature-256", "sha256=" + hookSignature}},
		"Gitea":                    {hookSecret, hookBody, []string{"X-Gitea-Signature", hookSignature}},
		"Forgejo":                  {hookSecret, hookBody, []string{"X-Forgejo-Signature", hookSignature}},
		"GitLab with secret token": {hookSecret, "", []string{"X-Gitlab-Token", hookSecret}},
		"GitLab with signing token": {standardSecret, standardBody, []string{
			"Webhook-Id", "msg_p5jXN8AQM9LWM0D4loKWxJek", "Webhook-Timestamp", "1614265330",
			"Webhook-Signature", "v1,b2xk v1,g0hM9SsE+OTPJTGt/tmIKtSyZlE3uFJELVlNIOLJ1OE=",
		}},
	} {
		t.Run(name, func(t *testing.T) {
			const push = "POST /hooks/push"
			r, other := newRig(t, server.Options{WebhookSecret: c.secret}), newRig(t, server.Options{WebhookSecret: c.secret + "more"})
			var polls atomic.Int32
			for _, each := range []*rig{r, other} {
				defer each.store.Subscribe(state.FetchWanted, func(string) { polls.Add(1) })()
			}
			other.send("", push, c.body, c.headers...).expect(t, http.StatusForbidden, "not signed")
			r.send(r.operator, push, c.body).expect(t, http.StatusForbidden, "not signed")
			if c.body != "" {
				r.send("", push, c.body+" ", c.headers...).expect(t, http.StatusForbidden, "not signed")
			}
			expect(t, "polls", polls.Load(), 0)
			r.send("", push, c.body, c.headers...).expect(t, http.StatusOK, "polling")
			expect(t, "polls", polls.Load(), 1)
			r.send("", whoami, c.body, c.headers...).expect(t, http.StatusUnauthorized, "")
		})
	}
}

func TestAPushIsBounded(t *testing.T) {
	r := newRig(t, server.Options{WebhookSecret: hookSecret})
	r.send("", "POST /hooks/push", strings.Repeat("x", 25<<20+1), "X-Gitea-Signature", hookSignature).expect(t, http.StatusRequestEntityTooLarge, "")
}
