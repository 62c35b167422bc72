package libvirt

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"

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
// It also holds back what follows the end of a stream: libvirtd at times ends a download twice, on which go-libvirt deadlocks.
type wire struct {
	net.Conn
	onEvent func(virt.UUID)
	onError func(error)
	pending bytes.Reader
	ended   map[int32]bool // streams, by serial
}

// Dial makes the wire its own socket.Dialer.
func (w *wire) Dial() (net.Conn, error) { return w, nil }

func (w *wire) Read(into []byte) (int, error) {
	for w.pending.Len() == 0 {
		header, packet, err := readPacket(w.Conn)
		if err != nil {
			w.onError(err)
			return 0, io.EOF // after some other errors, go-libvirt reads on
		}
		if header.Type == socket.Stream && w.isPastEnd(header, len(packet)-packetHead) {
			continue
		}
		if header.Type != socket.Message {
			w.pending.Reset(packet)
		} else if subject, ok := eventSubject(packet[packetHead:]); ok && header.Program == remoteProgram {
			w.onEvent(subject)
		}
	}
	return w.pending.Read(into)
}

func (w *wire) isPastEnd(header socket.Header, size int) bool {
	past := w.ended[header.Serial]
	if size == 0 || header.Status != socket.StatusContinue {
		if w.ended == nil {
			w.ended = map[int32]bool{}
		}
		w.ended[header.Serial] = true
	}
	return past
}

func readPacket(from io.Reader) (header socket.Header, packet []byte, err error) {
	var prefix [4]byte
	if _, err := io.ReadFull(from, prefix[:]); err != nil {
		return header, nil, fmt.Errorf("the connection was lost: %w", err)
	}
	length := binary.BigEndian.Uint32(prefix[:])
	if length < packetHead || length > maxPacket {
		return header, nil, errNotLibvirt
	}
	packet = make([]byte, length)
	if _, err := io.ReadFull(from, packet[copy(packet, prefix[:]):]); err != nil {
		return header, nil, fmt.Errorf("the connection was lost: %w", err)
	}
	_, err = binary.Decode(packet[len(prefix):], binary.BigEndian, &header)
	return header, packet, err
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
