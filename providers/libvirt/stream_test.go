package libvirt

import (
	"bytes"
	"strings"
	"testing"

	"github.com/digitalocean/go-libvirt/socket"
)

func TestStreamsAreOrdered(t *testing.T) {
	of := func(serial int32, kind, status uint32, payload string) packet {
		return newPacket(socket.Header{Program: remoteProgram, Procedure: procVolumeDownload, Type: kind, Serial: serial, Status: status}, []byte(payload))
	}
	packets := map[string]packet{
		"reply":   of(1, socket.Reply, socket.StatusOK, ""),
		"refusal": of(1, socket.Reply, socket.StatusError, "no"),
		"a":       of(1, socket.Stream, socket.StatusContinue, "a"),
		"b":       of(1, socket.Stream, socket.StatusContinue, "b"),
		"end":     of(1, socket.Stream, socket.StatusContinue, ""),
		"done":    of(1, socket.Stream, socket.StatusOK, ""),
		"error":   of(1, socket.Stream, socket.StatusError, "broken"),
		"other":   of(2, socket.Reply, socket.StatusOK, ""),
	}
	for sent, want := range map[string]string{
		"reply a b end done":      "reply a b end",
		"a reply b end":           "reply a b end",
		"a b end reply":           "reply a b end",
		"a other end error reply": "other reply a end",
		"reply a end end error":   "reply a end",
		"a error reply end":       "reply a error",
		"a refusal end":           "refusal",
		"reply done error":        "reply done",
	} {
		all := streams{}
		var got []string
		for name := range strings.FieldsSeq(sent) {
			for _, due := range all.order(packets[name]) {
				for name, p := range packets {
					if bytes.Equal(p.whole, due.whole) {
						got = append(got, name)
					}
				}
			}
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%s: got %q, want %s", sent, got, want)
		}
		if strings.HasSuffix(sent, "done") && len(all) > 0 {
			t.Errorf("%s: the stream is still held", sent)
		}
	}
}
