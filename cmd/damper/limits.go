package main

import (
	"cmp"
	"fmt"
	"os"

	"github.com/damperhq/damper/internal/lifecycle"
	"github.com/damperhq/damper/internal/permit"
	"github.com/damperhq/damper/providers/libvirt"
	"github.com/spf13/pflag"
)

// limitFlags say what a repository may use.
type limitFlags struct {
	given permit.Limits
	// closed is set for the daemon, which uses only what is listed. Whoever types a command has chosen its files.
	closed bool
}

func (f *limitFlags) register(flags *pflag.FlagSet) {
	l := &f.given
	flags.StringSliceVar(&l.Clouds, "allow-cloud", nil, "an entry of clouds.yaml that stacks may use; may be repeated (default for run: that of --os-cloud)")
	flags.StringArrayVar(&l.Libvirt, "allow-libvirt", nil, "URI of a libvirt host that stacks may use, with its keys; may be repeated (default for run: --libvirt-uri)")
	flags.StringSliceVar(&l.Secrets, "allow-secret", nil, "a secret that stacks may read, or a pattern with *; may be repeated (default for run: none)")
	flags.StringSliceVar(&l.Downloads, "allow-host", nil, "a host from which templates may fetch URLs; may be repeated")
	flags.StringSliceVar(&l.Scripts, "allow-scripts", nil, "where the scripts of blueprints may run: ssh, ops-host, or both with a comma between")
	flags.StringSliceVar(&l.SSHHosts, "allow-ssh-host", nil, "a host or network that scripts may log in to; may be repeated (default for run: none)")
	flags.StringArrayVar(&l.SSHKeys, "allow-ssh-key", nil, "a key file that scripts may log in with, or a folder of them; may be repeated (default for run: none)")
	checkEach(flags.Lookup("allow-libvirt"), checkAllowedURI)
	checkEach(flags.Lookup("allow-scripts"), checkPlace)
	checkEach(flags.Lookup("allow-ssh-host"), permit.CheckHost)
}

// limits returns those that are in force.
func (a *app) limits() permit.Limits {
	if !a.allow.closed {
		return a.allow.given
	}
	return a.allow.given.Closed(a.defaultCloud(), a.libvirt.defaultURI())
}

func (a *app) defaultCloud() string { return cmp.Or(a.cloud, os.Getenv("OS_CLOUD")) }

func checkAllowedURI(uri string) error {
	if uri == permit.All {
		return nil
	}
	return libvirt.CheckURI(uri)
}

func checkPlace(place string) error {
	if place != lifecycle.SSH && place != lifecycle.OpsHost {
		return fmt.Errorf("it takes %s and %s, and not %q", lifecycle.SSH, lifecycle.OpsHost, place)
	}
	return nil
}

// checkedList is a flag that may be repeated, and refuses an entry which could have no effect.
type checkedList struct {
	pflag.Value
	pflag.SliceValue
	check func(string) error
}

func checkEach(flag *pflag.Flag, check func(string) error) {
	list, _ := flag.Value.(pflag.SliceValue)
	flag.Value, flag.DefValue = checkedList{flag.Value, list, check}, ""
}

func (l checkedList) Set(text string) error {
	err := l.Value.Set(text)
	for _, entry := range l.GetSlice() {
		err = cmp.Or(err, l.check(entry))
	}
	return err
}

// private lists what no template may read, even if it lies in the repository's folder.
func (a *app) private() []string {
	dir, _ := a.statePath() // a command that needs the state says so
	return []string{dir, a.stateKey, os.Getenv("DAMPER_STATE_KEY"), a.secrets.dir, string(a.secrets.keys()), os.Getenv("OS_CLIENT_CONFIG_FILE"), os.Getenv("PGPASSFILE")}
}
