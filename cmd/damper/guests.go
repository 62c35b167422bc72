package main

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/damperhq/damper/internal/guest"
	"github.com/damperhq/damper/internal/state"
	"github.com/spf13/cobra"
)

const guestSetting = "guests"

// guestFlags say where guests call back. The state remembers them, because
// the URL is in the user data of servers, and a new one would replace them.
type guestFlags struct {
	Listen string `json:"listen"`
	URL    string `json:"url"`
	Cert   string `json:"cert"`
	Key    string `json:"key"`
	// Derived means that URL follows from Listen.
	Derived bool `json:"derived"`
}

func (f *guestFlags) register(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.Listen, "listen", "", "HOST:PORT at which guests signal and poll (default: as last time)")
	cmd.Flags().StringVar(&f.URL, "signal-url", "", "the URL by which guests reach --listen, if it is not the same")
	cmd.Flags().StringVar(&f.Cert, "tls-cert", "", "certificate file, to serve guests over TLS")
	cmd.Flags().StringVar(&f.Key, "tls-key", "", "key file for --tls-cert")
	cmd.MarkFlagsRequiredTogether("tls-cert", "tls-key")
}

// over returns the flags that were given, and otherwise those that are remembered.
func (f guestFlags) over(remembered guestFlags) (guestFlags, error) {
	host, port, err := net.SplitHostPort(f.Listen)
	if f.Listen != "" && err != nil {
		return f, fmt.Errorf("--listen takes HOST:PORT: %w", err)
	}
	if parsed, err := url.Parse(f.URL); f.URL != "" && (err != nil || parsed.Host == "" || parsed.Scheme != "http" && parsed.Scheme != "https") {
		return f, errors.New("--signal-url takes a URL that starts with http:// or https://")
	}
	if (f.Cert == "") != (f.Key == "") { // cobra holds only the command line to that, and not the config
		return f, errors.New("--tls-cert and --tls-key go together")
	}
	if oldHost, _, _ := net.SplitHostPort(remembered.Listen); f.Listen == "" || port == "0" && host == oldHost && remembered.Listen != "" {
		f.Listen = remembered.Listen
		if f.Cert == "" {
			f.Cert, f.Key = remembered.Cert, remembered.Key
		}
	}
	if f.URL == "" && !remembered.Derived {
		f.URL = remembered.URL
	}
	f.Derived = f.URL == ""
	return f, nil
}

func (f guestFlags) check() error {
	if _, err := f.over(guestFlags{}); err != nil || f.Cert == "" {
		return err
	}
	if _, err := tls.LoadX509KeyPair(f.Cert, f.Key); err != nil {
		return fmt.Errorf("--tls-cert and --tls-key: %w", err)
	}
	return nil
}

func (f guestFlags) baseURL() (string, error) {
	if !f.Derived || f.Listen == "" {
		return strings.TrimSuffix(f.URL, "/"), nil
	}
	scheme := "http"
	if f.Cert != "" {
		scheme = "https"
	}
	host, port, err := net.SplitHostPort(f.Listen)
	if host == "" || net.ParseIP(host).IsUnspecified() {
		host, err = os.Hostname()
	}
	return scheme + "://" + net.JoinHostPort(host, port), err
}

func (f guestFlags) resolve(ctx context.Context, store *state.Store) (resolved, remembered guestFlags, err error) {
	remembered = guestFlags{Derived: true}
	if err = store.Setting(ctx, guestSetting, &remembered); err == nil && store.Shared() {
		remembered, err = remembered.urlAlone()
	}
	if err == nil {
		resolved, err = f.over(remembered)
	}
	if err == nil && store.Shared() && resolved.Derived && resolved.Listen != "" {
		err = errors.New("with PostgreSQL, --listen needs --signal-url: the one address by which guests reach any daemon")
	}
	return resolved, remembered, err
}

// urlAlone is what the hosts of a shared state have in common. Each listens in its own way, or not at all.
func (f guestFlags) urlAlone() (guestFlags, error) {
	url, err := f.baseURL()
	return guestFlags{URL: url, Derived: url == ""}, err
}

// foreseenURL returns the URL that an apply with these flags would give to guests.
func (f guestFlags) foreseenURL(ctx context.Context, store *state.Store) (string, error) {
	resolved, _, err := f.resolve(ctx, store)
	if err != nil {
		return "", err
	}
	return resolved.baseURL()
}

// guestServer is the side of Damper that guests see.
type guestServer struct {
	hub   *guest.Hub
	url   string
	deaf  bool
	close func()
}

// serve listens for guests, if there is an address. With shared, a daemon on the same state may do it instead.
func (f guestFlags) serve(ctx context.Context, store *state.Store, shared bool) (*guestServer, error) {
	f, remembered, err := f.resolve(ctx, store)
	if err != nil {
		return nil, err
	}
	if store.Shared() && shared && strings.TrimSuffix(f.URL, "/") != remembered.URL && store.DaemonRunning() {
		return nil, fmt.Errorf("the daemons that run give guests the URL %q; stop them to change it", remembered.URL)
	}
	server := &guestServer{deaf: f.Listen == "" && (f.URL == "" || !store.Shared()), close: func() {}}
	var listener net.Listener
	if f.Listen != "" && (!shared || f.Listen != remembered.Listen || !store.DaemonRunning()) {
		if listener, err = f.listen(); err != nil {
			return nil, fmt.Errorf("listen for guests: %w", err)
		}
		host, _, _ := net.SplitHostPort(f.Listen)
		f.Listen = net.JoinHostPort(host, fmt.Sprint(listener.Addr().(*net.TCPAddr).Port))
	}
	if server.url, err = f.baseURL(); err == nil && f != remembered {
		err = store.Remember(ctx, guestSetting, f)
	}
	server.hub = guest.New(store, server.url)
	if listener != nil {
		server.close = serveHTTP(listener, server.hub.Handler())
	}
	if err != nil {
		server.close()
	}
	return server, err
}

func (f guestFlags) listen() (net.Listener, error) {
	if f.Cert == "" {
		return net.Listen("tcp", f.Listen)
	}
	certificate, err := tls.LoadX509KeyPair(f.Cert, f.Key)
	if err != nil {
		return nil, err
	}
	return tls.Listen("tcp", f.Listen, &tls.Config{Certificates: []tls.Certificate{certificate}})
}

// serveHTTP serves in the background until stop is called.
func serveHTTP(listener net.Listener, handler http.Handler) (stop func()) {
	server := &http.Server{
		Handler: handler, ErrorLog: log.New(io.Discard, "", 0), // port scanners are not news
		ReadHeaderTimeout: 10 * time.Second, ReadTimeout: time.Minute, WriteTimeout: time.Minute, IdleTimeout: time.Minute,
	}
	go func() { _ = server.Serve(listener) }() // it ends only when it is told to
	return func() {
		ctx, cancel := context.WithTimeout(context.Background(), time.Second)
		defer cancel()
		_ = server.Shutdown(ctx)
	}
}
