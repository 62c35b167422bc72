package server

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/user"
	"path/filepath"
	"strconv"

	"github.com/damperhq/damper/internal/api"
	"github.com/google/renameio/v2"
)

const (
	socketFile = "damper.sock"
	// keyFile proves that a caller can read the state's folder. Reaching the socket does not: a blueprint's
	// script runs as the daemon's user, and most kernels can keep it from files but not from sockets.
	keyFile    = "damper.sock.key"
	sudoHeader = "Damper-Sudo-User"
	// longestSocketPath is what every system takes.
	longestSocketPath = 100
	localURL          = "http://localhost"
)

// ServeLocally serves the socket in the state's folder until stop is called.
// Its callers are operators, and are known by their user.
func (s *Server) ServeLocally() (stop func(), err error) {
	dir, key := s.Store.Dir(), rand.Text()
	if other, err := dialSocket(context.Background(), dir); err == nil { // a daemon that shares the folder serves it
		return func() {}, other.Close()
	}
	socket := filepath.Join(dir, socketFile)
	if err := os.Remove(socket); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	if err := renameio.WriteFile(filepath.Join(dir, keyFile), []byte(key), 0o600); err != nil {
		return nil, err
	}
	listener, err := atSocket(dir, func(path string) (*net.UnixListener, error) { return net.ListenUnix("unix", &net.UnixAddr{Name: path}) })
	if err != nil {
		return nil, err
	}
	listener.SetUnlinkOnClose(false) // the path that it knows may no longer lead there
	if err := os.Chmod(socket, 0o600); err != nil {
		return nil, errors.Join(err, listener.Close())
	}
	stopServing := Serve(listener, s.shield(s.routes(func(r *http.Request) (api.Identity, error) {
		if !sameSecret(bearer(r), key) {
			return api.Identity{}, refuse(http.StatusUnauthorized, "send the content of %s as the token", keyFile)
		}
		uid, err := peerUser(r.Context().Value(connKey{}).(*net.UnixConn))
		return localIdentity(uid, r.Header.Get(sudoHeader)), err
	})))
	return func() {
		_, _ = os.Remove(socket), os.Remove(filepath.Join(dir, keyFile)) // the next start clears away what is left
		stopServing()
	}, nil
}

// atSocket reaches the socket even in a folder whose path is too long for a socket's address.
func atSocket[T any](dir string, use func(path string) (T, error)) (none T, err error) {
	if path := filepath.Join(dir, socketFile); len(path) <= longestSocketPath {
		return use(path)
	}
	folder, err := os.Open(dir)
	if err != nil {
		return none, err
	}
	defer folder.Close()
	return use(fmt.Sprintf("/proc/self/fd/%d/%s", folder.Fd(), socketFile))
}

func dialSocket(ctx context.Context, dir string) (net.Conn, error) {
	return atSocket(dir, func(path string) (net.Conn, error) { return new(net.Dialer).DialContext(ctx, "unix", path) })
}

// Me is the user who runs this process.
func Me() api.Identity { return localIdentity(os.Geteuid(), os.Getenv("SUDO_USER")) }

// localIdentity takes the caller's word for who ran sudo, and so names the user as well.
func localIdentity(uid int, sudoer string) api.Identity {
	name := strconv.Itoa(uid)
	if known, err := user.LookupId(name); err == nil {
		name = known.Username
	}
	if sudoer != "" && sudoer != name && checkText("", sudoer, longestName) == nil {
		name += " (sudo by " + sudoer + ")"
	}
	return api.Identity{Name: name, Role: api.Operator, Via: api.Locally}
}

// DialLocally returns a client of the daemon that serves the socket in dir, or nil if none can be reached there.
func DialLocally(ctx context.Context, dir string) *api.Client {
	conn, err := dialSocket(ctx, dir)
	if err != nil {
		return nil
	}
	defer conn.Close()
	key, err := os.ReadFile(filepath.Join(dir, keyFile))
	if err != nil {
		return nil
	}
	return &api.Client{
		URL: localURL, Token: string(key), Header: http.Header{sudoHeader: {os.Getenv("SUDO_USER")}},
		Transport: &http.Transport{DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) { return dialSocket(ctx, dir) }},
	}
}

// Client returns a client that this process serves by itself, as the user who runs it.
func (s *Server) Client() *api.Client {
	me := Me()
	routes := s.routes(func(*http.Request) (api.Identity, error) { return me, nil })
	return &api.Client{URL: localURL, Transport: inProcess{s.shield(routes)}}
}

type inProcess struct{ http.Handler }

func (p inProcess) RoundTrip(r *http.Request) (*http.Response, error) {
	recorder := httptest.NewRecorder()
	p.ServeHTTP(recorder, r.Clone(r.Context()))
	return recorder.Result(), nil
}
