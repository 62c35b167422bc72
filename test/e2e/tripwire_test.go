//go:build lab

package e2e

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
)

// A tripwire stands between Damper and a service, and counts the writes that pass.
type tripwire struct {
	mu     sync.Mutex
	writes int
	at     int
	moment moment
	trip   func()
}

type moment string

const (
	beforeWrite  moment = "before"           // the service never hears of it
	beforeAnswer moment = "after"            // it is carried out, and Damper never hears of that
	withAnswer   moment = "at the answer to" // while Damper records it, or nearly
)

// arm has trip called at the nth write from now.
func (w *tripwire) arm(n int, m moment, trip func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.writes, w.at, w.moment, w.trip = 0, n, m, trip
}

func (w *tripwire) count() int {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.writes
}

// write returns a function to call at each moment of one write. That says whether it tripped the wire.
func (w *tripwire) write() (reach func(moment) bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.writes++
	chosen, at, trip := w.writes == w.at, w.moment, w.trip
	return func(now moment) bool {
		if chosen && now == at {
			trip()
		}
		return chosen && now == at
	}
}

func isNoWrite(moment) bool { return false }

// labFront has a proxy for each service of the lab. Catalogs and links lead back to the proxies.
type labFront struct {
	*tripwire
	addresses *strings.Replacer
}

// frontLab returns what turns the lab's addresses into those of their proxies.
func (w *tripwire) frontLab(t *testing.T) *strings.Replacer {
	front := &labFront{tripwire: w}
	var pairs []string
	for _, port := range []string{"5000", "8774", "8776", "9292", "9696"} {
		service := "127.0.0.1:" + port
		proxy := httptest.NewServer(&httputil.ReverseProxy{
			Rewrite: func(r *httputil.ProxyRequest) {
				r.SetURL(&url.URL{Scheme: "http", Host: service})
				r.Out.Header.Del("Accept-Encoding")
			},
			Transport:    front,
			ErrorHandler: func(w http.ResponseWriter, _ *http.Request, _ error) { w.WriteHeader(http.StatusBadGateway) },
		})
		t.Cleanup(proxy.Close)
		pairs = append(pairs, "http://"+service, proxy.URL)
	}
	front.addresses = strings.NewReplacer(pairs...)
	return front.addresses
}

func (f *labFront) RoundTrip(r *http.Request) (*http.Response, error) {
	reach := isNoWrite
	if r.Method != http.MethodGet && r.Method != http.MethodHead && !strings.HasSuffix(r.URL.Path, "/auth/tokens") {
		reach = f.write()
	}
	if reach(beforeWrite) {
		return nil, errors.New("dropped")
	}
	answer, err := http.DefaultTransport.RoundTrip(r.WithContext(context.WithoutCancel(r.Context())))
	if err != nil {
		return nil, err
	}
	defer answer.Body.Close()
	body, err := io.ReadAll(answer.Body)
	body = []byte(f.addresses.Replace(string(body)))
	answer.Body, answer.ContentLength = io.NopCloser(bytes.NewReader(body)), int64(len(body))
	answer.Header.Set("Content-Length", strconv.Itoa(len(body)))
	reach(beforeAnswer)
	go reach(withAnswer)
	return answer, err
}

// libvirtWrites are the numbers of the procedures that change something, from libvirt's remote_protocol.x.
var libvirtWrites = []uint32{
	9, 12, 29, 33, 160, 161, 174, 199, 204, 231, 251, 264, 350, 358, // domains
	39, 41, 42, 48, 49, 291, // networks
	77, 78, 80, 81, 82, 90, 93, 94, 208, 260, // pools and volumes
}

// frontLibvirt relays connections to libvirtd's socket, and returns its own address.
func (w *tripwire) frontLibvirt(t *testing.T, socket string) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	t.Cleanup(func() { listener.Close() })
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			go w.relay(client, socket)
		}
	}()
	return listener.Addr().String()
}

func (w *tripwire) relay(client net.Conn, socket string) {
	defer client.Close()
	daemon, err := net.Dial("unix", socket)
	if err != nil {
		return
	}
	defer daemon.Close()
	const call, reply = 0, 1
	var pending sync.Map // by serial number
	go func() {
		for p, ok := readPacket(daemon); ok; p, ok = readPacket(daemon) {
			reach := isNoWrite
			if found, ok := pending.Load(p.Serial); ok && p.Type == reply {
				reach = found.(func(moment) bool)
			}
			reach(beforeAnswer)
			_, _ = client.Write(p.whole) // it may be dead
			reach(withAnswer)
		}
	}()
	for p, ok := readPacket(client); ok; p, ok = readPacket(client) {
		if p.Type == call && slices.Contains(libvirtWrites, p.Procedure) {
			reach := w.write()
			if pending.Store(p.Serial, reach); reach(beforeWrite) {
				return
			}
		}
		if _, err := daemon.Write(p.whole); err != nil {
			return
		}
	}
}

type packetHeader struct{ Length, Program, Version, Procedure, Type, Serial uint32 }

type packet struct {
	packetHeader
	whole []byte
}

func readPacket(from io.Reader) (p packet, ok bool) {
	var whole bytes.Buffer
	if binary.Read(io.TeeReader(from, &whole), binary.BigEndian, &p.packetHeader) != nil {
		return p, false
	}
	_, err := io.CopyN(&whole, from, int64(p.Length)-int64(whole.Len()))
	p.whole = whole.Bytes()
	return p, err == nil
}
