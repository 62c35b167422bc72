package libvirt

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"sync"

	virt "github.com/digitalocean/go-libvirt"
	"github.com/digitalocean/go-libvirt/socket"
)

const (
	remoteProgram = 0x20008086
	// A packet begins with its length and a socket.Header.
	packetHead = 4 + 24
	maxPacket  = 4 + 32*mebibyte
)

var errNotLibvirt = errors.New("what answers there does not speak libvirt's protocol")

// wire passes packets on to go-libvirt, which trusts their lengths, and drops the events of networks and pools.
// So it checks the former, and takes all events for itself.
type wire struct {
	net.Conn
	onEvent func(virt.UUID)
	onError func(error)
	streams streams
	pending bytes.Buffer

	partial []byte // of the packet that go-libvirt is writing
	sending sync.Mutex
}

type packet struct {
	socket.Header
	whole []byte
}

func newPacket(header socket.Header, payload []byte) packet {
	head, _ := binary.Append(binary.BigEndian.AppendUint32(nil, uint32(packetHead+len(payload))), binary.BigEndian, header) // its size is fixed
	return packet{header, append(head, payload...)}
}

func (p packet) payload() []byte { return p.whole[packetHead:] }

// Dial makes the wire its own socket.Dialer.
func (w *wire) Dial() (net.Conn, error) { return w, nil }

func (w *wire) Read(into []byte) (int, error) {
	for w.pending.Len() == 0 {
		next, err := readPacket(w.Conn)
		if err != nil {
			w.onError(err)
			return 0, io.EOF // after some other errors, go-libvirt reads on
		}
		if next.Type != socket.Message {
			w.pass(next)
		} else if subject, ok := eventSubject(next.payload()); ok && next.Program == remoteProgram {
			w.onEvent(subject)
		}
	}
	return w.pending.Read(into)
}

// pass also closes each download, as go-libvirt does not. libvirtd would keep the file open for as long as the connection.
func (w *wire) pass(next packet) {
	for _, due := range w.streams.order(next) {
		w.pending.Write(due.whole)
		if due.endsData() {
			due.Status = socket.StatusOK
			go func() { _ = w.send(newPacket(due.Header, nil).whole) }() // reading must go on, and will notice a lost connection
		}
	}
}

// Write sends whole packets only, so that the wire's own can go between them.
func (w *wire) Write(part []byte) (int, error) {
	w.partial = append(w.partial, part...)
	if len(w.partial) < packetHead || len(w.partial) < int(binary.BigEndian.Uint32(w.partial)) {
		return len(part), nil
	}
	whole := w.partial
	w.partial = nil
	return len(part), w.send(whole)
}

func (w *wire) send(whole []byte) error {
	w.sending.Lock()
	defer w.sending.Unlock()
	_, err := w.Conn.Write(whole)
	return err
}

func readPacket(from io.Reader) (p packet, err error) {
	var prefix [4]byte
	if _, err := io.ReadFull(from, prefix[:]); err != nil {
		return p, fmt.Errorf("the connection was lost: %w", err)
	}
	length := binary.BigEndian.Uint32(prefix[:])
	if length < packetHead || length > maxPacket {
		return p, errNotLibvirt
	}
	p.whole = make([]byte, length)
	if _, err := io.ReadFull(from, p.whole[copy(p.whole, prefix[:]):]); err != nil {
		return p, fmt.Errorf("the connection was lost: %w", err)
	}
	_, err = binary.Decode(p.whole[len(prefix):], binary.BigEndian, &p.Header)
	return p, err
}

// eventSubject reads the start that the events of domains, networks and pools share: a callback's number, a name and a UUID.
func eventSubject(event []byte) (subject virt.UUID, ok bool) {
	if len(event) < 8 {
		return subject, false
	}
	start := 8 + (int64(binary.BigEndian.Uint32(event[4:]))+3)&^3
	if start+int64(len(subject)) > int64(len(event)) {
		return subject, false
	}
	return virt.UUID(event[start:]), true
}
