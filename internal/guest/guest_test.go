package guest_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/damperhq/damper/internal/guest"
	"github.com/damperhq/damper/internal/state"
	"github.com/damperhq/damper/internal/value"
	"github.com/damperhq/damper/providers"
)

type fixture struct {
	*testing.T
	store *state.Store
	lease *state.Lease
	hub   *guest.Hub
}

func setUp(t *testing.T) *fixture {
	store, err := state.Open(t.Context(), t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { store.Close() })
	lease, err := store.Acquire(t.Context(), "stack", nil)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(lease.Release)
	return &fixture{t, store, lease, guest.New(store, "https://damper.test/")}
}

func (f *fixture) must(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

// open records a resource with an inbox, and returns its URL.
func (f *fixture) open(mark providers.Mark, role state.Role) string {
	f.Helper()
	f.must(f.lease.Put(f.Context(), &state.Record{Mark: mark, ID: string(mark)}))
	inbox, err := f.hub.Open(f.Context(), mark, role)
	f.must(err)
	return f.hub.URL(inbox).Reveal().Text()
}

func (f *fixture) inbox(mark providers.Mark) *state.Inbox {
	f.Helper()
	inbox, err := f.hub.Inbox(f.Context(), mark)
	f.must(err)
	return inbox
}

func (f *fixture) call(method, url, body string, want int) string {
	f.Helper()
	response := httptest.NewRecorder()
	f.hub.Handler().ServeHTTP(response, httptest.NewRequest(method, url, strings.NewReader(body)))
	if response.Code != want {
		f.Errorf("%s with %.60q: status %d, want %d: %s", method, body, response.Code, want, response.Body)
	}
	return response.Body.String()
}

func TestURLOpensOneInboxWhileItsResourceLives(t *testing.T) {
	f := setUp(t)
	one, other := f.open("one", state.HandleRole), f.open("other", state.HandleRole)
	f.call(http.MethodPost, one, "", http.StatusOK)
	if len(f.inbox("one").Signals) != 1 || len(f.inbox("other").Signals) != 0 {
		t.Error("the signal did not reach its own handle alone")
	}
	if again := f.open("one", state.HandleRole); again != one {
		t.Errorf("the URL moved from %s to %s", one, again)
	}
	if idle := guest.New(f.store, "").URL(f.inbox("one")); idle.Reveal().Text() != one || idle.Text() != "https://damper.test/guest/"+value.Mask {
		t.Errorf("a process that does not listen gives %s", idle)
	}
	files, _ := filepath.Glob(filepath.Join(f.store.Dir(), "*.db*"))
	for _, file := range files {
		if data, err := os.ReadFile(file); err != nil || strings.Contains(string(data), f.inbox("one").Token) {
			t.Errorf("%s holds the token in the clear, or cannot be read: %v", file, err)
		}
	}

	f.call(http.MethodPost, one+"A", "", http.StatusNotFound)
	f.call(http.MethodPost, one+"/job", "", http.StatusNotFound)
	f.call(http.MethodPost, f.open("group", state.GroupRole), "", http.StatusNotFound)
	f.must(f.lease.Forget(t.Context(), "one"))
	f.call(http.MethodPost, one, "", http.StatusNotFound)
	f.call(http.MethodPost, other, "", http.StatusOK)
}

func TestBadSignalsAreRefusedAndRemembered(t *testing.T) {
	for _, test := range []struct {
		role         state.Role
		method, body string
		status       int
		reason       string
	}{
		{state.HandleRole, "GET", "", 405, "use POST"},
		{state.HandleRole, "POST", "{status: SUCCESS}", 400, "not JSON"},
		{state.HandleRole, "POST", "[]", 400, "not a JSON object"},
		{state.HandleRole, "POST", `{"status": "OK"}`, 400, "not SUCCESS or FAILURE"},
		{state.HandleRole, "POST", `{"Status": "FAILURE"}`, 400, "is not one of status"},
		{state.HandleRole, "POST", `{"data": "` + strings.Repeat("x", 64<<10) + `"}`, 413, "larger than 65536"},
		{state.HandleRole, "POST", `{"data": ` + strings.Repeat("[", 5000) + strings.Repeat("]", 5000) + `}`, 400, "nested more than"},
		{state.CfnHandleRole, "PUT", `{"Status": "SUCCESS"}`, 400, "needs all of"},
	} {
		t.Run(test.reason, func(t *testing.T) {
			f := setUp(t)
			reply := f.call(test.method, f.open("handle", test.role), test.body, test.status)
			status, note := guest.Verdict(f.inbox("handle"), time.Now(), 1)
			if !strings.Contains(reply, test.reason) || status != providers.Busy || !strings.Contains(note, test.reason) {
				t.Errorf("the guest is told %s and the operator %s", reply, note)
			}
		})
	}
}

func TestVerdict(t *testing.T) {
	const start, ok, bad = "the wait starts", `{"id": "a"}`, `{"id": "b", "status": "FAILURE", "reason": "no\u001b disk"}`
	for name, test := range map[string]struct {
		events []string
		count  int
		status providers.Status
		note   string
	}{
		"silence":                       {[]string{start}, 1, providers.Busy, "0 of 1 signals received; no guest has called the handle at https://damper.test"},
		"an early signal":               {[]string{ok, start}, 1, providers.Ready, ""},
		"a repeat counts once":          {[]string{ok, start, ok}, 2, providers.Busy, "1 of 2 signals received"},
		"signals without an id add up":  {[]string{start, "", "{}"}, 2, providers.Ready, ""},
		"and take no id that is in use": {[]string{start, `{"id": 2}`, "", ""}, 3, providers.Ready, ""},
		"a failure outweighs a success": {[]string{start, bad, ok}, 1, providers.Failed, `the guest signalled FAILURE with id "b": "no\x1b disk"`},
		"an early failure does too":     {[]string{ok, bad, start}, 1, providers.Failed, `the guest signalled FAILURE with id "b": "no\x1b disk"`},
		"a failure can be taken back":   {[]string{start, bad, `{"id": "b"}`}, 1, providers.Ready, ""},
		"a wait that is over stays so":  {[]string{start, ok, bad, `{"id": "a", "status": "FAILURE"}`}, 1, providers.Ready, ""},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				f := setUp(t)
				url := f.open("handle", state.HandleRole)
				var since time.Time
				for _, event := range test.events {
					if time.Sleep(time.Second); event == start {
						since = time.Now()
					} else {
						f.call(http.MethodPost, url, event, http.StatusOK)
					}
				}
				if status, note := guest.Verdict(f.inbox("handle"), since, test.count); status != test.status || note != test.note {
					t.Errorf("got status %d: %s", status, note)
				}
			})
		})
	}
}

