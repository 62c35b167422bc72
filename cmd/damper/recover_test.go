package main

import (
	"encoding/json"

	"github.com/damperhq/damper/internal/sandbox/sandboxtest"
	"github.com/rogpeppe/go-internal/testscript"
)

func cloudOf(ts *testscript.TestScript) *sandboxtest.Sandbox {
	return ts.Value("cloud").(*sandboxtest.Sandbox)
}

// post COLLECTION JSON makes an object behind Damper's back.
func postCmd(ts *testscript.TestScript, _ bool, args []string) {
	var body map[string]any
	ts.Check(json.Unmarshal([]byte(args[1]), &body))
	cloudOf(ts).Post(args[0], body)
}

// idof VARIABLE COLLECTION NAME sets a variable to the ID of an object.
func idCmd(ts *testscript.TestScript, _ bool, args []string) {
	ts.Setenv(args[0], cloudOf(ts).ID(args[1], args[2]))
}

// drop TARGET deletes an object behind Damper's back.
func dropCmd(ts *testscript.TestScript, _ bool, args []string) { cloudOf(ts).Delete(args[0]) }
