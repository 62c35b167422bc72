package server

import (
	"cmp"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"io"
	"net/http"
	"slices"
	"strings"

	"github.com/damperhq/damper/internal/state"
)

// largestPush is the most that GitHub sends. A body is hashed as it comes, and never held.
const largestPush = 25 << 20

// push wakes the poll of every repository. It takes nothing from the body, so one that is replayed costs a poll and no more.
func (s *Server) push(w http.ResponseWriter, r *http.Request) (any, error) {
	signed, err := s.signed(r.Header, http.MaxBytesReader(w, r.Body, largestPush))
	if err != nil {
		return nil, err
	}
	if !signed {
		refusal := refuse(http.StatusForbidden, "the webhook is not signed with the secret that Damper has")
		if r.Header.Get("X-Gitea-Signature") != "" && r.Header.Get("Content-Type") == "application/x-www-form-urlencoded" {
			refusal.Message = "set the webhook's content type to application/json: Gitea and Forgejo do not sign a form as they send it"
		}
		s.Log.Warn("push refused", "from", r.RemoteAddr, "problem", refusal.Message)
		return nil, refusal
	}
	s.Store.Notify(r.Context(), state.FetchWanted, "")
	return map[string]string{"status": "polling"}, nil
}

func (s *Server) signed(header http.Header, body io.Reader) (bool, error) {
	// GitHub, Gitea and Forgejo.
	signature := cmp.Or(strings.TrimPrefix(header.Get("X-Hub-Signature-256"), "sha256="), header.Get("X-Forgejo-Signature"), header.Get("X-Gitea-Signature"))
	if signature != "" {
		sum, err := sign([]byte(s.WebhookSecret), body)
		return sameSecret(signature, hex.EncodeToString(sum)), err
	}
	// GitLab with a signing token, as Standard Webhooks has it.
	if encoded, ok := strings.CutPrefix(s.WebhookSecret, "whsec_"); ok && header.Get("Webhook-Signature") != "" {
		if key, err := base64.StdEncoding.DecodeString(encoded); err == nil {
			sum, err := sign(key, io.MultiReader(strings.NewReader(header.Get("Webhook-Id")+"."+header.Get("Webhook-Timestamp")+"."), body))
			right := func(given string) bool { return sameSecret(given, "v1,"+base64.StdEncoding.EncodeToString(sum)) }
			return slices.ContainsFunc(strings.Fields(header.Get("Webhook-Signature")), right), err
		}
	}
	// GitLab with a secret token, which it sends as it is.
	return sameSecret(header.Get("X-Gitlab-Token"), s.WebhookSecret), nil
}

func sign(key []byte, message io.Reader) ([]byte, error) {
	mac := hmac.New(sha256.New, key)
	_, err := io.Copy(mac, message)
	return mac.Sum(nil), err
}

// sameSecret takes as long however much of a guess is right.
func sameSecret(given, right string) bool {
	a, b := sha256.Sum256([]byte(given)), sha256.Sum256([]byte(right))
	return hmac.Equal(a[:], b[:])
}
