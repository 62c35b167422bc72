package runner

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"

	"github.com/damperhq/damper/internal/permit"
	"github.com/damperhq/damper/internal/value"
)

// maxFile bounds a script and each file that it asks for.
const maxFile = 16 << 20

// Runner holds the operator's settings. It is safe for concurrent use.
type Runner struct {
	Limits     permit.Limits
	KnownHosts []string // as remote.Trust.Files
	// Private lists the files and folders that scripts on the ops host must not reach: the state, secrets and clouds.yaml.
	Private []string
	// Unconfined lets scripts on the ops host reach all that the daemon can. Without it, they need a kernel with Landlock.
	Unconfined bool
}

// attempt is a Job under way.
type attempt struct {
	*Runner
	job   Job
	log   *logger
	scope *scope
	pins  map[string]string
}

// Run makes one attempt, which ends when ctx does. Any error is an *Error.
func (r *Runner) Run(ctx context.Context, job Job) (Result, error) {
	a := &attempt{Runner: r, job: job, log: &logger{emit: job.Log}, pins: map[string]string{}}
	a.scope = newScope(job, a.log)
	err := a.run(ctx)
	result := Result{Runtime: a.scope.runtime, Returned: a.scope.returned, Pins: a.pins}
	if err == nil {
		return result, nil
	}
	failure, ok := errors.AsType[*Error](err)
	if !ok {
		failure = &Error{Err: err}
	}
	return result, failure
}

func (a *attempt) run(ctx context.Context) error {
	subject := a.job.owner()
	if a.job.Task == Terminal && a.job.Target != nil {
		subject = a.job.Target
	}
	s, err := parse(a.job.Task, a.job.Inputs, subject.Properties, a.job.Agent)
	if err != nil {
		return abort(err)
	}
	switch a.job.Task {
	case Terminal:
		return a.converse(ctx, s, subject)
	case FabricCommands:
		return a.onMachine(ctx, s, a.runCommands)
	default:
		return a.onMachine(ctx, s, a.runScript)
	}
}

// Check refuses, by name and position, the inputs of a task that are wrong or would have no effect.
// properties are those of the node, and agent is Job.Agent. It passes over what is unknown, and reads nothing.
func Check(task Task, inputs, properties, agent value.Value) error {
	_, err := parse(task, inputs, properties, agent)
	return err
}

// Admit says why a task may not log in as its settings ask. host is its address, as far as that is known.
// It passes over what is unknown, which Run checks in its turn.
func (r *Runner) Admit(task Task, inputs, properties, agent, host value.Value) error {
	s, _ := parse(task, inputs, properties, agent) // Check has told of its faults
	if s.login == nil {
		return nil
	}
	if len(s.login.hosts) == 0 && host.Kind() == value.KindString && host.Len() > 0 {
		return r.permit(s.login, []string{plain(host)})
	}
	return r.permit(s.login, s.login.hosts)
}

// owner is the instance on whose machine the operation belongs.
func (j Job) owner() *Instance {
	switch {
	case j.Instance != nil:
		return j.Instance
	case j.OnTarget:
		return j.Target
	}
	return j.Source
}

func (j Job) read(name string) ([]byte, error) {
	if !fs.ValidPath(path.Clean(name)) {
		return nil, fmt.Errorf("%s is outside the blueprint's folder", name)
	}
	data, err := j.Read(path.Clean(name))
	if len(data) > maxFile {
		return nil, fmt.Errorf("%s is larger than %d MiB", name, maxFile>>20)
	}
	return data, err
}

func abort(err error) *Error { return &Error{Err: err, Abort: true} }
