package forge

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v5"
	"github.com/damperhq/damper/internal/value"
)

const (
	maxTries = 4
	// longestPause is the longest rate limit that a call sits out. A longer one fails it.
	longestPause = time.Minute
	// longestQuiet bounds what a wrong clock or header can ask for.
	longestQuiet = time.Hour
)

var (
	errRedirected = errors.New("it is redirected")
	errUnanswered = errors.New("no answer")
)

// refusal is an answer with the status of an error.
type refusal struct {
	status  int
	message string
}

func (r *refusal) Error() string {
	text := strings.TrimSuffix(fmt.Sprintf("%d %s: %s", r.status, http.StatusText(r.status), r.message), ": ")
	switch r.status {
	case http.StatusUnauthorized:
		return text + "; check the token"
	case http.StatusForbidden, http.StatusNotFound: // a private repository is not found
		return text + "; check the repository's name, and what the token may do there"
	}
	return text
}

func refused(status int, body []byte, token string) error {
	var said struct{ Message, Error any }
	_ = json.Unmarshal(body, &said) // the page of a proxy says no more than its status
	message := said.Message
	if message == nil {
		message = said.Error
	}
	if message == nil {
		return &refusal{status: status}
	}
	return &refusal{status, oneLine(scrub(fmt.Sprint(message), token), 300)}
}

func hasStatus(err error, status int) bool {
	r, ok := errors.AsType[*refusal](err)
	return ok && r.status == status
}

// IsRefusal reports whether the forge is up, and has turned down this one request.
func IsRefusal(err error) bool {
	r, ok := errors.AsType[*refusal](err)
	return ok && r.status < http.StatusInternalServerError && r.status != http.StatusUnauthorized
}

func unanswered(err error, token string) error {
	if failure, ok := errors.AsType[*url.Error](err); ok {
		err = failure.Err
	}
	if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted || errors.Is(err, errRedirected) {
		return errors.New(scrub(err.Error(), token))
	}
	return fmt.Errorf("%w: %s", errUnanswered, scrub(err.Error(), token))
}

func scrub(message, token string) string { return value.Scrub(message, value.String(token).Secret()) }

// limited is a request that a rate limit has stopped.
type limited struct{ until time.Time }

func (l *limited) Error() string {
	return "the rate limit is used up until " + l.until.UTC().Format(time.TimeOnly) + " UTC"
}

// limitEnds returns when the forge may be asked again, or zero for at once.
func limitEnds(response *http.Response, body []byte) time.Time {
	header, now := response.Header, time.Now()
	theirNow, err := http.ParseTime(header.Get("Date"))
	if err != nil {
		theirNow = now
	}
	after := func(wait time.Duration) time.Time { return now.Add(min(max(wait, 0), longestQuiet)) }
	either := func(name string) string { return cmp.Or(header.Get("X-"+name), header.Get(name)) }

	if response.StatusCode >= http.StatusBadRequest {
		if seconds, err := strconv.ParseInt(header.Get("Retry-After"), 10, 32); err == nil {
			return after(time.Duration(seconds) * time.Second)
		}
		if date, err := http.ParseTime(header.Get("Retry-After")); err == nil {
			return after(date.Sub(theirNow))
		}
	}
	if reset, err := strconv.ParseInt(either("RateLimit-Reset"), 10, 64); err == nil && either("RateLimit-Remaining") == "0" {
		return after(time.Unix(reset, 0).Sub(theirNow))
	}
	// GitHub's secondary limits may come with no header, and it then asks for a minute.
	if response.StatusCode == http.StatusTooManyRequests || response.StatusCode == http.StatusForbidden && bytes.Contains(body, []byte("rate limit")) {
		return after(time.Minute)
	}
	return time.Time{}
}

// spent marks an error that has had its tries, so that an outer retry does not multiply them.
type spent struct{ error }

func (s spent) Unwrap() error { return s.error }

// retry repeats try while it fails in a way that may pass.
func (a *api) retry(ctx context.Context, try func() error) error {
	pauses := backoff.NewExponentialBackOff()
	pauses.InitialInterval = a.firstPause
	var last error
	_, _ = backoff.Retry(ctx, func() (struct{}, error) { // its error may be only the wish to wait
		if last = try(); last == nil {
			return struct{}{}, nil
		}
		return struct{}{}, verdict(last)
	}, backoff.WithBackOff(pauses), backoff.WithMaxTries(maxTries))
	if last != nil {
		return spent{last}
	}
	return nil
}

// verdict tells backoff what to do about err.
func verdict(err error) error {
	_, tried := errors.AsType[spent](err)
	limit, isLimited := errors.AsType[*limited](err)
	answer, answered := errors.AsType[*refusal](err)
	switch {
	case tried:
	case isLimited && time.Until(limit.until) <= longestPause:
		return &backoff.RetryAfterError{Duration: max(time.Until(limit.until), 0)}
	// GitLab answers Conflict while another status of the commit is being written.
	case errors.Is(err, errUnanswered), answered && (answer.status >= http.StatusInternalServerError || answer.status == http.StatusConflict):
		return err
	}
	return backoff.Permanent(err)
}
