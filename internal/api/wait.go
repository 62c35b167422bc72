package api

import (
	"context"
	"errors"
	"slices"
	"time"
)

const waitPace = 500 * time.Millisecond

// ErrNoDaemon means that nothing would serve a request to sync.
var ErrNoDaemon = errors.New("no daemon runs on this state")

// Sync asks for a fetch and a pass over some stacks, or over all, and waits until they have come to rest.
// It returns those stacks, and their sources.
func (c *Client) Sync(ctx context.Context, stacks []string) (Overview, error) {
	var ticket Ticket
	if err := c.Post(ctx, "/sync", SyncRequest{Stacks: stacks}, &ticket); err != nil {
		return Overview{}, err
	}
	for building := false; ; {
		var all Overview
		if err := c.Get(ctx, "/stacks", &all); err != nil {
			return Overview{}, err
		}
		if !all.DaemonRunning {
			return Overview{}, ErrNoDaemon
		}
		chosen := all.followed(stacks)
		building = building || all.has("applying")
		switch {
		case len(all.Sources) == 0: // the daemon has only just started
		case !chosen.served(ticket.Ticket), chosen.has("applying"), chosen.has("blocked") && all.has("applying"):
		case chosen.has("blocked") && building: // perhaps by a stack that has been built since
			return c.Sync(ctx, stacks)
		default:
			return chosen, nil
		}
		select {
		case <-time.After(waitPace):
		case <-ctx.Done():
			return Overview{}, ctx.Err()
		}
	}
}

// followed keeps to the named stacks, or else to all, that come from a source which a daemon follows.
func (o Overview) followed(names []string) (chosen Overview) {
	unnamed := func(name string) bool { return len(names) > 0 && !slices.Contains(names, name) }
	for _, source := range o.Sources {
		before := len(chosen.Stacks)
		for _, stack := range o.Stacks {
			if stack.Origin == source.Origin && !unnamed(stack.Name) {
				chosen.Stacks = append(chosen.Stacks, stack)
			}
		}
		// Of those that the source declares, only the ones that are yet to be listed are left.
		source.Stacks = slices.DeleteFunc(slices.Clone(source.Stacks), func(name string) bool {
			return unnamed(name) || slices.ContainsFunc(o.Stacks, func(s Summary) bool { return s.Name == name })
		})
		if len(names) == 0 || len(chosen.Stacks) > before {
			chosen.Sources = append(chosen.Sources, source)
		}
	}
	return chosen
}

func (o Overview) served(ticket int64) bool {
	return !slices.ContainsFunc(o.Sources, func(s Source) bool { return s.Synced < ticket || len(s.Stacks) > 0 }) &&
		!slices.ContainsFunc(o.Stacks, func(s Summary) bool { return s.Synced < ticket })
}

func (o Overview) has(condition string) bool {
	return slices.ContainsFunc(o.Stacks, func(s Summary) bool { return s.Condition == condition })
}
