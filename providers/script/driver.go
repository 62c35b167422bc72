package script

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/damperhq/damper/internal/lifecycle"
	"github.com/damperhq/damper/internal/state"
	"github.com/damperhq/damper/internal/value"
	"github.com/damperhq/damper/providers"
)

// driver ties records to the journal. An operation has one journal, whichever of its records serves it:
// the latest to be created takes it over, and to the others it is gone. So it can never run twice at once.
type driver struct{ *Provider }

var errStillRunning = errors.New("its earlier run has not ended yet")

func journalID(instance providers.Instance) string {
	return cmp.Or(instance.ID, instance.Stack.ID+"/"+instance.Name)
}

func (d driver) Admit(properties value.Value, deleting bool) error {
	if d.options.Preview || when(properties) == lifecycle.Never || deleting && when(properties) == lifecycle.Install {
		return nil
	}
	if err := d.allowed(properties); err != nil {
		return err
	}
	task, inputs, node, agent := settingsOf(properties)
	if err := d.runner.Admit(task, inputs, node, agent, properties.Get("host")); err != nil {
		return errors.New(value.Scrub(err.Error(), properties))
	}
	return nil
}

func (d driver) allowed(properties value.Value) error {
	where := properties.Get("runs_on").Text()
	if where == "" || slices.Contains(d.options.Limits.Scripts, where) {
		return nil
	}
	place := "over SSH"
	if where == lifecycle.OpsHost {
		place = "on Damper's own host"
	}
	return fmt.Errorf("it runs a script %s, which is off; to trust the repository with that, pass --allow-scripts %s, or put allow_scripts: [%[2]s] in the daemon's config",
		place, where)
}

func (d driver) Create(ctx context.Context, want providers.Instance) (providers.Receipt, error) {
	if err := d.create(ctx, want); err != nil {
		return providers.Receipt{}, fmt.Errorf("%w: %w", providers.ErrRefused, err)
	}
	return providers.Receipt{ID: journalID(want)}, nil
}

func (d driver) create(ctx context.Context, want providers.Instance) error {
	journal, err := d.journal(ctx, want)
	switch {
	case err != nil:
		return err
	case d.isRunning(journal):
		return errStillRunning
	case when(want.Properties) != lifecycle.Install:
		journal.Stage, journal.Note, journal.Attempts = state.Armed, "", 0
		return d.takeOver(ctx, want, journal)
	case journal.Stage == state.Succeeded || journal.Stage == state.Skipped:
		// If the record that it ran for is there still, all that has changed is the address of a target.
		if previous, err := d.store.RecordWithMark(ctx, journal.Mark); err != nil || previous != nil {
			return cmp.Or(err, d.takeOver(ctx, want, journal))
		}
	}
	return d.start(ctx, want, journal)
}

func (d driver) Find(ctx context.Context, want providers.Instance) ([]string, error) {
	journal, err := d.journal(ctx, want)
	if err != nil || journal.Mark != want.Mark {
		return nil, err
	}
	return []string{journal.ID}, nil
}

func (d driver) Update(ctx context.Context, have, want providers.Instance, _ []string) (providers.Receipt, error) {
	if when(want.Properties) != lifecycle.Install {
		return providers.Receipt{}, nil
	}
	journal, err := d.journal(ctx, have)
	if err != nil || journal.Cause == digest(want) { // it has been started, and a crash kept that from the record
		return providers.Receipt{}, err
	}
	if d.cancel(journal.ID, errors.New("it has changed")) {
		journal, err = d.journal(ctx, have)
	}
	switch {
	case err != nil:
	case d.isRunning(journal):
		err = errStillRunning
	default:
		err = d.start(ctx, want, journal)
	}
	return providers.Receipt{}, err
}

func (d driver) Delete(ctx context.Context, have providers.Instance) error {
	journal, err := d.journal(ctx, have)
	switch {
	case err != nil || journal.Mark != have.Mark:
		return err
	case when(have.Properties) != lifecycle.Uninstall:
		d.cancel(journal.ID, errors.New("it is no longer wanted"))
	case !d.isRunning(journal) && journal.Stage != state.Succeeded && journal.Stage != state.Skipped:
		return d.start(ctx, have, journal)
	}
	return nil
}

func (d driver) Read(ctx context.Context, have providers.Instance, _ providers.Freshness) (providers.Object, error) {
	if have.Mark == "" || d.store == nil {
		return providers.Object{}, providers.ErrGone
	}
	journal, err := d.journal(ctx, have)
	running := err == nil && d.isRunning(journal)
	if err == nil && !running && journal.Stage == state.Running { // it may have ended just now
		journal, err = d.journal(ctx, have)
	}
	switch {
	case err != nil:
		return providers.Object{}, err
	case journal.Mark != have.Mark:
		return providers.Object{}, providers.ErrGone
	case running:
		return providers.Object{Status: providers.Busy, Note: journal.Note}, nil
	case have.Deleting && when(have.Properties) != lifecycle.Uninstall:
		return providers.Object{}, providers.ErrGone
	case journal.Stage == state.Running:
		return providers.Object{Status: providers.Failed, Note: errStopped.Error()}, nil
	case journal.Stage == state.GivenUp:
		return providers.Object{Status: providers.Failed, Note: journal.Note + d.advice(have, journal)}, nil
	case journal.Stage == state.Armed:
		return providers.Object{}, nil
	case have.Deleting:
		return providers.Object{}, providers.ErrGone
	}
	return d.outcome(ctx, have, journal)
}

