package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"

	"github.com/damperhq/damper/internal/guest"
	"github.com/damperhq/damper/internal/state"
)

// checkSignals calls the address that guests would. Where no daemon serves it, doctor does for that moment.
func (d *doctor) checkSignals(ctx context.Context, store *state.Store) {
	const subject, fix = "signal address", "set listen to a free HOST:PORT of this machine that guests can reach, and signal_url if they reach it by another name"
	f, remembered := d.flags.guests, guestFlags{}
	var err error
	if store != nil {
		f, remembered, err = f.resolve(ctx, store)
	} else {
		f, err = f.over(guestFlags{Derived: true})
	}
	if f.Listen == "" && len(d.awaitsGuests) > 0 {
		err = errors.Join(err, fmt.Errorf("there is none, but these stacks wait for guests: %s", strings.Join(d.awaitsGuests, ", ")))
	}
	if f.Listen == "" || err != nil {
		d.judge(subject, "there is none, and no stack waits for a guest", err, fix)
		return
	}
	if store == nil || !store.DaemonRunning() || f.Listen != remembered.Listen {
		listener, err := f.listen()
		if err != nil {
			d.judge(subject, "", err, fix)
			return
		}
		defer serveHTTP(listener, http.HandlerFunc(standInForHub))()
		host, _, _ := net.SplitHostPort(f.Listen)
		f.Listen = net.JoinHostPort(host, fmt.Sprint(listener.Addr().(*net.TCPAddr).Port))
	}
	address, err := f.baseURL()
	if err == nil {
		err = callAsGuest(ctx, address)
	}
	host, _, _ := net.SplitHostPort(f.Listen)
	switch {
	case err != nil && (!f.Derived || f.Cert != ""): // guests may have routes and certificates that this host lacks
		d.warn(subject, "try it from a guest with curl; if that fails too, correct signal_url, the proxy or the certificate", err.Error())
	case err == nil && f.Derived && (host == "localhost" || net.ParseIP(host).IsLoopback()):
		d.warn(subject, fix, address+" answers, but on loopback, where no guest can reach it")
	default:
		d.judge(subject, address+" answers from this host", err, fix)
	}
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
