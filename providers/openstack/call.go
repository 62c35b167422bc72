package openstack

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v5"
	"github.com/gophercloud/gophercloud/v2"
	"github.com/tidwall/gjson"

	"github.com/damperhq/damper/internal/value"
	"github.com/damperhq/damper/providers"
)

const (
	maxTries      = 5
	firstRetry    = 200 * time.Millisecond
	maxRetryAfter = 30 // seconds
	largestAnswer = 512 << 20
)

// request is one call to a service.
type request struct {
	service service
	method  string
	path    []string // segments, which are escaped here
	query   url.Values
	header  map[string]string
	body    value.Value // sent as JSON, with its secrets revealed
	// unparsed asks for the answer as a page, of which little may ever be looked at.
	unparsed bool
}

// with returns the request with a body: anything that value.Of takes.
func (r request) with(body any) request {
	r.body = value.Of(body)
	return r
}

func (r request) reads() bool { return r.method == http.MethodGet || r.method == http.MethodHead }

// response is a successful answer. Its body is null unless it is JSON.
type response struct {
	status int
	header http.Header
	body   value.Value
	page   gjson.Result
}

// call makes a request and returns the body of the answer.
func (s *session) call(ctx context.Context, r request) (value.Value, error) {
	answer, err := s.exchange(ctx, r)
	return answer.body, err
}

// exchange makes a request, again if that is safe. The error wraps ErrRefused if it surely had no effect.
func (s *session) exchange(ctx context.Context, r request) (response, error) {
	if i := slices.IndexFunc(r.path, func(segment string) bool { return strings.Trim(segment, ".") == "" }); i >= 0 {
		return response{}, refused(fmt.Errorf("%q cannot name anything in %s", r.path[i], r.service.name))
	}
	providers.TrailOf(ctx).Break()
	pauses := backoff.NewExponentialBackOff()
	pauses.InitialInterval, pauses.Multiplier = firstRetry, 2
	var answer response
	var err error
	harmless := true
	for try := 1; ; try++ {
		var sent bool
		answer, sent, err = s.send(ctx, r)
		harmless = harmless && err != nil && (!sent || hadNoEffect(err))
		if err == nil || try == maxTries || !sent || !r.mayRepeat(err) || sleep(ctx, max(pauses.NextBackOff(), retryAfter(err))) != nil {
			break
		}
	}
	if !r.reads() {
		s.writes.note(r)
	}
	if err != nil {
		err = s.provider.lasting.asFirstSeen(fmt.Sprint(s.Scope(), r.method, r.path), err)
	}
	if harmless {
		err = refused(err)
	}
	return answer, err
}

// mayRepeat never allows a POST that may have been carried out: a proxy can answer 503 after passing it on.
func (r request) mayRepeat(err error) bool {
	switch status := statusOf(err); status {
	case http.StatusTooManyRequests:
		return true
	case http.StatusServiceUnavailable:
		return r.method != http.MethodPost
	case 0:
		_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
		return r.reads() && !untrusted && !errors.Is(err, context.DeadlineExceeded)
	default:
		return r.reads() && status >= http.StatusInternalServerError
	}
}

func retryAfter(err error) time.Duration {
	e, ok := errors.AsType[*apiError](err)
	if !ok {
		return 0
	}
	seconds, _ := strconv.Atoi(e.retryAfter) // without a number, the backoff decides
	return time.Duration(min(seconds, maxRetryAfter)) * time.Second
}

// sleep waits, unless the context ends first.
func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(d):
		return nil
	}
}

var okStatuses = []int{http.StatusOK, http.StatusCreated, http.StatusAccepted, http.StatusNonAuthoritativeInfo, http.StatusNoContent}

// send makes one attempt. sent is false if it failed before anything left this process.
func (s *session) send(ctx context.Context, r request) (answer response, sent bool, err error) {
	client, err := s.awaitClient(ctx, r.service)
	if err != nil {
		return answer, false, err
	}
	leave, err := s.throttle(r.service).enter(ctx)
	if err != nil {
		return answer, false, err
	}
	defer func(began time.Time) {
		leave(isOverloaded(err, time.Since(began)))
		r.service.count(ctx, began, err)
	}(time.Now())

	options := &gophercloud.RequestOpts{OkCodes: okStatuses, KeepResponseBody: true, MoreHeaders: map[string]string{}}
	maps.Copy(options.MoreHeaders, r.header)
	if !r.body.IsNull() {
		options.JSONBody = r.body.Reveal()
	}
	raw, err := client.Request(ctx, r.method, r.url(client), options)
	if err != nil {
		return answer, true, explain(r.service, err, r.body)
	}
	defer raw.Body.Close()

	answer = response{status: raw.StatusCode, header: raw.Header}
	data, err := io.ReadAll(http.MaxBytesReader(nil, raw.Body, largestAnswer))
	switch isJSON := len(bytes.TrimSpace(data)) > 0 && strings.Contains(raw.Header.Get("Content-Type"), "json"); {
	case err != nil || !isJSON:
	case r.unparsed && gjson.ValidBytes(data):
		answer.page = gjson.ParseBytes(data)
	default:
		err = json.Unmarshal(data, &answer.body)
	}
	return answer, true, explain(r.service, err)
}

func (r request) url(client *gophercloud.ServiceClient) string {
	segments := make([]string, len(r.path))
	for i, segment := range r.path {
		segments[i] = url.PathEscape(segment)
	}
	if len(r.query) == 0 {
		return client.ServiceURL(segments...)
	}
	return client.ServiceURL(segments...) + "?" + r.query.Encode()
}