func TestSimultaneousSignalsAllCount(t *testing.T) {
	f := setUp(t)
	url := f.open("handle", state.HandleRole)
	var guests sync.WaitGroup
	for range 20 {
		guests.Go(func() { f.call(http.MethodPost, url, "", http.StatusOK) })
	}
	guests.Wait()
	if status, note := guest.Verdict(f.inbox("handle"), time.Now(), 20); status != providers.Ready {
		t.Error(note)
	}
}

func TestAFullHandleKeepsWhatItHas(t *testing.T) {
	f := setUp(t)
	url := f.open("handle", state.HandleRole)
	f.must(f.hub.Change(t.Context(), "handle", state.HandleRole, func(handle *state.Inbox) error {
		for i := range guest.MostSignals {
			handle.Signals = append(handle.Signals, state.Signal{ID: fmt.Sprint(i)})
		}
		return nil
	}))
	f.call(http.MethodPost, url, `{"id": "new"}`, http.StatusConflict)
	f.call(http.MethodPost, url, `{"id": 7}`, http.StatusOK)
	if kept := len(f.inbox("handle").Signals); kept != guest.MostSignals {
		t.Errorf("it keeps %d signals", kept)
	}
}

func TestAdjustments(t *testing.T) {
	f := setUp(t)
	f.open("group", state.GroupRole)
	url := f.open("policy", state.PolicyRole)
	for _, test := range []struct {
		size       int64
		kind       string
		adjustment float64
		step, want int64
	}{
		{3, guest.ChangeInCapacity, 2, 0, 5},
		{3, guest.ChangeInCapacity, -9, 0, 1},
		{3, guest.ExactCapacity, 99, 0, 20},
		{3, guest.PercentChangeInCapacity, 1, 0, 4},
		{3, guest.PercentChangeInCapacity, -1, 0, 2},
		{10, guest.PercentChangeInCapacity, 29, 0, 12},
		{10, guest.PercentChangeInCapacity, -29, 0, 8},
		{10, guest.PercentChangeInCapacity, -10, 3, 7},
		{10, guest.PercentChangeInCapacity, 0, 0, 10},
	} {
		for mark, inbox := range map[providers.Mark]state.Inbox{
			"group":  {Group: state.Group{Size: test.size, Min: 1, Max: 20}},
			"policy": {Policy: state.Policy{Group: "group", Type: test.kind, Adjustment: test.adjustment, MinStep: test.step}},
		} {
			f.must(f.store.ChangeInbox(t.Context(), mark, func(old *state.Inbox) error {
				old.Group, old.Policy = inbox.Group, inbox.Policy
				return nil
			}))
		}
		f.call(http.MethodPost, url, "", http.StatusOK)
		if got := f.inbox("group").Group.Size; got != test.want {
			t.Errorf("%+v gives %d", test, got)
		}
	}
}

func TestAgentConfigKeepsTheTemplatesOwnSettings(t *testing.T) {
	f := setUp(t)
	metadata := value.Of(map[string]any{"role": "web", "os-collect-config": map[string]any{"polling_interval": 5}})
	record := &state.Record{Mark: "server", Properties: value.Null.With(guest.MetadataField, metadata)}
	f.must(f.lease.Put(t.Context(), record))
	boot, err := f.hub.Enroll(t.Context(), record.Instance())
	f.must(err)

	url := boot.Get("os-collect-config").Get("request").Get("metadata_url").Reveal().Text()
	want := `{"os-collect-config": {"polling_interval": 5, "request": {"metadata_url": "` + url +
		`"}, "collectors": ["ec2", "request", "local"]}, "role": "web", "deployments": []}` + "\n"
	if got := f.call(http.MethodGet, url, "", http.StatusOK); got != want || got != boot.Reveal().PythonJSON().Text()+"\n" {
		t.Errorf("a poll gives %s, and the boot data is %s", got, boot)
	}
}
