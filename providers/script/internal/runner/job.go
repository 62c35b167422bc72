// Package runner makes one attempt at one Cloudify operation: a script, fabric's commands or a terminal session.
// It keeps no record and masks nothing; both are the caller's part.
package runner

import (
	"time"

	"github.com/damperhq/damper/internal/value"
)

// Task is the plugin function that an operation names, without the name that the blueprint gives the plugin.
type Task string

// The tasks that Damper has.
const (
	Script         Task = "script_runner.tasks.run"
	FabricScript   Task = "fabric_plugin.tasks.run_script"
	FabricCommands Task = "fabric_plugin.tasks.run_commands"
	Terminal       Task = "cloudify_terminal.tasks.run"
)

// Job is one attempt at an operation. Its values are known, and keep their secret marks.
type Job struct {
	Task   Task
	Inputs value.Value // all of the operation's inputs, script_path among them
	// Read returns a file of the blueprint, by a clean path relative to its folder:
	// the script, a terminal's templates, and whatever a script downloads.
	Read func(path string) ([]byte, error)

	// Agent is the agent_config of the machine on which a Script runs, at the HostIP of the instance that the
	// operation belongs to. It is null for the ops host.
	Agent value.Value
	// Pins holds the host keys of the machines that the stack made, by address without a port. An empty key is one
	// not yet seen, and is trusted on first use. Any other host must be among the known hosts.
	Pins map[string]string

	Deployment string // the stack
	Blueprint  string
	Operation  string // such as cloudify.interfaces.lifecycle.create
	Retry      int    // the attempts that came before this one
	MaxRetries int

	// A node's operation has Instance. A relationship's has Source and Target, and OnTarget if it is one of target_interfaces.
	Instance       *Instance
	Source, Target *Instance
	OnTarget       bool

	// Log takes each line as it comes, one call at a time. The line may hold secrets. The level is debug, info,
	// warning or error for ctx.logger, and stdout or stderr for output.
	Log func(level, line string)
}

// Instance is a node instance as a script sees it.
type Instance struct {
	ID            string
	Node          string
	Types         []string // the node's type and those it derives from, the root first
	Properties    value.Value
	Runtime       value.Value
	HostIP        string // of the Compute instance that contains it, or is it
	Relationships []Relationship
}

// Relationship leads from an instance to one of its targets.
type Relationship struct {
	Types  []string // the root first
	Target *Instance
}

// Result is what an attempt left behind. As in Cloudify, it counts even if the attempt failed.
type Result struct {
	// Runtime holds the runtime properties of every instance that the job could see, by ID.
	// What a script wrote has no secret marks.
	Runtime  map[string]value.Value
	Returned value.Value
	Pins     map[string]string // the keys that were seen for the first time
}

// Error is a failed attempt. Its text may hold secrets.
type Error struct {
	Err error
	// Abort says that another attempt is of no use: the script said so, or a setting or a host key is wrong.
	Abort bool
	// Asked says that the script asked for another attempt, and After is the pause that it named, if any.
	Asked bool
	After time.Duration
	// Unreached says that nothing ran, because the host did not let us in. A machine that is booting does that for minutes.
	Unreached bool
}

func (e *Error) Error() string { return e.Err.Error() }
func (e *Error) Unwrap() error { return e.Err }
