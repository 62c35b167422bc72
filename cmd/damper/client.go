package main

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/url"
	"os"
	"strings"

	"github.com/damperhq/damper/internal/api"
	"github.com/damperhq/damper/internal/server"
	"github.com/damperhq/damper/internal/state"
	"github.com/spf13/cobra"
)

// clientFlags say which daemon a command talks to, if it is not the one on this host.
type clientFlags struct{ url, tokenFile, caFile string }

// overAPI makes cmd one that works through the API.
func (a *app) overAPI(cmd *cobra.Command, run func(*cobra.Command, *api.Client) error) *cobra.Command {
	var f clientFlags
	cmd.Flags().StringVar(&f.url, "api-url", "", "URL of a daemon's API, in place of the state (default $DAMPER_API_URL)")
	cmd.Flags().StringVar(&f.tokenFile, "api-token-file", "", "file with a token for that API (default $DAMPER_API_TOKEN)")
	cmd.Flags().StringVar(&f.caFile, "api-ca-file", "", "certificates to trust for that API, besides the system's (default $DAMPER_API_CA_FILE)")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		client, done, err := a.connect(cmd, f)
		if err != nil {
			return err
		}
		defer done()
		return run(cmd, client)
	}
	return cmd
}

// connect tries a URL if there is one, then the daemon's socket, and else serves the state by itself.
func (a *app) connect(cmd *cobra.Command, f clientFlags) (client *api.Client, done func(), err error) {
	if a.stateDir == "" {
		f.url = cmp.Or(f.url, os.Getenv("DAMPER_API_URL"))
	}
	switch {
	case f.url != "" && a.stateDir != "":
		return nil, nil, errors.New("pass --state or --api-url, and not both")
	case f.url != "":
		client, err = f.remote()
		return client, func() {}, err
	case f.tokenFile != "" || f.caFile != "":
		return nil, nil, errors.New("--api-token-file and --api-ca-file go with --api-url")
	}
	// The folder that goes with a database's URL may be another state's as well.
	if dir, err := a.statePath(); err == nil && !state.IsURL(a.chosenState()) {
		if client := server.DialLocally(cmd.Context(), dir); client != nil {
			return client, func() {}, nil
		}
	}
	store, err := a.openState(cmd.Context(), false)
	if err != nil {
		return nil, nil, err
	}
	return server.New(server.Options{Store: store, Log: quiet(cmd)}).Client(), func() { _ = store.Close() }, nil
}

func (f clientFlags) remote() (*api.Client, error) {
	address, err := privateURL("--api-url", f.url)
	if err != nil {
		return nil, err
	}
	token := strings.TrimSpace(os.Getenv("DAMPER_API_TOKEN"))
	if f.tokenFile != "" {
		if token, err = readSecretFile("--api-token-file", f.tokenFile); err != nil {
			return nil, err
		}
	}
	if token == "" {
		return nil, errors.New("the API needs a token: pass --api-token-file, or set DAMPER_API_TOKEN")
	}
	transport := &http.Transport{Proxy: http.ProxyFromEnvironment}
	if file := cmp.Or(f.caFile, os.Getenv("DAMPER_API_CA_FILE")); file != "" {
		certificates, err := os.ReadFile(file)
		if err != nil {
			return nil, err
		}
		system, _ := x509.SystemCertPool() // there may be none
		roots := cmp.Or(system, x509.NewCertPool())
		if !roots.AppendCertsFromPEM(certificates) {
			return nil, fmt.Errorf("%s holds no certificate in PEM", file)
		}
		transport.TLSClientConfig = &tls.Config{RootCAs: roots}
	}
	return &api.Client{URL: address.String(), Token: token, Transport: transport}, nil
}

// privateURL takes a URL to which secrets can be sent.
func privateURL(flag, text string) (*url.URL, error) {
	parsed, err := url.Parse(text)
	switch {
	case err != nil || parsed.Host == "" || parsed.Scheme != "https" && parsed.Scheme != "http":
		return nil, fmt.Errorf("%s takes a URL that starts with https://", flag)
	case parsed.User != nil || parsed.RawQuery != "" || parsed.Fragment != "":
		return nil, fmt.Errorf("%s takes a URL with no user, query or fragment", flag)
	case parsed.Scheme == "http" && !isLoopback(parsed.Hostname()):
		return nil, fmt.Errorf("%s takes http:// only for this host, since tokens would travel in the clear", flag)
	}
	return parsed, nil
}

func isLoopback(host string) bool { return host == "localhost" || net.ParseIP(host).IsLoopback() }

// quiet is the log of a command that serves itself, which has only failures to tell.
func quiet(cmd *cobra.Command) *slog.Logger {
	return slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), &slog.HandlerOptions{Level: slog.LevelError}))
}
