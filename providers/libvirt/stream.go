package libvirt

import (
	"slices"

	"github.com/digitalocean/go-libvirt/socket"
)

// The procedures that open a stream, from libvirt's remote_protocol.x.
const (
	procVolumeUpload   = 208
	procVolumeDownload = 209
)

// streams puts the packets of each stream, by serial, in the one order that go-libvirt can take: the reply, the data, the end.
// libvirtd may send data ahead of the reply, and an error after the end. go-libvirt then loses the data, or deadlocks.
type streams map[int32]*stream

type stream struct {
	replied, ended bool
	early          []packet
}

// order takes the next packet from the daemon, and returns those that are now due.
func (all streams) order(next packet) []packet {
	if next.Program != remoteProgram || next.Procedure != procVolumeUpload && next.Procedure != procVolumeDownload {
		return []packet{next}
	}
	s := all[next.Serial]
	if s == nil {
		s = &stream{}
		all[next.Serial] = s
	}
	if !s.replied && next.Type != socket.Reply {
		s.early = append(s.early, next)
		return nil
	}
	var due []packet
	for _, p := range slices.Insert(s.early, 0, next) {
		if !s.ended {
			due, s.ended = append(due, p), p.isLast()
		}
	}
	s.replied, s.early = true, nil
	if next.Type == socket.Stream && next.Status == socket.StatusOK { // the daemon has closed it
		delete(all, next.Serial)
	}
	return due
}

func (p packet) isLast() bool {
	if p.Type == socket.Reply {
		return p.Status == socket.StatusError
	}
	return p.Status != socket.StatusContinue || p.endsData()
}

func (p packet) endsData() bool {
	return p.Type == socket.Stream && p.Status == socket.StatusContinue && len(p.payload()) == 0
}
