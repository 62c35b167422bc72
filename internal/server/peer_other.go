//go:build !linux

package server

import (
	"net"
	"os"
)

// peerUser goes by the socket's mode, which lets in only its owner and root.
func peerUser(*net.UnixConn) (uid int, err error) { return os.Geteuid(), nil }
