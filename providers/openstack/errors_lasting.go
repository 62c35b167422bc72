package openstack

import (
	"errors"
	"fmt"
	"regexp"
	"sync"
	"time"
)

// errorMemory is well above the longest rest between two tries of a change.
const errorMemory = 30 * time.Minute

var requestIDPattern = regexp.MustCompile(`\b(req-[0-9a-f-]{36}|tx[0-9a-f]{21}-[0-9a-f]{10}[\w-]{0,32})`)

// lastingErrors keeps the words of an error the same for as long as it lasts. Each try has a request ID
// of its own, which would make it news every time: to the log, to the status, and to whoever is notified.
type lastingErrors struct {
	sync.Mutex
	recent, older map[string]apiError
	turned        time.Time
}

// asFirstSeen gives err the words and the request ID that it had when the call first failed in this way.
func (l *lastingErrors) asFirstSeen(call string, err error) error {
	e, ok := errors.AsType[*apiError](err)
	if !ok {
		return err
	}
	l.Lock()
	defer l.Unlock()
	if age := time.Since(l.turned); age > 2*errorMemory {
		l.recent, l.older, l.turned = map[string]apiError{}, nil, time.Now()
	} else if age > errorMemory {
		l.recent, l.older, l.turned = map[string]apiError{}, l.recent, time.Now()
	}
	key := fmt.Sprintln(call, e.service, e.status, requestIDPattern.ReplaceAllString(e.message, ""))
	first, known := l.recent[key]
	if !known {
		first, known = l.older[key]
	}
	if known {
		e.message, e.requestID = first.message, first.requestID
	}
	l.recent[key] = *e
	return err
}
