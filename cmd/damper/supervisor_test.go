package main

import (
	"net"
	"os"
	"path/filepath"
	"regexp"
	"syscall"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
)

// messages is what the test's stand-ins for systemd and for a webhook have received, by the script's folder.
func messages(ts *testscript.TestScript) string { return ts.MkAbs(".messages") }

func record(file, message string) {
	if out, err := os.OpenFile(file, os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600); err == nil {
		defer out.Close()
		_, _ = out.WriteString(message + "\n") // heard will miss it
	}
}

// systemd listens where a daemon sends its notifications.
func systemdCmd(ts *testscript.TestScript, _ bool, _ []string) {
	dir, err := os.MkdirTemp("", "notify") // a socket's path must be short
	ts.Check(err)
	socket, err := net.ListenPacket("unixgram", filepath.Join(dir, "s"))
	ts.Check(err)
	ts.Defer(func() { socket.Close(); os.RemoveAll(dir) })
	ts.Setenv("NOTIFY_SOCKET", socket.LocalAddr().String())
	go func(file string) {
		for buffer := make([]byte, 4096); ; {
			n, _, err := socket.ReadFrom(buffer)
			if err != nil {
				return
			}
			record(file, string(buffer[:n]))
		}
	}(messages(ts))
}

// hangup sends SIGHUP to the one command in the background.
func hangupCmd(ts *testscript.TestScript, _ bool, _ []string) {
	ts.Check(ts.BackgroundCmds()[0].Process.Signal(syscall.SIGHUP))
}

// heard PATTERN waits for a message that matches.
func heardCmd(ts *testscript.TestScript, _ bool, args []string) {
	var all []byte
	for deadline := time.Now().Add(2 * time.Minute); time.Now().Before(deadline); time.Sleep(100 * time.Millisecond) {
		if all, _ = os.ReadFile(messages(ts)); regexp.MustCompile("(?m)" + args[0]).Match(all) {
			return
		}
	}
	ts.Fatalf("nothing matched %s in\n%s", args[0], all)
}
