package libvirt

import (
	"context"
	"encoding/binary"
	"errors"
	"maps"
	"net"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	virt "github.com/digitalocean/go-libvirt"
	"github.com/digitalocean/go-libvirt/socket"

	"github.com/damperhq/damper/internal/graph"
	"github.com/damperhq/damper/internal/value"
	"github.com/damperhq/damper/providers"
)

func xdrString(s string) []byte {
	return append(binary.BigEndian.AppendUint32(nil, uint32(len(s))), (s + "\x00\x00\x00")[:(len(s)+3)&^3]...)
}

// hangingHost connects to a daemon that goes through the greeting, and then answers nothing but, if it is alive, pings.
func hangingHost(t *testing.T, alive bool, onEvent func(virt.UUID)) (*host, net.Conn) {
	const libVersion = 157
	answers := map[uint32][]byte{}
	if alive {
		answers[libVersion] = make([]byte, 8)
	}
	return scriptedHost(t, answers, onEvent)
}

// scriptedHost connects to a daemon that answers only the greeting and the given procedures.
func scriptedHost(t *testing.T, answers map[uint32][]byte, onEvent func(virt.UUID)) (*host, net.Conn) {
	const open, capabilities, hostname, authList = 1, 7, 59, 66
	maps.Copy(answers, map[uint32][]byte{authList: make([]byte, 4), open: {}, hostname: xdrString("kvm"), capabilities: xdrString("<capabilities/>")})
	ours, theirs := net.Pipe()
	go func() {
		for {
			call, err := readPacket(theirs)
			if err != nil {
				return
			}
			if answer, ok := answers[call.Procedure]; ok {
				call.Type = socket.Reply
				_, _ = theirs.Write(newPacket(call.Header, answer).whole)
			}
		}
	}()
	p := New(Options{})
	t.Cleanup(p.Close)
	h, err := p.greet(t.Context(), &endpoint{}, ours, onEvent)
	if err != nil {
		t.Fatal(err)
	}
	return h, theirs
}

// The bubble also fails a test that leaves a goroutine behind.
func TestCallsEnd(t *testing.T) {
	for name, c := range map[string]struct {
		alive         bool
		cancel, after time.Duration
		want          string
	}{
		"a dead host":       {false, time.Hour, pingInterval + pingTimeout, "has been silent"},
		"a call that hangs": {true, time.Hour, callTimeout + cancelGrace, "no answer within"},
		"a cancelled call":  {true, time.Second, time.Second + cancelGrace, "closed to end a call"},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				h, _ := hangingHost(t, c.alive, nil)
				ctx, cancel := context.WithTimeout(t.Context(), c.cancel)
				defer cancel()
				began := time.Now()
				err := h.call(ctx, func(context.Context) error { return orRefused(h.NetworkCreate(virt.Network{})) })
				if err == nil || !strings.Contains(err.Error(), c.want) || time.Since(began) != c.after || errors.Is(err, providers.ErrRefused) {
					t.Errorf("got %v after %s, want %q after %s, and no refusal", err, time.Since(began), c.want, c.after)
				}
			})
		})
	}
}

func TestADomainSlipsAwayBetweenTwoCalls(t *testing.T) {
	const create, describe, isPersistent, getState = 9, 14, 151, 212
	const document = "<domain><os><type>hvm</type></os></domain>"
	stopped := func(t *testing.T, more map[uint32][]byte) *machine {
		more[getState], more[isPersistent] = []byte{0, 0, 0, byte(virt.DomainShutoff), 0, 0, 0, 0}, []byte{0, 0, 0, 1}
		h, _ := scriptedHost(t, more, nil)
		defined, _ := parseDomain(document, nil)
		return &machine{host: h, state: virt.DomainShutoff, defined: defined}
	}
	t.Run("its host falls silent after the start", func(t *testing.T) {
		synctest.Test(t, func(t *testing.T) {
			m := stopped(t, map[uint32][]byte{create: {}})
			if err := m.explain(m.start()); err == nil || !strings.Contains(err.Error(), "has been silent") {
				t.Errorf("got %v", err)
			}
		})
	})
	t.Run("it stops while it is claimed", func(t *testing.T) {
		synctest.Test(t, func(t *testing.T) {
			m := stopped(t, map[uint32][]byte{describe: xdrString(document)})
			m.running = m.defined
			if err := m.claimRunning(domainNotes{}, domainNotes{}); err != nil {
				t.Error(err)
			}
		})
	})
}

func TestWire(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var heard []virt.UUID
		h, daemon := hangingHost(t, true, func(subject virt.UUID) { heard = append(heard, subject) })
		subject := uuidOf("mark")
		event := append(append(make([]byte, 4), xdrString("net-1")...), subject[:]...)
		for _, body := range [][]byte{event, event[:len(event)-1], {0, 0, 0, 0, 255, 255, 255, 255}, nil} {
			_, _ = daemon.Write(newPacket(socket.Header{Program: remoteProgram, Type: socket.Message}, body).whole)
		}
		_, _ = daemon.Write([]byte{0, 0, 0, 1})
		<-h.life.Done()
		if len(heard) != 1 || heard[0] != subject || !errors.Is(context.Cause(h.life), errNotLibvirt) {
			t.Errorf("heard %x, and ended with %v", heard, context.Cause(h.life))
		}
	})
}

func TestAnUnreachableHostIsTriedOnceAPass(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	dials := make(chan struct{}, 100)
	go func() {
		for stream, err := listener.Accept(); err == nil; stream, err = listener.Accept() {
			dials <- struct{}{}
			stream.Close()
		}
	}()
	p := New(Options{URI: "qemu+tcp://" + listener.Addr().String() + "/system"})
	defer p.Close()
	fresh := providers.Freshness{ListedSince: time.Now()}
	for _, kind := range p.Kinds() {
		have := providers.Instance{Mark: providers.NewMark(graph.Identity{Name: "a"}, "b"), Properties: value.Map()}
		if _, err := p.Driver(kind).Read(t.Context(), have, fresh); err == nil || errors.Is(err, providers.ErrGone) {
			t.Errorf("%s: got %v", kind.Type, err)
		}
	}
	if len(dials) != 1 {
		t.Errorf("it was dialled %d times", len(dials))
	}
}

func TestErrorsRepeatNoPartOfASecretURI(t *testing.T) {
	p := New(Options{})
	defer p.Close()
	uri := value.String("qemu+unix:///system?socket=" + t.TempDir() + "/CANARY").Secret()
	_, err := p.Driver(&poolKind.Kind).Read(t.Context(), providers.Instance{ID: "a", Properties: value.Map().With("uri", uri)}, providers.Freshness{})
	if err == nil || !strings.Contains(err.Error(), "connect to libvirt") || strings.Contains(err.Error(), "CANARY") {
		t.Errorf("got %v", err)
	}
}
