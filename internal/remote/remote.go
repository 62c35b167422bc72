// Package remote makes SSH connections that check the host, respect a context and notice a peer that has gone.
package remote

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"strconv"
	"strings"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/damperhq/damper/internal/fence"
)

const (
	defaultPort      = 22
	defaultTimeout   = 30 * time.Second
	defaultKeepalive = 15 * time.Second
	// missedKeepalives is how many intervals a host may stay silent.
	missedKeepalives = 4
)

// Faults that trying again will not mend, unless the host is still setting up its users.
var (
	ErrCredentials = errors.New("unusable credentials")
	ErrRefused     = errors.New("the host refuses the credentials")
	ErrHostKey     = errors.New("untrusted host")
)

// Config says where to connect, as whom, and how to recognise the host.
type Config struct {
	Host        string
	Port        int // 22 if zero
	User        string
	Credentials Credentials
	Trust       Trust
	Timeout     time.Duration // for connecting and logging in; 30 seconds if zero
	Keepalive   time.Duration // 15 seconds if zero
}

// Client is a connection. It closes itself when the host stops answering.
type Client struct {
	*ssh.Client
	// FirstKey is the host's key, in the form of Trust.Pinned, if only Trust.FirstUse vouched for it.
	FirstKey string
	done     chan struct{}
}

// Dial connects and logs in. ctx bounds only that: the connection lasts until Close, or the end of the lease in ctx.
// Files are read at each call, so that a rotated key needs no restart.
func Dial(ctx context.Context, config Config) (*Client, error) {
	address := net.JoinHostPort(strings.Trim(config.Host, "[]"), strconv.Itoa(cmp.Or(config.Port, defaultPort)))
	client, err := dial(ctx, address, config)
	if err != nil {
		return nil, fmt.Errorf("ssh %s@%s: %w", config.User, address, err)
	}
	return client, nil
}

func dial(ctx context.Context, address string, config Config) (*Client, error) {
	timeout := cmp.Or(config.Timeout, defaultTimeout)
	ctx, cancel := context.WithTimeoutCause(ctx, timeout, fmt.Errorf("no answer within %s", timeout))
	defer cancel()

	methods, err := config.Credentials.methods(ctx)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrCredentials, err)
	}
	host, err := config.Trust.checker(address)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrHostKey, err)
	}
	plain, err := new(net.Dialer).DialContext(ctx, "tcp", address)
	if err != nil {
		return nil, cmp.Or(context.Cause(ctx), err)
	}
	socket := &fence.Conn{Conn: plain}
	socket.Serve(ctx)
	keep := context.AfterFunc(ctx, func() { socket.Close() })
	connection, channels, requests, err := ssh.NewClientConn(socket, address, &ssh.ClientConfig{
		User: config.User, Auth: methods, HostKeyCallback: host.check, HostKeyAlgorithms: host.algorithms,
	})
	if !keep() {
		return nil, context.Cause(ctx)
	}
	if err != nil {
		return nil, explain(err)
	}
	client := &Client{Client: ssh.NewClient(connection, channels, requests), FirstKey: host.first, done: make(chan struct{})}
	go func() {
		_ = client.Wait()
		close(client.done)
	}()
	go client.keepAlive(cmp.Or(config.Keepalive, defaultKeepalive))
	return client, nil
}

func explain(err error) error {
	negotiation, ok := errors.AsType[*ssh.AlgorithmNegotiationError](err)
	switch {
	case ok && negotiation.What == "host key":
		return fmt.Errorf("%w: it has no key of a type that is known for it: %w", ErrHostKey, negotiation)
	case errors.Is(err, ErrHostKey):
		return cmp.Or(errors.Unwrap(err), err)
	case strings.Contains(err.Error(), "unable to authenticate"): // the library has no type for it
		return ErrRefused
	}
	return err
}

// Done is closed when the connection has ended, for whatever reason.
func (c *Client) Done() <-chan struct{} { return c.done }

func (c *Client) keepAlive(interval time.Duration) {
	for {
		select {
		case <-c.done:
			return
		case <-time.After(interval):
		}
		// Any reply will do. Closing the connection is what ends the wait for one.
		giveUp := time.AfterFunc(missedKeepalives*interval, func() { c.Close() })
		_, _, _ = c.SendRequest("keepalive@openssh.com", true, nil)
		giveUp.Stop()
	}
}
