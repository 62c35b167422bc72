package openstack

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/damperhq/damper/internal/state"
)

// A fault answers a request in the cloud's place, or returns nil and nil for one that it does not befall.
type fault struct {
	name string
	odds int // one in so many of the requests that it can befall
	hit  func(w *weather, r *http.Request, dice *rand.Rand) (*http.Response, error)
}

// longDelay has a create carried out after Damper has sent it again.
const longDelay = 45 * time.Second

var errReset = errors.New("connection reset by peer")

var faults = []fault{
	{"lost replies", 5, func(w *weather, r *http.Request, _ *rand.Rand) (*http.Response, error) {
		deliver(r, w.wire)
		return nil, errReset
	}},
	{"late writes", 2, func(w *weather, r *http.Request, dice *rand.Rand) (*http.Response, error) {
		if r.Method != http.MethodPost || !isWrite(r) {
			return nil, nil
		}
		time.Sleep(time.Minute) // as long as a proxy waits
		late := delay
		// A second server group with a name that the template gives cannot be told from someone else's.
		if dice.IntN(2) == 0 && !strings.HasSuffix(r.URL.Path, "/os-server-groups") {
			late = longDelay
		}
		time.AfterFunc(late, func() { deliver(r, w.wire) })
		return refusal(http.StatusGatewayTimeout), nil
	}},
	{"409", 3, func(_ *weather, r *http.Request, _ *rand.Rand) (*http.Response, error) {
		if !isWrite(r) {
			return nil, nil
		}
		return refusal(http.StatusConflict), nil
	}},
	{"429", 5, func(*weather, *http.Request, *rand.Rand) (*http.Response, error) {
		return refusal(http.StatusTooManyRequests), nil
	}},
	{"5xx", 5, func(w *weather, r *http.Request, dice *rand.Rand) (*http.Response, error) {
		if dice.IntN(2) == 0 {
			deliver(r, w.wire)
		}
		return refusal([]int{500, 502, 503, 504}[dice.IntN(4)]), nil
	}},
	{"hangs", 5, func(w *weather, r *http.Request, dice *rand.Rand) (*http.Response, error) {
		if isLogin(r) {
			return nil, nil
		}
		if dice.IntN(2) == 0 {
			deliver(r, w.wire)
		}
		<-r.Context().Done()
		return nil, r.Context().Err()
	}},
	{"expired tokens", 5, func(w *weather, r *http.Request, _ *rand.Rand) (*http.Response, error) {
		w.sandbox.Cloud.ExpireTokens()
		return w.wire.RoundTrip(r)
	}},
	{"short listings", 2, (*weather).shorten},
	{"stale listings", 2, (*weather).recall},
	{"servers in ERROR", 2, (*weather).failServer},
}

// weather has some requests meet one of its faults.
type weather struct {
	*life
	faults []fault
	struck *atomic.Int64

	mu       sync.Mutex
	listings map[string]pastListing // by URL
}

type pastListing struct {
	at     time.Time
	body   []byte
	untrue bool // it was answered wrongly last time, so it is not this time
}

func (w *weather) request(r *http.Request, dice *rand.Rand, next http.RoundTripper) (*http.Response, error) {
	if f := w.faults[dice.IntN(len(w.faults))]; dice.IntN(f.odds) == 0 {
		if answer, err := f.hit(w, r, dice); answer != nil || err != nil {
			w.struck.Add(1)
			return answer, err
		}
	}
	answer, err := next.RoundTrip(r)
	if body := listingIn(r, answer); body != nil {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.listings[r.URL.String()] = pastListing{at: time.Now(), body: body}
	}
	return answer, err
}

// listingIn returns the body of an answer that lists a collection, or nil.
func listingIn(r *http.Request, answer *http.Response) []byte {
	if answer == nil || r.Method != http.MethodGet || answer.StatusCode != http.StatusOK {
		return nil
	}
	body, _ := io.ReadAll(answer.Body) // from memory
	answer.Body = io.NopCloser(bytes.NewReader(body))
	var page map[string]json.RawMessage
	if json.Unmarshal(body, &page) != nil || !bytes.HasPrefix(page[listKey(r)], []byte("[")) {
		return nil
	}
	return body
}

func listKey(r *http.Request) string {
	path := strings.TrimSuffix(r.URL.Path, "/detail")
	return strings.ReplaceAll(strings.TrimPrefix(path[strings.LastIndex(path, "/")+1:], "os-"), "-", "_")
}

// mislead returns what was last listed at a URL, unless that was not the truth either.
func (w *weather) mislead(r *http.Request) (past pastListing, allowed bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	past = w.listings[r.URL.String()]
	w.listings[r.URL.String()] = pastListing{untrue: true}
	return past, !past.untrue
}

func (w *weather) shorten(r *http.Request, dice *rand.Rand) (*http.Response, error) {
	if r.Method != http.MethodGet {
		return nil, nil
	}
	answer, _ := w.wire.RoundTrip(r) // in memory
	defer answer.Body.Close()
	var page map[string]any
	if json.Unmarshal(listingIn(r, answer), &page) != nil {
		return nil, nil
	}
	if _, allowed := w.mislead(r); !allowed {
		return nil, nil
	}
	page[listKey(r)] = slices.DeleteFunc(page[listKey(r)].([]any), func(any) bool { return dice.IntN(2) == 0 })
	body, err := json.Marshal(page)
	return answerWith(http.StatusOK, body), err
}

