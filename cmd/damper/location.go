package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/damperhq/damper/internal/state"
	"github.com/spf13/pflag"
)

// sharingFlags matter only with a state in PostgreSQL.
type sharingFlags struct {
	localDir string
	lease    time.Duration
}

func (f *sharingFlags) register(flags *pflag.FlagSet) {
	flags.StringVar(&f.localDir, "local-dir", "", "with PostgreSQL, the folder for this host's caches (default: where the state would be)")
	flags.Var(positive(&f.lease, state.DefaultLease), "lease", "with PostgreSQL, how long a process that has gone silent keeps its stacks")
}

// chosenState is empty unless the operator, or systemd, has named a state. It may hold a password.
func (a *app) chosenState() string {
	return cmp.Or(a.stateDir, os.Getenv("DAMPER_STATE"), os.Getenv("STATE_DIRECTORY"))
}

func (a *app) stateKeyFile() string { return cmp.Or(a.stateKey, os.Getenv("DAMPER_STATE_KEY")) }

// statePath returns the state's folder or, if the state is in PostgreSQL, that for what stays on this host.
func (a *app) statePath() (string, error) {
	dir := a.chosenState()
	if state.IsURL(dir) {
		dir = cmp.Or(a.sharing.localDir, os.Getenv("STATE_DIRECTORY"))
	} else if a.sharing.localDir != "" || cmp.Or(a.sharing.lease, state.DefaultLease) != state.DefaultLease {
		return "", errors.New("--local-dir and --lease are for a state in PostgreSQL, and --state names a folder")
	}
	if dir != "" {
		return dir, nil
	}
	if dir := os.Getenv("XDG_STATE_HOME"); dir != "" {
		return filepath.Join(dir, "damper"), nil
	}
	home, err := os.UserHomeDir()
	if err != nil {
		return "", fmt.Errorf("name a folder with --state or, beside PostgreSQL, with --local-dir, since %w", err)
	}
	if home == serviceHome { // as after sudo -u damper
		return home, nil
	}
	return filepath.Join(home, ".local", "state", "damper"), nil
}

var errNoState = errors.New("nothing has been applied")

// openState opens the state. Unless it may create one, it fails with errNoState where there is none.
func (a *app) openState(ctx context.Context, create bool) (*state.Store, error) {
	dir, err := a.statePath()
	if err != nil {
		return nil, err
	}
	if url := a.chosenState(); state.IsURL(url) {
		store, err := state.Connect(ctx, state.Database{URL: url, Dir: dir, KeyFile: a.stateKeyFile(), Lease: a.sharing.lease, Create: create})
		if errors.Is(err, state.ErrNoState) {
			err = fmt.Errorf("%w: %w; is --state right?", errNoState, err)
		}
		return store, err
	}
	if !create && !state.Exists(dir) {
		return nil, fmt.Errorf("%w with the state in %s; is --state right?", errNoState, dir)
	}
	return state.OpenWithKey(ctx, dir, a.stateKeyFile())
}
