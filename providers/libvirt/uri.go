package libvirt

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/damperhq/damper/internal/diag"
	"github.com/damperhq/damper/internal/value"
)

// endpoint is a libvirt URI, read.
type endpoint struct {
	transport      string // unix, tcp, tls or ssh
	host           string
	port           int
	user, password string
	driver         string // the URI that the daemon opens, such as qemu:///system
	parameters     url.Values
	unchecked      bool // the host need not prove who it is
	logins         []string
}

// parameters lists, by transport, those that take effect.
var parameters = map[string][]string{
	"unix": {"name", "socket"},
	"tcp":  {"name"},
	"tls":  {"name", "pkipath", "no_verify"},
	"ssh":  {"name", "socket", "keyfile", "sshauth", "known_hosts", "known_hosts_verify", "no_verify", "no_tty"},
}

var allLogins = []string{"agent", "privkey", "password", "keyboard-interactive"}

// parseURI quotes no more of a URI in its errors than the part at fault, since it may hold a password.
func parseURI(uri string) (*endpoint, error) {
	parsed, err := url.Parse(uri)
	if err != nil || parsed.Scheme == "" || parsed.Opaque != "" || parsed.Fragment != "" {
		return nil, errors.New("it is not a libvirt URI such as qemu:///system or qemu+ssh://user@host/system")
	}
	driver, transport, _ := strings.Cut(parsed.Scheme, "+")
	e := &endpoint{transport: transport, host: parsed.Hostname(), user: parsed.User.Username()}
	e.password, _ = parsed.User.Password()
	switch {
	case transport == "libssh" || transport == "libssh2":
		e.transport = "ssh"
	case transport == "" && e.host == "":
		e.transport = "unix"
	case transport == "":
		e.transport = "tls"
	}
	if e.parameters, err = url.ParseQuery(parsed.RawQuery); err != nil {
		return nil, errors.New("its parameters are not of the form ?key=value&key=value")
	}
	e.driver = cmp.Or(e.parameters.Get("name"), driver+"://"+strings.TrimSuffix(parsed.Path, "/"))
	port, badPort := strconv.ParseUint(cmp.Or(parsed.Port(), "0"), 10, 16)
	e.port = int(port)

	switch {
	case parameters[e.transport] == nil:
		return nil, fmt.Errorf("the transport %s is not one of unix, ssh, libssh, libssh2, tls and tcp", transport)
	case e.driver != "qemu:///system" && e.driver != "qemu:///session":
		return nil, errors.New("only the QEMU driver is supported: the URI begins with qemu, and its path is /system or /session")
	case e.transport == "unix" && parsed.Host != "":
		return nil, errors.New("a unix socket has no host")
	case e.transport != "unix" && e.host == "":
		return nil, fmt.Errorf("the transport %s needs a host", e.transport)
	case badPort != nil:
		return nil, errors.New("its port is out of range")
	case parsed.User != nil && e.transport != "ssh":
		return nil, fmt.Errorf("a user has no effect with the transport %s, since Damper does not speak SASL", e.transport)
	case e.transport == "ssh" && e.isSession() && !e.parameters.Has("socket"):
		return nil, errors.New("a session over SSH needs the parameter socket, such as /run/user/1000/libvirt/virtqemud-sock")
	}
	return e, e.readParameters()
}

func (e *endpoint) readParameters() error {
	known := parameters[e.transport]
	for _, key := range slices.Sorted(maps.Keys(e.parameters)) {
		if !slices.Contains(known, key) {
			return fmt.Errorf("the parameter %s has no effect with the transport %s%s", key, e.transport, diag.Suggest(key, known))
		}
		if len(e.parameters[key]) > 1 {
			return fmt.Errorf("the parameter %s is given twice", key)
		}
	}
	noVerify, verify := cmp.Or(e.parameters.Get("no_verify"), "0"), cmp.Or(e.parameters.Get("known_hosts_verify"), "normal")
	switch {
	case noVerify != "0" && noVerify != "1":
		return errors.New("the parameter no_verify is 0 or 1")
	case verify != "normal" && verify != "ignore":
		return errors.New("the parameter known_hosts_verify is normal or ignore; Damper never adds to the known hosts")
	case e.parameters.Get("no_tty") == "0":
		return errors.New("the parameter no_tty cannot be 0: Damper never asks for a password")
	}
	e.unchecked, e.logins = noVerify == "1" || verify == "ignore", allLogins
	if listed := e.parameters.Get("sshauth"); listed != "" {
		e.logins = strings.Split(listed, ",")
	}
	for _, login := range e.logins {
		if !slices.Contains(allLogins, login) {
			return fmt.Errorf("the parameter sshauth lists some of %s", strings.Join(allLogins, ", "))
		}
	}
	switch {
	case e.parameters.Has("known_hosts") && e.unchecked:
		return errors.New("the parameter known_hosts has no effect while the host is not verified")
	case e.parameters.Has("keyfile") && !e.allows("privkey"):
		return errors.New("the parameter keyfile has no effect unless sshauth lists privkey")
	case e.password != "" && !e.allows("password") && !e.allows("keyboard-interactive"):
		return errors.New("the password has no effect unless sshauth lists password")
	}
	return nil
}

func (e *endpoint) allows(login string) bool { return slices.Contains(e.logins, login) }
func (e *endpoint) isSession() bool          { return e.driver == "qemu:///session" }

// name is how messages and the operator's flags speak of the host.
func (e *endpoint) name() string { return cmp.Or(e.host, "localhost") }

// scrub masks the pieces of the URI that an error repeats, if the uri property that gave it is secret.
func (e *endpoint) scrub(err error, uri value.Value) error {
	if err == nil || !uri.HasSecret() {
		return err
	}
	parts := []string{e.host, e.user, e.password}
	for _, key := range []string{"socket", "keyfile", "known_hosts", "pkipath"} {
		parts = append(parts, e.parameters.Get(key))
	}
	return errors.New(value.Scrub(err.Error(), value.Strings(parts...).Secret()))
}

func hasPassword(uri string) bool {
	e, err := parseURI(uri)
	return err == nil && e.password != ""
}

// CheckURI says what is wrong with a libvirt URI, if anything.
func CheckURI(uri string) error {
	_, err := parseURI(uri)
	return err
}
