package main

import (
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"strings"

	"github.com/damperhq/damper/internal/metrics"
	"github.com/damperhq/damper/internal/server"
	"github.com/damperhq/damper/internal/web"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

const shortestWebhookSecret = 16

// apiFlags say who can reach the API. With none of them, that is whoever can read the state's folder.
type apiFlags struct {
	flags                  *pflag.FlagSet
	listen, url, cert, key string
	webhookSecretFile      string
	oidc                   server.OIDC
	oidcSecretFile         string
}

func (f *apiFlags) register(cmd *cobra.Command) {
	f.flags = pflag.NewFlagSet("api", pflag.ContinueOnError)
	f.flags.StringVar(&f.listen, "api-listen", "", "HOST:PORT at which to serve the page, the API, metrics and webhooks (default: none)")
	f.flags.StringVar(&f.url, "api-url", "", "the URL by which browsers reach --api-listen, as through a proxy")
	f.flags.StringVar(&f.cert, "api-tls-cert", "", "certificate file, to serve --api-listen over TLS")
	f.flags.StringVar(&f.key, "api-tls-key", "", "key file for --api-tls-cert")
	f.flags.StringVar(&f.webhookSecretFile, "webhook-secret-file", "", "file with the secret of a forge's push webhook")
	f.flags.StringVar(&f.oidc.Issuer, "oidc-issuer", "", "URL of the OpenID provider at which people sign in")
	f.flags.StringVar(&f.oidc.ClientID, "oidc-client-id", "", "what that provider calls Damper")
	f.flags.StringVar(&f.oidcSecretFile, "oidc-client-secret-file", "", "file with the client's secret (default: a public client)")
	f.flags.StringSliceVar(&f.oidc.Scopes, "oidc-scope", []string{"email", "profile"}, "scopes to ask for besides openid")
	f.flags.StringVar(&f.oidc.RoleClaim, "oidc-role-claim", "groups", "the claim that decides a person's role")
	f.flags.StringArrayVar(&f.oidc.Operators, "oidc-operator", nil, "a value of that claim which makes an operator; may be repeated")
	f.flags.StringArrayVar(&f.oidc.Viewers, "oidc-viewer", nil, "a value of that claim which makes a viewer; may be repeated")
	cmd.Flags().AddFlagSet(f.flags)
}

func (f *apiFlags) check() error {
	_, err := f.options()
	return err
}

// idle fails if a flag with a prefix is set, although the one that it needs is not.
func (f *apiFlags) idle(prefix, needed string) (err error) {
	f.flags.VisitAll(func(flag *pflag.Flag) {
		if strings.HasPrefix(flag.Name, prefix) && flag.Value.String() != flag.DefValue {
			err = fmt.Errorf("--%s does nothing without --%s", flag.Name, needed)
		}
	})
	return err
}

func (f *apiFlags) options() (options server.Options, err error) {
	if f.listen == "" {
		return options, f.idle("", "api-listen")
	}
	if f.url != "" {
		if options.URL, err = privateURL("--api-url", f.url); err != nil {
			return options, err
		}
		if strings.Trim(options.URL.Path, "/") != "" {
			return options, errors.New("--api-url takes no path: give Damper a host name or a port of its own")
		}
	}
	if err := f.checkListener(options.URL != nil && options.URL.Scheme == "https"); err != nil {
		return options, err
	}
	if f.webhookSecretFile != "" {
		if options.WebhookSecret, err = readSecretFile("--webhook-secret-file", f.webhookSecretFile); err != nil {
			return options, err
		}
		if len(options.WebhookSecret) < shortestWebhookSecret {
			return options, fmt.Errorf("the secret in %s is shorter than %d characters", f.webhookSecretFile, shortestWebhookSecret)
		}
	}
	if f.oidc.Issuer == "" {
		return options, f.idle("oidc-", "oidc-issuer")
	}
	options.OIDC = &f.oidc
	return options, f.checkOIDC()
}

func (f *apiFlags) checkListener(proxied bool) error {
	host, _, err := net.SplitHostPort(f.listen)
	switch {
	case err != nil:
		return fmt.Errorf("--api-listen takes HOST:PORT: %w", err)
	case (f.cert == "") != (f.key == ""):
		return errors.New("--api-tls-cert and --api-tls-key go together")
	case f.cert != "":
		if _, err := tls.LoadX509KeyPair(f.cert, f.key); err != nil {
			return fmt.Errorf("--api-tls-cert and --api-tls-key: %w", err)
		}
	case !proxied && !isLoopback(host):
		return fmt.Errorf("at %s, tokens would travel in the clear: pass --api-tls-cert, or the https:// URL of a proxy as --api-url", f.listen)
	}
	return nil
}

func (f *apiFlags) checkOIDC() error {
	_, err := privateURL("--oidc-issuer", f.oidc.Issuer)
	switch {
	case err != nil:
	case f.url == "":
		err = errors.New("--oidc-issuer needs --api-url, to which the provider sends people back")
	case f.oidc.ClientID == "":
		err = errors.New("--oidc-issuer needs --oidc-client-id")
	case len(f.oidc.Operators)+len(f.oidc.Viewers) == 0:
		err = errors.New("--oidc-issuer needs --oidc-operator or --oidc-viewer, or nobody could sign in")
	case f.oidcSecretFile != "":
		f.oidc.ClientSecret, err = readSecretFile("--oidc-client-secret-file", f.oidcSecretFile)
	}
	return err
}

func (f *apiFlags) attach(s *service) error {
	options, err := f.options()
	if err != nil {
		return err
	}
	options.Store, options.Log, options.Healthy, options.Page = s.store, s.log, s.health, web.Handler()
	meter := metrics.New(s.store, version())
	for _, f := range s.followers {
		meter.Watch(f.Daemon)
	}
	options.Metrics = meter.Handler()
	served := server.New(options)
	stop, err := served.ServeLocally()
	if err != nil {
		return fmt.Errorf("serve the socket in %s: %w", s.store.Dir(), err)
	}
	if s.onClose(stop); f.listen == "" {
		return nil
	}
	listener, err := server.Listen(f.listen, f.cert, f.key)
	if err != nil {
		return fmt.Errorf("--api-listen: %w", err)
	}
	s.onClose(server.Serve(listener, served.Handler()))
	s.log.Info("serving the API", "address", listener.Addr().String(), "tls", f.cert != "")
	return nil
}
