package libvirt

import (
	"context"
	"encoding/xml"
	"errors"
	"fmt"
	"net"
	"slices"
	"sync"
	"time"

	virt "github.com/digitalocean/go-libvirt"
	"libvirt.org/go/libvirtxml"

	"github.com/damperhq/damper/internal/fence"
)

const (
	dialTimeout = 30 * time.Second
	// callTimeout bounds one call of a driver, with all that it asks of the host.
	callTimeout = 5 * time.Minute
	// cancelGrace is how long a cancelled call may go on before the connection, which others share, is cut.
	cancelGrace = 5 * time.Second

	pingInterval, pingTimeout = 15 * time.Second, 45 * time.Second
	// libvirtd serves five requests of a client at a time. One is left for the ping.
	maxCalls = 4
)

var errClosed = errors.New("the connection was closed")

// host is one connection to a daemon. go-libvirt's calls take no context, so
// they are made within call, which ends them by closing the connection.
type host struct {
	*virt.Libvirt
	provider *Provider
	endpoint *endpoint
	identity identity
	// emulated means that the operator wants kvm domains to be of type qemu here.
	emulated bool

	stream   *fence.Conn
	life     context.Context // its cause says why the connection ended
	hangUp   context.CancelCauseFunc
	calls    chan struct{}
	listings listings
	building sync.RWMutex // read-locked while a volume is built
	seeds    sync.Map     // by key, the latest seedReading
}

// connect opens a connection. ctx bounds only that.
func (p *Provider) connect(ctx context.Context, e *endpoint, onEvent func(virt.UUID)) (*host, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, dialTimeout, fmt.Errorf("no answer within %s", dialTimeout))
	defer cancel()
	stream, err := e.dial(ctx, p.options.KnownHosts)
	if err != nil {
		return nil, err
	}
	return p.greet(ctx, e, stream, onEvent)
}

// greet takes a stream over, and opens the daemon's driver on it.
func (p *Provider) greet(ctx context.Context, e *endpoint, stream net.Conn, onEvent func(virt.UUID)) (*host, error) {
	h := &host{provider: p, endpoint: e, calls: make(chan struct{}, maxCalls)}
	h.emulated = slices.Contains(p.options.Emulate, e.name()) || slices.Contains(p.options.Emulate, "all")
	h.life, h.hangUp = context.WithCancelCause(p.life)
	h.stream = &fence.Conn{Conn: stream}
	h.Libvirt = virt.NewWithDialer(&wire{Conn: h.stream, onEvent: onEvent, onError: h.hangUp, streams: streams{}})
	p.tasks.Go(func() {
		<-h.life.Done()
		h.stream.Close()
	})

	defer context.AfterFunc(ctx, func() { h.hangUp(context.Cause(ctx)) })()
	err := h.ConnectToURI(virt.ConnectURI(e.driver))
	if err == nil {
		h.identity, err = h.identify()
	}
	if err != nil {
		err = h.explain(err)
		h.hangUp(err)
		return nil, err
	}
	p.tasks.Go(h.keepAlive)
	return h, nil
}

// call runs f, which talks to the host, under a deadline. If it is cut short, its outcome is unknown.
func (h *host) call(ctx context.Context, f func(context.Context) error) error {
	select {
	case h.calls <- struct{}{}:
		defer func() { <-h.calls }()
	case <-ctx.Done():
		return refuse(ctx.Err())
	}
	if err := fence.Of(ctx).Err(); err != nil {
		return refuse(err)
	}
	h.stream.Serve(ctx)
	ctx, cancel := context.WithTimeoutCause(ctx, callTimeout, fmt.Errorf("no answer within %s", callTimeout))
	defer cancel()
	returned := make(chan struct{})
	defer close(returned)
	defer context.AfterFunc(ctx, func() {
		select {
		case <-returned:
		case <-time.After(cancelGrace):
			h.hangUp(fmt.Errorf("the connection was closed to end a call: %v", context.Cause(ctx))) //nolint:errorlint // other callers were not cancelled
		}
	})()
	return h.explain(f(ctx))
}

// explain puts the reason why the connection ended in place of go-libvirt's "invalid argument" and the like.
func (h *host) explain(err error) error {
	_, answered := errors.AsType[virt.Error](err)
	if _, known := errors.AsType[classified](err); err == nil || answered || known || h.life.Err() == nil {
		return err
	}
	return context.Cause(h.life)
}

func (h *host) keepAlive() {
	for {
		select {
		case <-h.life.Done():
			return
		case <-time.After(pingInterval):
		}
		giveUp := time.AfterFunc(pingTimeout, func() { h.hangUp(fmt.Errorf("the host has been silent for %s", pingTimeout)) })
		_, _ = h.ConnectGetLibVersion() // any answer will do
		giveUp.Stop()
	}
}

func (h *host) identify() (identity, error) {
	name, err := h.ConnectGetHostname()
	if err != nil {
		return identity{}, err
	}
	document, err := h.ConnectGetCapabilities()
	if err != nil {
		return identity{}, err
	}
	var capabilities struct {
		UUID string `xml:"host>uuid"`
	}
	err = xml.Unmarshal([]byte(document), &capabilities)
	return identity{name: name, uuid: capabilities.UUID, driver: h.endpoint.driver, local: h.endpoint.transport == "unix"}, err
}

// runningDomain returns a running domain whose devices match, or nil.
func (h *host) runningDomain(match func(*libvirtxml.DomainDeviceList) bool) (*virt.Domain, error) {
	domains, _, err := h.ConnectListAllDomains(1, virt.ConnectListDomainsActive)
	for _, domain := range domains {
		live, err := parsed[libvirtxml.Domain](h.DomainGetXMLDesc(domain, 0))
		if ignoreGone(err) != nil {
			return nil, err
		}
		if err == nil && live.Devices != nil && match(live.Devices) {
			return &domain, nil
		}
	}
	return nil, err
}

// flag is a boolean as libvirt's calls take it.
func flag(on bool) int32 {
	if on {
		return 1
	}
	return 0
}
