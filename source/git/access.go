package git

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"strconv"
	"strings"

	"github.com/go-git/go-git/v5/plumbing/transport"
	"github.com/go-git/go-git/v5/plumbing/transport/http"
	"github.com/go-git/go-git/v5/plumbing/transport/ssh"
	"golang.org/x/crypto/ssh/knownhosts"

	"github.com/damperhq/damper/internal/value"
)

// access is the way to a remote repository. Credentials in its URL are moved to options, so that go-git cannot print them.
type access struct {
	origin   string
	endpoint transport.Endpoint
	options  Options
	agent    *ssh.PublicKeysCallback // dialled once, since go-git never hangs up
}

func newAccess(endpoint *transport.Endpoint, options Options) (access, error) {
	a, err := locate(endpoint, options)
	if err == nil {
		_, _, err = a.credentials()
	}
	return a, err
}

// locate takes the credentials out of a URL.
func locate(endpoint *transport.Endpoint, options Options) (access, error) {
	a := access{origin: options.URL, endpoint: *endpoint, options: options}
	switch endpoint.Protocol {
	case "ssh":
		if a.endpoint.Password = ""; endpoint.Password != "" {
			a.origin = a.endpoint.String()
		}
	case "http", "https":
		if strings.ContainsAny(endpoint.Path, "?#@") {
			return a, errors.New(`the repository's URL cannot have "?", "#" or "@" after its host; percent-encode any password`)
		}
		if endpoint.Password == "" && options.Token == "" {
			a.options.Token = endpoint.User // https://TOKEN@host
		} else {
			a.options.Token, a.options.Username = cmp.Or(options.Token, endpoint.Password), cmp.Or(options.Username, endpoint.User)
		}
		a.options.Token = strings.TrimSpace(a.options.Token)
		a.endpoint.User, a.endpoint.Password = "", ""
		a.origin = a.endpoint.String()
		if endpoint.Protocol == "http" && a.options.Token != "" && !isLoopback(endpoint.Host) {
			return a, fmt.Errorf("%s is not encrypted, so no token is sent to it; use https", a.origin)
		}
	default:
		return access{}, fmt.Errorf("cannot fetch over %s; use https, ssh or a local path", endpoint.Protocol)
	}
	return a, nil
}

func isLoopback(host string) bool {
	return host == "localhost" || net.ParseIP(strings.Trim(host, "[]")).IsLoopback()
}

// credentials reads its files each time, so that a rotated key needs no restart.
func (a *access) credentials() (auth transport.AuthMethod, certificates []byte, err error) {
	if a.endpoint.Protocol == "ssh" {
		auth, err = a.sshAuth()
		return auth, nil, err
	}
	if a.options.Token != "" {
		auth = &http.BasicAuth{Username: cmp.Or(a.options.Username, "git"), Password: a.options.Token}
	}
	if a.options.CAFile != "" {
		certificates, err = os.ReadFile(a.options.CAFile)
	}
	return auth, certificates, err
}

func (a *access) sshAuth() (transport.AuthMethod, error) {
	var files []string
	if a.options.KnownHostsFile != "" {
		files = append(files, a.options.KnownHostsFile)
	}
	known, err := ssh.NewKnownHostsDb(files...)
	if err != nil {
		return nil, fmt.Errorf("read %s: %w", cmp.Or(a.options.KnownHostsFile, "known_hosts"), err)
	}
	// Without the algorithms, a server may offer a key of another type than the known one, and seem to be an impostor.
	address := net.JoinHostPort(strings.Trim(a.endpoint.Host, "[]"), strconv.Itoa(cmp.Or(a.endpoint.Port, ssh.DefaultPort)))
	hostKeys := ssh.HostKeyCallbackHelper{HostKeyCallback: known.HostKeyCallback(), HostKeyAlgorithms: known.HostKeyAlgorithms(address)}

	user := cmp.Or(a.endpoint.User, a.options.Username, ssh.DefaultUsername)
	if a.options.SSHKeyFile == "" {
		if a.agent == nil {
			if a.agent, err = ssh.NewSSHAgentAuth(user); err != nil {
				return nil, fmt.Errorf("no SSH key is given, and ssh-agent is out of reach: %w", err)
			}
		}
		return &ssh.PublicKeysCallback{User: user, Callback: a.agent.Callback, HostKeyCallbackHelper: hostKeys}, nil
	}
	key, err := ssh.NewPublicKeysFromFile(user, a.options.SSHKeyFile, "")
	if err != nil {
		return nil, fmt.Errorf("%s must hold a private key with no passphrase: %w", a.options.SSHKeyFile, err)
	}
	key.HostKeyCallbackHelper = hostKeys
	return key, nil
}

// explain returns an error of one line that says what to fix, and is free of the token, which a server may echo.
func (a *access) explain(err error) error {
	hostKey, badHostKey := errors.AsType[*knownhosts.KeyError](err)
	switch {
	case errors.Is(err, context.Canceled):
		return context.Canceled
	case errors.Is(err, transport.ErrEmptyRemoteRepository):
		return errNoCommits
	case errors.Is(err, transport.ErrAuthenticationRequired) && a.options.Token == "":
		return errors.New("the server asks for a token, and none is given")
	case errors.Is(err, transport.ErrAuthenticationRequired), errors.Is(err, transport.ErrAuthorizationFailed):
		return errors.New("the server refuses access; check the token")
	case badHostKey && len(hostKey.Want) == 0:
		return fmt.Errorf("%s is not among the known hosts; check its key and add it", a.endpoint.Host)
	case badHostKey:
		return fmt.Errorf("the key of %s is not the one at %s:%d", a.endpoint.Host, hostKey.Want[0].Filename, hostKey.Want[0].Line)
	}
	message, _, _ := strings.Cut(value.Scrub(err.Error(), value.String(a.options.Token).Secret()), "\n")
	return fmt.Errorf("%.300s", message)
}
