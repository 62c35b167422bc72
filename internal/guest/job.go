package guest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/damperhq/damper/internal/state"
	"github.com/damperhq/damper/internal/value"
	"github.com/damperhq/damper/providers"
)

// The outputs that every deployment has.
const (
	Stdout     = "deploy_stdout"
	Stderr     = "deploy_stderr"
	StatusCode = "deploy_status_code"
)

// DeleteAction is the action of the job that runs when a deployment is removed.
const DeleteAction = "DELETE"

// poll answers os-collect-config. It writes to the state only when it has something new to note.
func (h *Hub) poll(r *http.Request, server *state.Inbox, _ []byte) (value.Value, error) {
	record, err := h.store.RecordWithMark(r.Context(), server.Mark)
	if record == nil {
		return value.Null, cmp.Or(err, state.ErrNoInbox)
	}
	if !server.Polled {
		if err := h.change(r, server, func(server *state.Inbox) error { server.Polled = true; return nil }); err != nil {
			return value.Null, err
		}
	}
	deployments, err := h.store.InboxesWithJobs(r.Context(), record.ID)
	if err != nil {
		return value.Null, err
	}
	var jobs []value.Value
	for _, deployment := range current(deployments) {
		jobs = append(jobs, value.Value(deployment.Job.Config).Reveal())
		if r.Method == http.MethodGet && !deployment.Job.Fetched {
			err := h.change(r, deployment, func(now *state.Inbox) error {
				now.Job.Fetched = now.Job.Fetched || now.Job.ID == deployment.Job.ID
				return nil
			})
			if err != nil && !errors.Is(err, state.ErrNoInbox) {
				return value.Null, err
			}
		}
	}
	slices.SortStableFunc(jobs, func(a, b value.Value) int { return cmp.Compare(a.Get("name").Text(), b.Get("name").Text()) })
	return document(record.Properties, h.URL(server), jobs), nil
}

// current leaves out the deployments that did not succeed and have since been tried again.
func current(deployments []*state.Inbox) []*state.Inbox {
	retried := map[string]time.Time{} // by owner, the start of the latest try
	for _, deployment := range deployments {
		if job := deployment.Job; job.Action != DeleteAction && job.Started.After(retried[job.Owner]) {
			retried[job.Owner] = job.Started
		}
	}
	return slices.DeleteFunc(deployments, func(deployment *state.Inbox) bool {
		job := deployment.Job
		return !job.Succeeded() && job.Action != DeleteAction && job.Started.Before(retried[job.Owner])
	})
}

// Overtaken reports whether a deployment did not succeed and has since been tried again.
func (h *Hub) Overtaken(ctx context.Context, deployment *state.Inbox) (bool, error) {
	if deployment.Job == nil {
		return false, nil
	}
	all, err := h.store.InboxesWithJobs(ctx, deployment.Job.Server)
	return err == nil && !slices.ContainsFunc(current(all), func(other *state.Inbox) bool { return other.Mark == deployment.Mark }), err
}

// JobURL returns where the answer to a job goes. A late answer to one job cannot pass for the next one's.
func (h *Hub) JobURL(deployment *state.Inbox, job string) value.Value {
	return value.Concat(h.URL(deployment), value.String("/"+job))
}

func (h *Hub) answer(r *http.Request, deployment *state.Inbox, body []byte) (value.Value, error) {
	given, err := parseObject(body)
	if err != nil {
		return value.Null, err
	}
	var awaited bool
	err = h.change(r, deployment, func(deployment *state.Inbox) error {
		job := deployment.Job
		if awaited = job != nil && job.ID == r.PathValue("job") && !job.Done; awaited {
			finish(deployment, given)
		}
		return nil
	})
	if err != nil || !awaited {
		return message("ignored: the job is over"), err
	}
	h.announce()
	return message("outputs received"), nil
}

func finish(deployment *state.Inbox, given value.Value) {
	job, outputs := deployment.Job, value.Value(deployment.Outputs)
	var failures []string
	take := func(name string) value.Value {
		output := given.Get(name)
		if job.Confidential && name != StatusCode || strings.Contains(output.String(), deployment.Token) {
			output = output.Secret()
		}
		outputs = outputs.With(name, output)
		return output
	}

	if code := take(StatusCode); !slices.Contains([]string{"None", "", "0"}, code.PythonText().Text()) {
		failures = append(failures, "exit status "+quote(code.PythonText().Text()))
	}
	for _, declared := range value.Value(job.Config).Get("outputs").Items() {
		if name := declared.Get("name").Reveal().Text(); given.Has(name) {
			if output := take(name); declared.Get("error_output").Bool() {
				failures = append(failures, fmt.Sprintf("error output %s: %s", declared.Get("name"), quote(output.PythonText().Text())))
			}
		}
	}
	take(Stdout)
	if stderr := take(Stderr); len(failures) > 0 && !stderr.IsEmpty() {
		failures = append(failures, "stderr: "+quote(stderr.PythonText().Text()))
	}
	job.Done, job.Failure, deployment.Outputs = true, strings.Join(failures, "; "), value.Stored(outputs)
}

// Progress says how far an unanswered job has got. It returns providers.ErrGone if its server is gone.
func (h *Hub) Progress(ctx context.Context, deployment *state.Inbox) (string, error) {
	job := deployment.Job
	server, err := h.Resolve(ctx, value.String(job.Server))
	switch _, gone := h.gone.Load(job.Server); {
	case gone:
		return "", providers.ErrGone
	case err != nil:
		return "", err
	case !server.Polled:
		return "the guest has never polled: it needs os-collect-config, and a route to " + server.BaseURL, nil
	case !job.Fetched:
		return "the guest has polled before, but has not fetched this job", nil
	case deployment.Refused != "":
		return "the guest fetched the job, and its answer was refused: " + deployment.Refused, nil
	}
	group := value.Value(job.Config).Get("group")
	return fmt.Sprintf("the guest fetched the job and has not answered: it is still running, or has no hook for group %s", group), nil
}
