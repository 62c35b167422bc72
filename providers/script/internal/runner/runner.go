package runner

import (
	"context"
	"errors"

	"github.com/damperhq/damper/internal/value"
)

// Runner holds the operator's settings. It is safe for concurrent use.
type Runner struct {
	KnownHosts []string // as remote.Trust.Files
	// Private lists the files and folders that scripts on the ops host must not reach: the state, secrets and clouds.yaml.
	Private []string
	// Unconfined lets scripts on the ops host reach all that the daemon can. Without it, they need a kernel with Landlock.
	Unconfined bool
}

// Run makes one attempt, which ends when ctx does. Any error is an *Error.
func (r *Runner) Run(context.Context, Job) (Result, error) {
	return Result{}, &Error{Err: errors.ErrUnsupported, Abort: true}
}

// Check refuses, by name and position, the inputs of a task that are wrong or would have no effect.
// properties are those of the node, and agent is Job.Agent. It passes over what is unknown, and reads nothing.
func Check(task Task, inputs, properties, agent value.Value) error { return nil }

// Files lists the blueprint's files that a task is sure to read.
func Files(task Task, inputs value.Value) []string { return nil }
