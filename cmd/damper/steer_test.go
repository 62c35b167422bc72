package main

import (
	"fmt"
	"net"
	"path"
	"strings"

	"github.com/damperhq/damper/internal/sandbox/sandboxtest"
	"github.com/rogpeppe/go-internal/testscript"
)

// freeport VARIABLE sets a variable to a port of loopback that nothing listens at.
func freeportCmd(ts *testscript.TestScript, _ bool, args []string) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	ts.Check(err)
	ts.Setenv(args[0], fmt.Sprint(listener.Addr().(*net.TCPAddr).Port))
	ts.Check(listener.Close())
}

// rename COLLECTION OLD NEW changes an object behind Damper's back.
func renameCmd(ts *testscript.TestScript, _ bool, args []string) {
	cloud, singular := ts.Value("cloud").(*sandboxtest.Sandbox), strings.TrimSuffix(path.Base(args[0]), "s")
	cloud.Put(args[0]+"/"+cloud.ID(args[0], args[1]), map[string]any{singular: map[string]any{"name": args[2]}})
}
