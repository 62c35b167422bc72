package fence

import (
	"context"
	"crypto/tls"
	"net"
	"net/http"
	"net/http/httptrace"
	"sync"
)

// Conn is a connection that ends with the fence of the work that it has served.
type Conn struct {
	net.Conn

	mu      sync.Mutex
	fence   *Fence
	release func() bool
}

// Serve ties the connection to the fence of ctx, if it has one. Call it before each request.
func (c *Conn) Serve(ctx context.Context) {
	c.mu.Lock()
	defer c.mu.Unlock()
	f := Of(ctx)
	if f == nil || f == c.fence || c.fence.Err() != nil { // a request from before the break may still be queued
		return
	}
	if c.release != nil {
		c.release()
	}
	c.fence, c.release = f, context.AfterFunc(f.broken, c.abort)
}

func (c *Conn) Write(data []byte) (int, error) {
	c.mu.Lock()
	f := c.fence
	c.mu.Unlock()
	if err := f.Err(); err != nil {
		return 0, err
	}
	return c.Conn.Write(data)
}

// Close closes the connection.
func (c *Conn) Close() error {
	c.mu.Lock()
	if c.release != nil {
		c.release()
	}
	broken := c.fence.Err() != nil
	c.mu.Unlock()
	if tcp, ok := c.Conn.(*net.TCPConn); ok && broken {
		_ = tcp.SetLinger(0) // or the kernel would deliver what it still holds once a partition heals
	}
	return c.Conn.Close()
}

func (c *Conn) abort() { _ = c.Close() }

// Transport takes base over, and sends no byte of a request whose fence is broken.
func Transport(base *http.Transport) http.RoundTripper {
	dial := base.DialContext
	base.DialContext = func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := dial(ctx, network, address)
		if err != nil {
			return nil, err
		}
		return &Conn{Conn: conn}, nil
	}
	return transport{base}
}

type transport struct{ *http.Transport }

func (t transport) RoundTrip(request *http.Request) (*http.Response, error) {
	ctx := request.Context()
	if Of(ctx) == nil {
		return t.Transport.RoundTrip(request)
	}
	if err := Of(ctx).Err(); err != nil {
		if request.Body != nil {
			_ = request.Body.Close()
		}
		return nil, err
	}
	trace := &httptrace.ClientTrace{GotConn: func(got httptrace.GotConnInfo) {
		conn := got.Conn
		for secured, ok := conn.(*tls.Conn); ok; secured, ok = conn.(*tls.Conn) { // twice behind an https proxy
			conn = secured.NetConn()
		}
		if fenced, ok := conn.(*Conn); ok {
			fenced.Serve(ctx)
		}
	}}
	return t.Transport.RoundTrip(request.WithContext(httptrace.WithClientTrace(ctx, trace)))
}
