package sandbox

import (
	"errors"
	"fmt"
	"net/http"
)

// A refusal is an answer other than success. Each service wraps it in its own error body.
type refusal struct {
	status  int
	kind    string // the name of the exception, where the service reveals it
	message string
}

func (f *refusal) Error() string { return f.message }

var errNoRoute = notFound("The resource could not be found.")

func refuse(status int, kind, format string, args ...any) error {
	return &refusal{status, kind, fmt.Sprintf(format, args...)}
}

func badRequest(format string, args ...any) error {
	return refuse(http.StatusBadRequest, "", format, args...)
}

func forbidden(format string, args ...any) error {
	return refuse(http.StatusForbidden, "", format, args...)
}

func notFound(format string, args ...any) error {
	return refuse(http.StatusNotFound, "", format, args...)
}

func conflict(format string, args ...any) error {
	return refuse(http.StatusConflict, "", format, args...)
}

func disallowed(rule string) error {
	return refuse(http.StatusForbidden, "PolicyNotAuthorized", "Policy doesn't allow %s to be performed.", rule)
}

// asBadRequest is for an object that the body names and that is missing: a 404 would blame the URL.
func asBadRequest(err error) error {
	if f, ok := errors.AsType[*refusal](err); ok && f.status == http.StatusNotFound {
		return badRequest("%v", err)
	}
	return err
}

// explainFault gives the error body that Nova and Cinder share.
func explainFault(f *refusal) any {
	name := "computeFault"
	switch f.status {
	case http.StatusBadRequest:
		name = "badRequest"
	case http.StatusForbidden:
		name = "forbidden"
	case http.StatusNotFound:
		name = "itemNotFound"
	case http.StatusConflict:
		name = "conflictingRequest"
	case http.StatusRequestEntityTooLarge:
		name = "overLimit"
	}
	return object{name: object{"code": f.status, "message": f.message}}
}
