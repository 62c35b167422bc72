package local

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/damperhq/damper/internal/guest"
	"github.com/damperhq/damper/internal/state"
	"github.com/damperhq/damper/internal/value"
	"github.com/damperhq/damper/providers"
	"github.com/google/uuid"
)

// deployment hands a job to a server for each action that it runs on, and waits for the answer.
type deployment struct{ hub *guest.Hub }

func (d deployment) Create(ctx context.Context, want providers.Instance) (providers.Receipt, error) {
	err := d.checkServer(ctx, want.Properties)
	if err == nil {
		err = d.run(ctx, want, actionCreate)
	}
	return created(want, err)
}

// Find keeps a job from running twice, should the guest have fetched it just before a crash.
func (d deployment) Find(ctx context.Context, want providers.Instance) ([]string, error) {
	inbox, err := d.hub.Inbox(ctx, want.Mark)
	switch {
	case errors.Is(err, providers.ErrGone):
		return nil, nil
	case err != nil || inbox.Job == nil:
		return nil, err
	}
	return []string{receipt(want).ID}, nil
}

func (d deployment) Update(ctx context.Context, have, want providers.Instance, changed []string) (providers.Receipt, error) {
	action := actionUpdate
	if slices.Contains(changed, providers.BootsField) && runsOn(want.Properties, actionCreate) {
		action = actionCreate // to a rebuilt guest it is new
	}
	have.Properties = want.Properties
	return providers.Receipt{}, d.run(ctx, have, action)
}

func (d deployment) Delete(ctx context.Context, have providers.Instance) error {
	return d.run(ctx, have, actionDelete)
}

func (d deployment) Read(ctx context.Context, have providers.Instance, _ providers.Freshness) (providers.Object, error) {
	inbox, err := d.hub.Inbox(ctx, have.Mark)
	if err != nil {
		return providers.Object{}, err
	}
	if have.Deleting {
		if needed, err := d.needsDeleteJob(ctx, have, inbox); !needed {
			return providers.Object{}, cmp.Or(err, providers.ErrGone)
		}
	}
	object, job := providers.Object{Attributes: value.Value(inbox.Outputs)}, inbox.Job
	if job == nil || have.Deleting && job.Action != actionDelete {
		return object, nil
	}
	if job.Succeeded() && !have.Deleting {
		return object, nil
	}

	progress, err := d.hub.Progress(ctx, inbox)
	serverGone := errors.Is(err, providers.ErrGone)
	switch {
	case err != nil && !serverGone:
		return object, err
	case have.Deleting && (serverGone || job.Succeeded()):
		return object, providers.ErrGone
	case job.Done:
		object.Status, object.Note = providers.Failed, fmt.Sprintf("%s failed in the guest: %s", job.Action, job.Failure)
	case serverGone:
		object.Status, object.Note = providers.Failed, "its server is gone"
	case d.expired(job):
		object.Status, object.Note = providers.Failed, fmt.Sprintf("timed out after %s: %s", d.hub.JobTimeout, progress)
	default:
		object.Status, object.Note = providers.Busy, progress
	}
	return object, nil
}

// needsDeleteJob spares a deployment that never worked, whose DELETE job would fail the same way and
// block the fix; and one that has been tried again, whose DELETE job would undo that try.
func (d deployment) needsDeleteJob(ctx context.Context, have providers.Instance, inbox *state.Inbox) (bool, error) {
	job := inbox.Job
	stillborn := job != nil && job.Action == actionCreate && !job.Succeeded() && (job.Done || !job.Fetched || d.expired(job))
	if stillborn || !runsOn(have.Properties, actionDelete) {
		return false, nil
	}
	overtaken, err := d.hub.Overtaken(ctx, inbox)
	return err == nil && !overtaken, err
}

func (d deployment) expired(job *state.Job) bool {
	return !job.Done && time.Since(job.Started) >= d.hub.JobTimeout
}

// checkServer refuses at once a wait that could only time out.
func (d deployment) checkServer(ctx context.Context, properties value.Value) error {
	if plain(properties, "signal_transport") == noSignal {
		return nil
	}
	server, err := resolve(ctx, d.hub, properties.Get("server"), "a server with user_data_format SOFTWARE_CONFIG", state.ServerRole)
	if err == nil && server.BaseURL == "" {
		return errors.New("its server was made while Damper did not listen for guests, and has no URL to poll; replace the server")
	}
	return err
}

// run starts the job for an action, unless that very job has been started already.
func (d deployment) run(ctx context.Context, instance providers.Instance, action string) error {
	p := instance.Properties
	cause := fmt.Sprintf("%x", sha256.Sum256([]byte(action+p.Key())))
	return d.hub.Change(ctx, instance.Mark, state.DeploymentRole, func(inbox *state.Inbox) error {
		old := inbox.Job
		retry := old != nil && (old.Failure != "" || d.expired(old)) && instance.Since.After(old.Started)
		if !runsOn(p, action) || old != nil && old.Cause == cause && !retry {
			return nil
		}
		job := &state.Job{
			ID: uuid.NewString(), Server: plain(p, "server"), Owner: instance.Stack.ID + "/" + instance.Name,
			Action: action, Cause: cause, Started: time.Now(),
			Confidential: p.HasSecret(), Done: plain(p, "signal_transport") == noSignal,
		}
		config, err := describeJob(instance, job, d.hub.JobURL(inbox, job.ID))
		job.Config = value.Stored(config)
		inbox.Job, inbox.Refused = job, ""
		return err
	})
}