func (w *weather) recall(r *http.Request, _ *rand.Rand) (*http.Response, error) {
	if r.Method != http.MethodGet {
		return nil, nil
	}
	if past, allowed := w.mislead(r); allowed && past.body != nil && time.Since(past.at) < delay {
		return answerWith(http.StatusOK, past.body), nil
	}
	return nil, nil
}

func (w *weather) failServer(r *http.Request, _ *rand.Rand) (*http.Response, error) {
	if r.Method != http.MethodPost || !strings.HasSuffix(r.URL.Path, "/servers") {
		return nil, nil
	}
	answer, _ := w.wire.RoundTrip(r) // in memory
	defer answer.Body.Close()
	body, err := io.ReadAll(answer.Body)
	var made struct{ Server struct{ ID string } }
	if json.Unmarshal(body, &made) == nil && made.Server.ID != "" {
		time.Sleep(time.Second) // the build would put it right
		w.mu.Lock()
		defer w.mu.Unlock()
		w.sandbox.Admin.Do(http.MethodPost, "compute/servers/"+made.Server.ID+"/action", `{"os-resetState": {"state": "error"}}`)
	}
	return answerWith(answer.StatusCode, body), err
}

func refusal(status int) *http.Response {
	return answerWith(status, fmt.Appendf(nil, `{"error": {"message": %q}}`, http.StatusText(status)))
}

func answerWith(status int, body []byte) *http.Response {
	answer := httptest.NewRecorder()
	answer.Header().Set("Content-Type", "application/json")
	answer.WriteHeader(status)
	answer.Body.Write(body)
	return answer.Result()
}

// TestBadWeather gives each phase up to three passes under faults. One pass with none must then put all right.
func TestBadWeather(t *testing.T) {
	var schedules atomic.Int64
	climates, struck := map[string][]fault{"all at once": faults}, map[string]*atomic.Int64{"all at once": {}}
	names := []string{"all at once"}
	for _, f := range faults {
		climates[f.name], struck[f.name], names = []fault{f}, &atomic.Int64{}, append(names, f.name)
	}
	eachHistory(t, func(t *testing.T, h *history) {
		dice := h.dice()
		for i := range sized(1, len(names)) {
			name := names[(i+len(h.template))%len(names)]
			if name == "servers in ERROR" && !strings.Contains(h.template, "OS::Nova::Server") {
				continue
			}
			h.live(t, name, dice.Uint64(), func(l *life) {
				for _, p := range h.phases {
					w := &weather{life: l, faults: climates[name], struck: struck[name], listings: map[string]pastListing{}}
					w.endure(p)
				}
				schedules.Add(1)
			})
		}
	})
	t.Logf("%d schedules", schedules.Load())
	for _, name := range names {
		t.Logf("%s: %d requests met a fault", name, struck[name].Load())
	}
}

func (w *weather) endure(p phase) {
	w.enter(p)
	for range 3 {
		result := w.attempt(p, trouble{request: w.request})
		if time.Sleep(longDelay + delay); result.Condition == state.InSync {
			break
		}
	}
	w.mustConverge(p)
	w.verify(p)
}

// TestAFullDisk has the state's writes fail from some point on, in SQLite's own way or at the commit.
// Once there is room again, the same process or a new one goes on.
func TestAFullDisk(t *testing.T) {
	var schedules, full, refused atomic.Int64
	eachHistory(t, func(t *testing.T, h *history) {
		dice := h.dice()
		for i := range sized(1, 4) {
			h.live(t, fmt.Sprint(i), dice.Uint64(), func(l *life) {
				for _, p := range h.phases {
					l.enter(p)
					if dice.IntN(2) == 0 {
						full.Add(l.runOutOfPages(p))
					} else {
						refused.Add(l.failCommits(p, 1+dice.IntN(max(1, p.writes)), 1+dice.IntN(3)*dice.IntN(20)))
					}
					l.mustConverge(p)
					l.verify(p)
				}
				schedules.Add(1)
			})
		}
	})
	t.Logf("%d schedules: %d passes met SQLITE_FULL, and %d a commit that failed", schedules.Load(), full.Load(), refused.Load())
}

// runOutOfPages makes a pass on a database that cannot grow, and returns 1 if it had to.
func (l *life) runOutOfPages(p phase) (failed int64) {
	l.restart(1)
	defer l.restart(0)
	err := l.attempt(p, trouble{}).Err
	if err == nil {
		return 0
	}
	if !strings.Contains(err.Error(), "disk is full") {
		l.Errorf("%s: the error does not tell of the disk: %v", p.name, err)
	}
	return 1
}

// failCommits makes a pass in which the commits among a run of writes fail, and returns 1 if the pass did.
func (l *life) failCommits(p phase, from, count int) (failed int64) {
	refuse := func(number, cloudNumber int) fate {
		if cloudNumber == 0 && number >= from && number < from+count {
			return refusedByDisk
		}
		return carriedOut
	}
	if l.attempt(p, trouble{write: refuse}).Err == nil {
		return 0
	}
	return 1
}
