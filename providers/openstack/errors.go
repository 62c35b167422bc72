package openstack

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"html"
	"net"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"unicode"

	"github.com/gophercloud/gophercloud/v2"

	"github.com/damperhq/damper/internal/value"
	"github.com/damperhq/damper/providers"
)

// apiError is an HTTP error from a service, or from a proxy in front of it.
type apiError struct {
	service    string
	status     int
	message    string
	own        bool // it is the service's own answer
	retryAfter string
	requestID  string // for the operators of the cloud, whose logs have it
}

func (e *apiError) Error() string {
	details := fmt.Sprint("HTTP ", e.status)
	if e.requestID != "" {
		details += ", " + e.requestID
	}
	return fmt.Sprintf("%s: %s (%s)", e.service, cmp.Or(e.message, http.StatusText(e.status)), details)
}

// statusOf returns the HTTP status behind err, or 0.
func statusOf(err error) int {
	if e, ok := errors.AsType[*apiError](err); ok {
		return e.status
	}
	return 0
}

// explain turns an error of gophercloud into one readable line, without the secrets of what was sent.
func explain(v service, err error, sent ...value.Value) error {
	if err == nil {
		return nil
	}
	if relogin, ok := errors.AsType[*gophercloud.ErrUnableToReauthenticate](err); ok {
		return &apiError{service: v.name, status: http.StatusUnauthorized, message: "cannot log in again: " + explain(keystone, relogin.ErrReauth).Error()}
	}
	if retried, ok := errors.AsType[*gophercloud.ErrErrorAfterReauthentication](err); ok {
		return explain(v, retried.ErrOriginal, sent...)
	}
	if answer, ok := errors.AsType[gophercloud.ErrUnexpectedResponseCode](err); ok {
		e := readError(v, answer)
		e.message = oneLine(value.Scrub(e.message, sent...))
		return e
	}
	if failed, ok := errors.AsType[*url.Error](err); ok {
		err = failed.Err
	}
	if broken, ok := errors.AsType[*net.OpError](err); ok && broken.Source != nil {
		anonymous := *broken
		anonymous.Source, err = nil, &anonymous // our own port differs at each try
	}
	return fmt.Errorf("%s: %w", v.name, err)
}

func readError(v service, answer gophercloud.ErrUnexpectedResponseCode) *apiError {
	e := &apiError{service: v.name, status: answer.Actual, own: v.plainErrors, retryAfter: answer.ResponseHeader.Get("Retry-After")}
	for _, header := range []string{"X-Openstack-Request-Id", "X-Compute-Request-Id", "X-Trans-Id"} {
		e.requestID = cmp.Or(e.requestID, requestIDPattern.FindString(answer.ResponseHeader.Get(header)))
	}
	var body value.Value
	if json.Unmarshal(answer.Body, &body) != nil {
		if page := html.UnescapeString(markup.ReplaceAllString(string(answer.Body), " ")); len(oneLine(page)) <= longestErrorPage {
			e.message = page
		}
		return e
	}
	// Most services wrap the error in one key: NeutronError, itemNotFound, error.
	wrapped := body.Len() == 1 && body.Kind() == value.KindMap && body.Entries()[0].Value.Kind() == value.KindMap
	if wrapped {
		body = body.Entries()[0].Value
	}
	kind := body.Get("type").Text()
	// Designate lists what its schema refused.
	detail := body.Get("errors").Get("errors").Index(0).Get("message")
	message := cmp.Or(detail.Text(), body.Get("message").Text(), body.Get("faultstring").Text(), body.Get("error").Get("message").Text(), kind)
	e.message = strings.ReplaceAll(message, "<br />", " ")
	// Neutron says HTTPNotFound for an extension that is off, and for an object that policy hides.
	e.own = e.own || (wrapped || body.Has("faultstring") || body.Has("type")) && kind != "HTTPNotFound"
	return e
}

var markup = regexp.MustCompile(`(?s)<head>.*</head>|<[^>]*>`)

// longestErrorPage is the most of an HTML page that is worth showing. More is dropped and not cut,
// because half a secret cannot be scrubbed.
const longestErrorPage = 500

func oneLine(text string) string {
	words := strings.FieldsFunc(text, func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) })
	return strings.TrimSuffix(strings.Join(words, " "), ".")
}

// classified adds a sentinel to an error, and keeps its words.
type classified struct {
	error
	class error
}

func (c classified) Unwrap() error { return c.error }

func (c classified) Is(target error) bool { return target == c.class }

// refused marks err, which may be nil, as sure to have made nothing.
func refused(err error) error {
	if err == nil {
		return nil
	}
	return classified{err, providers.ErrRefused}
}

// gonef returns an ErrGone in other words.
func gonef(format string, args ...any) error {
	return classified{fmt.Errorf(format, args...), providers.ErrGone}
}

// goneIf404 makes the service's own 404 an ErrGone. It is only for calls that name nothing but
// the object: a 404 for a create or an update may be about anything in its body.
func goneIf404(err error) error {
	if e, ok := errors.AsType[*apiError](err); ok && e.status == http.StatusNotFound && e.own {
		return classified{err, providers.ErrGone}
	}
	return err
}

// ignoreGone returns nil in place of an ErrGone.
func ignoreGone(err error) error {
	if errors.Is(err, providers.ErrGone) {
		return nil
	}
	return err
}

// hadNoEffect reports whether a request that failed with err is sure not to have been carried out.
func hadNoEffect(err error) bool {
	if network, ok := errors.AsType[*net.OpError](err); ok {
		return network.Op == "dial"
	}
	status := statusOf(err)
	return status >= 400 && status < 499 && status != http.StatusRequestTimeout
}

// exists turns the outcome of a get into whether there is such an object.
func exists(_ value.Value, err error) (bool, error) {
	if errors.Is(err, providers.ErrGone) {
		return false, nil
	}
	return err == nil, err
}
