package libvirt

import (
	"bytes"
	"encoding/binary"
	"io"
	"net"
	"slices"
	"testing"

	"github.com/digitalocean/go-libvirt/socket"
)

func TestNothingFollowsTheEndOfAStream(t *testing.T) {
	packet := func(serial int32, payload string) []byte {
		header := socket.Header{Program: remoteProgram, Type: socket.Stream, Serial: serial, Status: socket.StatusContinue}
		head, err := binary.Append(binary.BigEndian.AppendUint32(nil, uint32(packetHead+len(payload))), binary.BigEndian, header)
		if err != nil {
			t.Fatal(err)
		}
		return append(head, payload...)
	}
	data, end, other := packet(7, "data"), packet(7, ""), packet(8, "more")
	client, daemon := net.Pipe()
	go func() {
		defer daemon.Close()
		_, _ = daemon.Write(slices.Concat(data, end, end, other)) // a failure shows in what is read
	}()
	got, err := io.ReadAll(&wire{Conn: client, onError: func(error) {}})
	if want := slices.Concat(data, end, other); err != nil || !bytes.Equal(got, want) {
		t.Errorf("got %q, %v; want %q", got, err, want)
	}
}
