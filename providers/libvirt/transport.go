package libvirt

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/user"
	"path/filepath"
	"strconv"

	"github.com/damperhq/damper/internal/remote"
)

const (
	tcpPort = 16509
	tlsPort = 16514
)

// dial opens a stream to the daemon. Keys and certificates are read each time, so that new ones need no restart.
func (e *endpoint) dial(ctx context.Context, knownHosts []string) (net.Conn, error) {
	var dialer net.Dialer
	switch e.transport {
	case "unix":
		return e.dialSocket(ctx, dialer.DialContext)
	case "tcp":
		return dialer.DialContext(ctx, "tcp", e.address(tcpPort))
	case "tls":
		return e.dialTLS(ctx)
	}
	return e.dialSSH(ctx, knownHosts)
}

func (e *endpoint) address(defaultPort int) string {
	return net.JoinHostPort(e.host, strconv.Itoa(cmp.Or(e.port, defaultPort)))
}

// dialSocket tries the socket of libvirtd, and then that of virtqemud, which takes its place on newer hosts.
func (e *endpoint) dialSocket(ctx context.Context, dial func(context.Context, string, string) (net.Conn, error)) (net.Conn, error) {
	if socket := e.parameters.Get("socket"); socket != "" {
		return dial(ctx, "unix", socket)
	}
	dir := "/var/run/libvirt"
	if e.isSession() {
		cache, _ := os.UserCacheDir() // with none, the dial fails and says where it looked
		dir = cmp.Or(os.Getenv("XDG_RUNTIME_DIR"), cache) + "/libvirt"
	}
	stream, err := dial(ctx, "unix", dir+"/libvirt-sock")
	if err != nil {
		if stream, modular := dial(ctx, "unix", dir+"/virtqemud-sock"); modular == nil {
			return stream, nil
		}
	}
	return stream, err
}

func (e *endpoint) dialSSH(ctx context.Context, knownHosts []string) (net.Conn, error) {
	keyFile := e.parameters.Get("keyfile")
	config := remote.Config{
		Host: e.host, Port: e.port, User: e.user, Trust: remote.Trust{Any: e.unchecked, Files: knownHosts},
		Credentials: remote.Credentials{KeyFile: keyFile, HomeKeys: keyFile == "" && e.allows("privkey"), Agent: e.allows("agent"), Password: e.password},
	}
	if file := e.parameters.Get("known_hosts"); file != "" {
		config.Trust.Files = []string{file}
	}
	if config.User == "" {
		current, err := user.Current()
		if err != nil {
			return nil, err
		}
		config.User = current.Username
	}
	client, err := remote.Dial(ctx, config)
	if err != nil {
		return nil, err
	}
	stream, err := e.dialSocket(ctx, client.DialContext)
	if err != nil {
		client.Close()
		return nil, fmt.Errorf("logged in, but cannot reach libvirt's socket: libvirtd must run, %s must be allowed to use it, and sshd must allow forwarding: %w", config.User, err)
	}
	return tunnel{stream, client}, nil
}

// tunnel is a stream that has an SSH connection to itself.
type tunnel struct {
	net.Conn
	client io.Closer
}

func (t tunnel) Close() error { return t.client.Close() }

func (e *endpoint) dialTLS(ctx context.Context) (net.Conn, error) {
	config, err := e.tlsConfig()
	if err != nil {
		return nil, err
	}
	stream, err := (&tls.Dialer{Config: config}).DialContext(ctx, "tcp", e.address(tlsPort))
	if err != nil {
		return nil, err
	}
	defer context.AfterFunc(ctx, func() { stream.Close() })()
	// The daemon sends one byte to say that it accepts our certificate.
	var verdict [1]byte
	if _, err := io.ReadFull(stream, verdict[:]); err != nil || verdict[0] != 1 {
		stream.Close()
		return nil, errors.Join(errors.New("the host does not accept the client certificate"), err)
	}
	return stream, nil
}

// tlsConfig reads certificates from where libvirt's own client does.
func (e *endpoint) tlsConfig() (*tls.Config, error) {
	authority, certificate, key := "/etc/pki/CA/cacert.pem", "/etc/pki/libvirt/clientcert.pem", "/etc/pki/libvirt/private/clientkey.pem"
	dir := e.parameters.Get("pkipath")
	if home, err := os.UserHomeDir(); dir == "" && err == nil {
		if _, err := os.Stat(filepath.Join(home, ".pki/libvirt/clientcert.pem")); err == nil {
			dir = filepath.Join(home, ".pki/libvirt")
		}
	}
	if dir != "" {
		authority, certificate, key = filepath.Join(dir, "cacert.pem"), filepath.Join(dir, "clientcert.pem"), filepath.Join(dir, "clientkey.pem")
	}
	pair, err := tls.LoadX509KeyPair(certificate, key)
	if err != nil {
		return nil, fmt.Errorf("read the client certificate: %w", err)
	}
	config := &tls.Config{Certificates: []tls.Certificate{pair}, RootCAs: x509.NewCertPool(), InsecureSkipVerify: e.unchecked}
	if e.unchecked {
		return config, nil
	}
	pem, err := os.ReadFile(authority)
	if err == nil && !config.RootCAs.AppendCertsFromPEM(pem) {
		err = fmt.Errorf("%s holds no certificate", authority)
	}
	return config, err
}
