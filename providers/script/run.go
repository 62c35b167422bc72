package script

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/damperhq/damper/internal/state"
	"github.com/damperhq/damper/internal/value"
	"github.com/damperhq/damper/providers"
	"github.com/damperhq/damper/providers/script/internal/runner"
)

// What holds for an operation that says nothing else. docs/scripts.md states them.
const (
	defaultRetries  = 2
	defaultAsked    = 60 // of the retries that the script itself asks for
	defaultInterval = 5 * time.Second
	// patience is how long a host may take to let us in. One that is booting takes minutes.
	patience = 20 * time.Minute
	knocking = 5 * time.Second
)

var errStopped = errors.New("it was cut off when Damper stopped")

// retries returns how many attempts may follow the first. asked says that the script did not just fail.
func retries(properties value.Value, asked bool) int {
	switch most := properties.Get("max_retries").Reveal(); {
	case most.Int() < 0:
		return math.MaxInt
	case !most.IsNull():
		return int(most.Int())
	case asked:
		return defaultAsked
	}
	return defaultRetries
}

func seconds(v value.Value) time.Duration {
	return time.Duration(min(v.Float(), math.MaxInt32) * float64(time.Second))
}

// run is an operation's attempts, from the first to the one that ends it.
type run struct {
	*Provider
	operation providers.Instance
	journal   *state.Operation
	log       *logbook
	knocked   bool // the latest try did not get in

	leased context.Context // for writes to the state, which go on after cancel
	cancel context.CancelCauseFunc
	ended  chan struct{}
}

// launch is called with p.mu held.
func (p *Provider) launch(pass context.Context, operation providers.Instance, journal *state.Operation) {
	leased, unbind := state.Outlast(pass)
	ctx, cancel := context.WithCancelCause(leased)
	r := &run{Provider: p, operation: operation, journal: journal, leased: leased, cancel: cancel, ended: make(chan struct{})}
	p.running[journal.ID] = r
	go func() {
		r.perform(ctx)
		p.mu.Lock()
		delete(p.running, journal.ID)
		p.mu.Unlock()
		cancel(nil)
		unbind()
		close(r.ended)
	}()
}

func (r *run) stop(why error) {
	r.cancel(why)
	<-r.ended
}

// perform leaves an operation as running if Damper stops, or cannot write the state: either way it was cut off.
func (r *run) perform(ctx context.Context) {
	ctx, cancel := context.WithTimeoutCause(ctx, r.options.Timeout, fmt.Errorf("it has not ended within %s, which --timeout sets", r.options.Timeout))
	defer cancel()
	r.log = openLog(r.leased, r.store, r.journal.ID, value.NewMasker(r.operation.Properties))
	err := r.persevere(ctx)

	journal := r.journal
	journal.Ended = time.Now()
	switch {
	case err == nil:
		journal.Stage, journal.Note = state.Succeeded, r.log.caveat()
		r.log.remark("it has succeeded")
	case errors.Is(err, errStopped):
		r.log.remark(err.Error())
	default:
		journal.Stage, journal.Note = state.GivenUp, r.log.explain(err)
		if journal.Attempts > 1 {
			journal.Note = fmt.Sprintf("after %d attempts: %s", journal.Attempts, journal.Note)
		}
		journal.Retry = journal.Attempts == 0 // nothing has run, so there is no harm in another try
		r.log.remark("it has failed: " + err.Error())
	}
	r.log.flush()
	_ = r.save(journal.Note)
}

func (r *run) save(note string) error {
	r.journal.Note = note
	return r.store.SaveOperation(r.leased, r.operation.Stack.Name, r.journal)
}

// persevere makes attempts until one succeeds or the bounds are reached.
func (r *run) persevere(ctx context.Context) error {
	p, reached, failures := r.operation.Properties, time.Now(), 0
	interval := defaultInterval
	if p.Has("retry_interval") {
		interval = seconds(p.Get("retry_interval"))
	}
	for {
		err := r.attempt(ctx)
		failure, _ := errors.AsType[*runner.Error](err)
		if failure == nil || ctx.Err() != nil || failure.Abort {
			if err != nil && ctx.Err() != nil {
				return context.Cause(ctx)
			}
			return err
		}

		pause, note := cmp.Or(failure.After, interval), fmt.Sprintf("attempt %d: %v", r.journal.Attempts, err)
		if !failure.Asked && !failure.Unreached {
			failures++
		}
		switch {
		case failure.Unreached && time.Since(reached) < patience && retries(p, true) > 0:
			pause, note = knocking, "waiting for its host: "+err.Error()
		case failure.Unreached, r.journal.Attempts > retries(p, true), failures > retries(p, false):
			return err
		default:
			reached, note = time.Now(), fmt.Sprintf("%s; trying again in %s", note, pause)
		}
		r.log.remark(note)
		if err := r.save(r.log.mask(note)); err != nil {
			return err
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return fmt.Errorf("%w; the latest try: %s", context.Cause(ctx), err.Error())
		}
	}
}

// attempt counts itself in the journal first, so that an operation which takes Damper down with it does not do so for ever.
func (r *run) attempt(ctx context.Context) error {
	release, err := r.turns.take(ctx, r.operation)
	if err != nil {
		return err
	}
	defer release()
	seen, err := look(ctx, r.store, r.operation)
	if err != nil {
		return err
	}
	masker := seen.masker()
	r.log.use(masker)
	job := seen.job()
	job.Retry, job.MaxRetries, job.Log = r.journal.Attempts, min(retries(r.operation.Properties, true), math.MaxInt32), r.log.write

	r.journal.Attempts++
	note := r.journal.Note
	if !r.knocked {
		note = fmt.Sprint("attempt ", r.journal.Attempts)
		r.log.remark(note)
	}
	if err := r.save(note); err != nil {
		return err
	}
	if limit := seconds(r.operation.Properties.Get("timeout")); limit > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, limit, fmt.Errorf("it has not ended within its timeout of %s", limit))
		defer cancel()
	}
	result, err := r.runner.Run(ctx, job)

	failure, _ := errors.AsType[*runner.Error](err)
	if r.knocked = failure != nil && failure.Unreached; r.knocked {
		r.journal.Attempts--
	} else if err != nil && ctx.Err() != nil {
		err = &runner.Error{Err: context.Cause(ctx)}
	}
	if !result.Returned.IsNull() {
		r.log.remark("it returns " + masker.Mark(result.Returned).String())
	}
	return cmp.Or(seen.keep(context.WithoutCancel(ctx), r.store, r.journal.ID, result, masker), err)
}
