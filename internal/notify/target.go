package notify

import (
	"bytes"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/damperhq/damper/internal/api"
	"github.com/damperhq/damper/internal/diag"
	"github.com/damperhq/damper/internal/glob"
)

// The kinds of target.
const (
	Webhook = "webhook"
	Slack   = "slack"
)

// Test is the kind of the event with which an operator tries a target.
const Test api.EventKind = "test"

var usualEvents = []string{string(api.Drift), string(api.Denied), string(api.Invalid), string(api.Failed), string(api.AwaitsApproval)}

// client follows no redirect, which would turn the POST into a GET and look like a delivery.
var client = &http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}

// Target is a place to notify.
type Target struct {
	Name   string // by which the state knows it
	Kind   string
	URL    string   // a secret, its host too
	Secret string   // signs a webhook's body, if set
	Events []string // none means the usual ones
	Stacks []string // patterns; none means all
}

// Check finds the faults of the settings.
func (t *Target) Check() error {
	switch address, err := url.Parse(t.URL); {
	case t.Kind != Webhook && t.Kind != Slack:
		return fmt.Errorf("kind is %s or %s", Webhook, Slack)
	case err != nil || address.Host == "" || address.Scheme != "https" && address.Scheme != "http":
		return errors.New("url_file must hold one URL that starts with https:// or http://")
	case t.Secret != "" && t.Kind != Webhook:
		return errors.New("secret_file goes with the kind " + Webhook)
	}
	var known []string
	for kind := range headlines {
		known = append(known, string(kind))
	}
	slices.Sort(known)
	for _, event := range t.Events {
		if !slices.Contains(known, event) {
			return fmt.Errorf("there is no event %q%s", event, diag.Suggest(event, known))
		}
	}
	return nil
}

func (t *Target) wants(event api.Event) bool {
	kinds := t.Events
	if len(kinds) == 0 {
		kinds = usualEvents
	}
	return slices.Contains(kinds, string(event.Kind)) &&
		(len(t.Stacks) == 0 || slices.ContainsFunc(t.Stacks, func(pattern string) bool { return glob.Match(pattern, event.Stack) }))
}

// Send posts one event. Its error holds no part of the URL.
func (t *Target) Send(ctx context.Context, event api.Event) error {
	var document any = event
	if t.Kind == Slack {
		document = chatMessage(event)
	}
	body, err := json.Marshal(document)
	if err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, t.URL, bytes.NewReader(body))
	if err != nil {
		return errors.New("the URL is malformed")
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("User-Agent", "damper")
	request.Header.Set("X-Damper-Event", string(event.Kind))
	request.Header.Set("X-Damper-Delivery", strconv.FormatInt(event.ID, 10))
	if t.Secret != "" {
		mac := hmac.New(sha256.New, []byte(t.Secret))
		mac.Write(body)
		request.Header.Set("X-Damper-Signature-256", fmt.Sprintf("sha256=%x", mac.Sum(nil)))
	}
	response, err := client.Do(request)
	if err != nil {
		if failure, ok := errors.AsType[*url.Error](err); ok {
			err = failure.Err
		}
		return errors.New(strings.ReplaceAll(err.Error(), request.URL.Hostname(), "the host"))
	}
	defer response.Body.Close() // it is not shown, since it may quote the URL
	if response.StatusCode/100 == 2 {
		return nil
	}
	seconds, _ := strconv.ParseUint(response.Header.Get("Retry-After"), 10, 16) // without it, the usual rest will do
	return &refusal{status: response.StatusCode, retryAfter: time.Duration(seconds) * time.Second}
}

// refusal is an answer other than success.
type refusal struct {
	status     int
	retryAfter time.Duration
}

func (r *refusal) Error() string {
	return fmt.Sprintf("it answered %d %s", r.status, http.StatusText(r.status))
}

// isOfMessage reports whether the target would take other messages, which this one must then not hold up.
func (r *refusal) isOfMessage() bool {
	return slices.Contains([]int{http.StatusBadRequest, http.StatusRequestEntityTooLarge, http.StatusUnprocessableEntity}, r.status)
}
