// Package permit holds the operator's limits on what one repository may use. No file of a repository can widen them.
package permit

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/damperhq/damper/internal/glob"
)

// All is the entry of a list that lifts its limit.
const All = "*"

// NamelessCloud is what the openstack client calls the cloud of the OS_* variables.
const NamelessCloud = "envvars"

// Limits lists what a repository may use.
type Limits struct {
	// These allow nothing unless they list it.
	Downloads []string // the hosts of URLs
	Scripts   []string // lifecycle.OpsHost, lifecycle.SSH or both

	// These set no limit while they are nil. An empty list allows nothing.
	Clouds   []string // patterns for entries of clouds.yaml
	Libvirt  []string // URIs, whose hosts are patterns
	Secrets  []string // patterns for names
	SSHHosts []string // as MatchHost takes them
	SSHKeys  []string // files of the ops host, and folders of them
}

// Closed returns the limits with a bound on all that had none, for a repository that nobody reads before it is applied.
// That leaves it the operator's default cloud, and the default libvirt host unless that is empty.
func (l Limits) Closed(cloud, libvirtURI string) Limits {
	bound := func(list *[]string, fallback string) {
		if *list == nil {
			*list = slices.DeleteFunc([]string{fallback}, func(entry string) bool { return entry == "" })
		}
	}
	bound(&l.Clouds, cmp.Or(cloud, NamelessCloud))
	bound(&l.Libvirt, libvirtURI)
	bound(&l.Secrets, "")
	bound(&l.SSHHosts, "")
	bound(&l.SSHKeys, "")
	return l
}

// Refusal says that something is beyond the limit which a flag sets.
func Refusal(what, flag string) error {
	return fmt.Errorf("the operator has not allowed %s; it takes --%s, or %s in the daemon's config", what, flag, strings.ReplaceAll(flag, "-", "_"))
}

// Cloud fails unless the repository may use a cloud, which is nameless if it comes from variables.
func (l Limits) Cloud(name string) error {
	return check(l.Clouds, glob.Match, cmp.Or(name, NamelessCloud), "the cloud", "allow-cloud")
}

// Secret fails unless the repository may read a secret. It does not tell whether there is one of that name.
func (l Limits) Secret(name string) error {
	return check(l.Secrets, glob.Match, name, "the secret", "allow-secret")
}

// SSHHost fails unless scripts may log in to a host.
func (l Limits) SSHHost(host string) error {
	return check(l.SSHHosts, MatchHost, host, "scripts to log in to", "allow-ssh-host")
}

// SSHKey fails unless scripts may log in with the key in a file.
func (l Limits) SSHKey(file string) error {
	return check(l.SSHKeys, holdsFile, file, "scripts to use the key file", "allow-ssh-key")
}

func check(list []string, match func(entry, name string) bool, name, noun, flag string) error {
	if list == nil || slices.ContainsFunc(list, func(entry string) bool { return entry == All || match(entry, name) }) {
		return nil
	}
	return Refusal(fmt.Sprintf("%s %.300q", noun, name), flag)
}

// holdsFile takes no ".." at all, since after a link it does not lead where it seems to.
func holdsFile(entry, file string) bool {
	if entry == "" || slices.Contains(strings.Split(filepath.ToSlash(file), "/"), "..") {
		return false
	}
	relative, err := filepath.Rel(absolute(entry), absolute(file))
	return err == nil && filepath.IsLocal(relative)
}

func absolute(file string) string {
	if home, err := os.UserHomeDir(); err == nil && strings.HasPrefix(file, "~/") {
		return filepath.Join(home, file[2:])
	}
	file, _ = filepath.Abs(file) // with no working directory it is empty, and matches nothing
	return file
}
