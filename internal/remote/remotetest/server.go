// Package remotetest serves SSH on loopback, for tests.
package remotetest

import (
	"bytes"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"encoding/pem"
	"errors"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"
)

// The one account of a Server.
const (
	User     = "deploy"
	Password = "CANARY-password"
)

// Server runs commands as the test's own user, each in a session of its own, as sshd does.
type Server struct {
	Host         string
	Port         int
	Key, KeyFile string // the private key that lets User in
	KnownHosts   string // a file with only one of the server's two keys, which clients do not prefer
	Home         string // also the folder for temporary files; its bin folder leads PATH
	// Terminal, if set, serves the sessions that ask for a terminal. command is empty for a shell.
	Terminal func(command string, stream io.ReadWriter)

	mutex       sync.Mutex
	commands    []string
	connections sync.Map
	open        atomic.Int64
}

// Start serves until the test ends.
func Start(t testing.TB) *Server {
	t.Helper()
	s := &Server{Host: "127.0.0.1", Home: t.TempDir()}
	user, key := NewKey(t)
	host, _ := NewKey(t)
	preferred, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	check(t, err)
	second, err := ssh.NewSignerFromKey(preferred)
	check(t, err)
	admit := func(c ssh.ConnMetadata, ok bool) (*ssh.Permissions, error) {
		if !ok || c.User() != User {
			return nil, errors.New("refused")
		}
		return &ssh.Permissions{}, nil
	}
	config := &ssh.ServerConfig{
		PublicKeyCallback: func(c ssh.ConnMetadata, key ssh.PublicKey) (*ssh.Permissions, error) {
			return admit(c, bytes.Equal(key.Marshal(), user.PublicKey().Marshal()))
		},
		PasswordCallback: func(c ssh.ConnMetadata, password []byte) (*ssh.Permissions, error) {
			return admit(c, string(password) == Password)
		},
	}
	config.AddHostKey(host)
	config.AddHostKey(second)

	listener, err := net.Listen("tcp", net.JoinHostPort(s.Host, "0"))
	check(t, err)
	t.Cleanup(func() {
		listener.Close()
		s.HangUp()
	})
	s.Port, s.Key = listener.Addr().(*net.TCPAddr).Port, key
	s.KeyFile, s.KnownHosts = File(t, key), File(t, knownhosts.Line([]string{s.Address()}, host.PublicKey())+"\n")
	go func() {
		for socket, err := listener.Accept(); err == nil; socket, err = listener.Accept() {
			go s.serve(socket, config)
		}
	}()
	return s
}

// Address returns the host and port.
func (s *Server) Address() string { return net.JoinHostPort(s.Host, strconv.Itoa(s.Port)) }

// Open counts the connections that have not ended.
func (s *Server) Open() int { return int(s.open.Load()) }

// Commands returns the command lines that clients have asked for.
func (s *Server) Commands() []string {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return s.commands
}

// HangUp cuts every connection.
func (s *Server) HangUp() {
	for socket := range s.connections.Range {
		socket.(net.Conn).Close()
	}
}

func (s *Server) serve(socket net.Conn, config *ssh.ServerConfig) {
	s.open.Add(1)
	defer s.open.Add(-1)
	s.connections.Store(socket, nil)
	defer socket.Close()
	_, offers, requests, err := ssh.NewServerConn(socket, config)
	if err != nil {
		return
	}
	go ssh.DiscardRequests(requests)
	for offer := range offers {
		if offer.ChannelType() != "session" {
			_ = offer.Reject(ssh.Prohibited, "no forwarding")
		} else if channel, requests, err := offer.Accept(); err == nil {
			go s.session(channel, requests)
		}
	}
}

func (s *Server) session(channel ssh.Channel, requests <-chan *ssh.Request) {
	defer channel.Close()
	terminal := false
	for request := range requests {
		if request.Type == "pty-req" {
			terminal = s.Terminal != nil
			_ = request.Reply(terminal, nil)
			continue
		}
		var payload struct{ Command string }
		_ = ssh.Unmarshal(request.Payload, &payload)
		_ = request.Reply(true, nil)
		go ssh.DiscardRequests(requests)
		s.mutex.Lock()
		s.commands = append(s.commands, payload.Command)
		s.mutex.Unlock()
		if terminal {
			s.Terminal(payload.Command, channel)
		} else {
			s.run(payload.Command, channel)
		}
		return
	}
}

func (s *Server) run(line string, channel ssh.Channel) {
	command := exec.Command("/bin/sh", "-c", line)
	command.Dir, command.SysProcAttr = s.Home, &syscall.SysProcAttr{Setsid: true}
	command.Env = []string{"HOME=" + s.Home, "CFY_EXEC_TEMP=" + s.Home, "PATH=" + s.Home + "/bin:/usr/local/bin:/usr/bin:/bin"}
	command.Stdout, command.Stderr = channel, channel.Stderr()
	stdin, _ := command.StdinPipe()
	go func() {
		_, _ = io.Copy(stdin, channel)
		stdin.Close()
	}()
	_ = command.Run()
	_, _ = channel.SendRequest("exit-status", false, ssh.Marshal(struct{ Status uint32 }{uint32(command.ProcessState.ExitCode())}))
}

// NewKey returns a key and its text.
func NewKey(t testing.TB) (ssh.Signer, string) {
	t.Helper()
	_, key, err := ed25519.GenerateKey(nil)
	check(t, err)
	signer, err := ssh.NewSignerFromKey(key)
	check(t, err)
	block, err := ssh.MarshalPrivateKey(key, "")
	check(t, err)
	return signer, string(pem.EncodeToMemory(block))
}

// File returns the path of a new file that holds text.
func File(t testing.TB, text string) string {
	t.Helper()
	name := filepath.Join(t.TempDir(), "file")
	check(t, os.WriteFile(name, []byte(text), 0o600))
	return name
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