func (d driver) advice(have providers.Instance, journal *state.Operation) string {
	advice := fmt.Sprintf("; see damper logs --stack %s '%s'", have.Stack.Name, journal.Address)
	if d.options.Unattended && !journal.Retry {
		advice += "; it runs again once it changes, or after damper retry"
	}
	return advice
}

// outcome returns what an install operation has left with the instances that it may write to.
func (d driver) outcome(ctx context.Context, have providers.Instance, journal *state.Operation) (providers.Object, error) {
	wrote, patches := value.Map(), value.Map()
	for _, id := range subjects(have.Properties) {
		kept, err := d.store.NodeInstance(ctx, instanceKey(have, id))
		if err != nil {
			return providers.Object{}, err
		}
		wrote, patches = wrote.With(id, value.Value(kept.Wrote[journal.ID])), patches.With(id, value.Value(kept.Patch))
	}
	object := providers.Object{Attributes: value.Of(map[string]any{"run": journal.Run, "wrote": wrote, "patches": patches})}
	if journal.Stage == state.Succeeded {
		object.Warning = journal.Note
	}
	return object, nil
}

// journal returns an operation's journal, or a blank one.
func (d driver) journal(ctx context.Context, instance providers.Instance) (*state.Operation, error) {
	if d.store == nil {
		return nil, errors.New("there is no state to keep its journal in")
	}
	journal, err := d.store.Operation(ctx, journalID(instance))
	return cmp.Or(journal, &state.Operation{ID: journalID(instance)}), err
}

func (d driver) takeOver(ctx context.Context, instance providers.Instance, journal *state.Operation) error {
	record, err := d.store.RecordWithMark(ctx, instance.Mark)
	if err != nil || record == nil {
		return cmp.Or(err, providers.ErrGone)
	}
	journal.Mark, journal.Address = record.Mark, record.Address
	return d.store.SaveOperation(ctx, instance.Stack.Name, journal)
}

// leaveFailed takes a failed operation over as its journal is now, since somebody may have just asked to retry or skip it.
func (d driver) leaveFailed(ctx context.Context, instance providers.Instance, note string) error {
	record, err := d.store.RecordWithMark(ctx, instance.Mark)
	if err != nil || record == nil {
		return cmp.Or(err, providers.ErrGone)
	}
	return d.store.ChangeOperation(ctx, journalID(instance), func(journal *state.Operation) {
		if journal.Mark, journal.Address = record.Mark, record.Address; journal.Stage != state.Skipped {
			journal.Stage, journal.Note = state.GivenUp, note
		}
	})
}

// start runs an operation that is not running, unless it has used up its attempts and nobody has asked for more.
func (d driver) start(ctx context.Context, instance providers.Instance, journal *state.Operation) error {
	if err := d.allowed(instance.Properties); err != nil {
		return err
	}
	unchanged := journal.Cause == digest(instance)
	cutOff := unchanged && journal.Stage == state.Running
	switch spent := journal.Attempts > retries(instance.Properties, true); {
	case cutOff && !spent:
	case cutOff && d.options.Unattended && !journal.Retry:
		return d.leaveFailed(ctx, instance, errStopped.Error()+", and max_retries allows no further attempt")
	case unchanged && journal.Stage == state.GivenUp && d.options.Unattended && !journal.Retry:
		return d.leaveFailed(ctx, instance, journal.Note)
	default:
		journal.Run, journal.Attempts = rand.Text()[:10], 0
	}
	journal.Stage, journal.Note, journal.Cause, journal.Retry = state.Running, "starting", digest(instance), false
	journal.Started, journal.Ended = time.Now(), time.Time{}

	d.mu.Lock()
	defer d.mu.Unlock()
	var err error
	if d.closed {
		return errStopped
	} else if d.worker == "" || d.store.Shared() {
		var leave func()
		if d.worker, leave, err = d.store.Enlist(ctx); err != nil {
			return err
		}
		d.leave = leave
	}
	journal.Worker = d.worker
	if err := d.takeOver(ctx, instance, journal); err != nil {
		return err
	}
	d.launch(ctx, instance, journal)
	return nil
}

// isRunning reports whether this process or another is at work on an operation.
func (d driver) isRunning(journal *state.Operation) bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.running[journal.ID] != nil {
		return true
	}
	return journal.Stage == state.Running && journal.Worker != d.worker && d.store.Alive(journal.Worker)
}

// cancel stops an operation if this process runs it, and reports whether it did.
func (d driver) cancel(id string, why error) bool {
	d.mu.Lock()
	r := d.running[id]
	d.mu.Unlock()
	if r != nil {
		r.stop(why)
	}
	return r != nil
}

func digest(instance providers.Instance) string {
	return fmt.Sprintf("%x", sha256.Sum256([]byte(instance.Properties.Key())))
}
