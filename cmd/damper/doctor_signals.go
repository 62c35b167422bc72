package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"syscall"

	"github.com/damperhq/damper/internal/guest"
	"github.com/damperhq/damper/internal/state"
)

// checkSignals calls the address that guests would. Where no daemon serves it, doctor does for that moment.
func (d *doctor) checkSignals(ctx context.Context, store *state.Store) {
	const subject, fix = "signal address", "set listen to a free HOST:PORT of this machine that guests can reach, and signal_url if they reach it by another name"
	f, err := d.guestSettings(ctx, store)
	if err != nil || f.Listen == "" && f.URL == "" {
		d.judge(subject, "there is none, and no stack waits for a guest", err, fix)
		return
	}
	host, _, _ := net.SplitHostPort(f.Listen)
	if f.Listen != "" {
		switch listener, err := f.listen(); {
		case err == nil:
			defer serveHTTP(listener, http.HandlerFunc(standInForHub))()
			f.Listen = net.JoinHostPort(host, fmt.Sprint(listener.Addr().(*net.TCPAddr).Port))
		case !errors.Is(err, syscall.EADDRINUSE) || store == nil || !store.DaemonHere():
			d.judge(subject, "", err, fix)
			return
		}
	}
	address, err := f.baseURL()
	if err == nil {
		err = callAsGuest(ctx, address)
	}
	switch {
	case err != nil && (!f.Derived || f.Cert != ""): // guests may have routes and certificates that this host lacks
		d.warn(subject, "try it from a guest with curl; if that fails too, correct signal_url, the proxy or the certificate", err.Error())
	case err == nil && f.Derived && isLoopback(host):
		d.warn(subject, fix, address+" answers, but on loopback, where no guest can reach it")
	default:
		d.judge(subject, address+" answers from this host", err, fix)
	}
}

// guestSettings returns those that the daemon would have, and fails if stacks need more.
func (d *doctor) guestSettings(ctx context.Context, store *state.Store) (f guestFlags, err error) {
	if store != nil {
		f, _, err = d.flags.guests.resolve(ctx, store)
	} else {
		f, err = d.flags.guests.over(guestFlags{Derived: true})
	}
	anotherListens := f.URL != "" && state.IsURL(d.chosenState())
	if err == nil && f.Listen == "" && !anotherListens && len(d.awaitsGuests) > 0 {
		err = fmt.Errorf("there is none, but these stacks wait for guests: %s", strings.Join(d.awaitsGuests, ", "))
	}
	return f, err
}

// unknownToken is how the hub answers a token that it has not given out.
const unknownToken = `"not found"`

func standInForHub(w http.ResponseWriter, _ *http.Request) {
	http.Error(w, unknownToken, http.StatusNotFound)
}

func callAsGuest(ctx context.Context, address string) error {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address+guest.Prefix+"doctor", nil)
	if err != nil {
		return err
	}
	response, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(request) // this host's proxy is not the guests'
	if err != nil {
		return fmt.Errorf("%s: %w", address, err)
	}
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, 1024))
	if err == nil && (response.StatusCode != http.StatusNotFound || !strings.Contains(string(body), unknownToken)) {
		err = fmt.Errorf("%s answers %s, but not as Damper does", address, response.Status)
	}
	return err
}
