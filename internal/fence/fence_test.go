package fence

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"net/http/httptrace"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

func TestAFenceHoldsUntilItsDeadlineAndIsNeverMended(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := New(time.Now().Add(time.Minute))
		ctx, unbind := f.Bind(t.Context())
		defer unbind()
		if err := f.Extend(time.Now().Add(time.Hour)); err != nil {
			t.Fatal(err)
		}
		if time.Sleep(time.Hour - time.Second); f.Err() != nil || ctx.Err() != nil {
			t.Error("it broke early")
		}
		<-ctx.Done()
		if f.Extend(time.Now().Add(time.Hour)) == nil || f.Err() == nil || !errors.Is(context.Cause(ctx), ErrBroken) {
			t.Error("it holds past its deadline")
		}
	})
}

// overslept is how a process finds its fence on waking: the time has passed, and no timer has fired.
func (f *Fence) overslept() {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.until = time.Now()
}

func TestARequestThatWasAboutToLeaveStaysHome(t *testing.T) {
	for name, start := range map[string]func(*httptest.Server){
		"http":   (*httptest.Server).Start,
		"https":  (*httptest.Server).StartTLS,
		"http/2": func(s *httptest.Server) { s.EnableHTTP2 = true; s.StartTLS() },
	} {
		t.Run(name, func(t *testing.T) {
			var arrived atomic.Int32
			server := httptest.NewUnstartedServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { arrived.Add(1) }))
			start(server)
			base := http.DefaultTransport.(*http.Transport).Clone()
			base.TLSClientConfig = server.Client().Transport.(*http.Transport).TLSClientConfig
			client := http.Client{Transport: Transport(base)}
			send := func(f *Fence, lastMoment func()) error {
				ctx, unbind := f.Bind(t.Context())
				defer unbind()
				ctx = httptrace.WithClientTrace(context.WithoutCancel(ctx), &httptrace.ClientTrace{WroteHeaderField: func(string, []string) { lastMoment() }})
				request, _ := http.NewRequestWithContext(ctx, http.MethodDelete, server.URL, nil)
				response, err := client.Do(request)
				if err == nil {
					err = response.Body.Close()
				}
				return err
			}

			old, next := New(time.Now().Add(time.Hour)), New(time.Now().Add(time.Hour))
			errs := []error{send(old, func() {}), send(old, old.overslept), send(old, func() {}), send(next, func() {})}
			server.Close()
			if errs[0] != nil || errs[1] == nil || !errors.Is(errs[2], ErrBroken) || errs[3] != nil || arrived.Load() != 2 {
				t.Errorf("%d requests arrived, want the first and the last: %v", arrived.Load(), errs)
			}
		})
	}
}
