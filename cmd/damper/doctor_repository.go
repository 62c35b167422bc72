package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/damperhq/damper/internal/report"
	"github.com/damperhq/damper/internal/state"
	"github.com/damperhq/damper/internal/value"
	"github.com/damperhq/damper/providers"
	"github.com/damperhq/damper/providers/libvirt"
	"github.com/damperhq/damper/providers/openstack"
	"github.com/damperhq/damper/reconcile"
	"github.com/damperhq/damper/source"
	"github.com/damperhq/damper/source/git"
)

// places are where the stacks of a repository build.
type places struct {
	clouds map[string][]string    // their regions
	hosts  map[string]value.Value // uri properties, by their keys
}

func (d *doctor) checkRepository(ctx context.Context, r *repository) {
	found := places{clouds: map[string][]string{}, hosts: map[string]value.Value{}}
	if cloud := r.app.defaultCloud(); cloud != "" {
		found.clouds[cloud] = nil
	}
	if r.app.libvirt.defaultURI() != "" {
		found.hosts[value.Null.Key()] = value.Null
	}
	revision, err := fetchAfresh(ctx, r)
	detail := ""
	if revision != nil {
		detail = strings.TrimSpace(fmt.Sprintf("at %.8s %s", revision.ID, revision.Subject))
	}
	if d.judge("git "+r.source.Origin(), detail, err, gitFix(r.source.Origin())) {
		d.checkStacks(ctx, r, revision, found)
	}
	d.checkPlaces(ctx, r.app, found)
}

// fetchAfresh has a cache of its own, since the daemon may be using the state's.
func fetchAfresh(ctx context.Context, r *repository) (*source.Revision, error) {
	if r.git.CacheDir == "" { // it is a plain folder
		return r.source.Fetch(ctx)
	}
	cache, err := os.MkdirTemp("", "damper-doctor")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(cache)
	options := r.git
	options.CacheDir = cache
	fresh, err := git.Open(options)
	if err != nil {
		return nil, err
	}
	return fresh.Fetch(ctx)
}

func gitFix(origin string) string {
	switch {
	case strings.HasPrefix(origin, "http"):
		return "check repo and branch; a private repository needs git_token_file, and a private CA git_ca_file"
	case strings.HasPrefix(origin, "/"):
		return "check repo and branch, push a commit, and let the daemon's user read the folder"
	}
	return "check repo and branch; ssh needs a deploy key in ssh_key, and the host's key in known_hosts (see ssh-keyscan)"
}

// checkStacks validates the stacks as the daemon would, with its secrets, and adds where they build to found.
func (d *doctor) checkStacks(ctx context.Context, r *repository, revision *source.Revision, found places) {
	checkout := &reconcile.Checkout{Repository: source.Load(revision.FS), FS: revision.FS, Origin: r.source.Origin(), Revision: revision.ID}
	if len(checkout.Manifests) == 0 && checkout.Err == nil {
		d.warn("stacks", `run "damper init" in a clone, and push`, "the repository has no "+manifestName)
		return
	}
	reconciler := r.app.reconciler(nil, nil)
	defer reconciler.Catalog.Close()
	results, err := reconciler.Each(ctx, checkout, nil, func(desired *reconcile.Desired) *reconcile.Result { return reconciler.Check(ctx, desired) })
	faults, denied := []error{checkout.Err, err}, []string{}
	for _, result := range results {
		if faults = append(faults, result.Err); result.Condition == state.Denied {
			denied = append(denied, result.Stack)
		}
		if i := slices.IndexFunc(checkout.Stacks, func(s *source.Stack) bool { return s.Name == result.Stack }); i >= 0 && result.Plan != nil {
			d.findNeeds(reconciler, checkout.Stacks[i], result, found)
		}
	}
	d.judge("stacks", report.Count(len(results), "valid stack"), errors.Join(faults...), `run "damper check" in a clone, and give the daemon the secrets and keys that it lacks`)
	if len(denied) > 0 {
		d.warn("policy", `run "damper check" in a clone to see why`, "it denies "+strings.Join(denied, ", "))
	}
}

func (d *doctor) findNeeds(reconciler *reconcile.Reconciler, stack *source.Stack, result *reconcile.Result, found places) {
	for _, change := range result.Plan.Changes {
		if change.Kind == nil || change.Want == nil {
			continue
		}
		properties := change.Want.Properties
		switch reconciler.Catalog.Owner(change.Kind).(type) {
		case *openstack.Provider:
			if cloud := cmp.Or(stack.Cloud, reconciler.Cloud); !slices.Contains(found.clouds[cloud], stack.Region) {
				found.clouds[cloud] = append(found.clouds[cloud], stack.Region)
			}
		case *libvirt.Provider:
			if uri := properties.Get("uri"); uri.IsKnown() {
				found.hosts[uri.Key()] = uri
			}
		}
		if awaits := change.Kind.AwaitsGuest; awaits != nil && awaits(properties) && !slices.Contains(d.awaitsGuests, stack.Name) {
			d.awaitsGuests = append(d.awaitsGuests, stack.Name)
		}
	}
}

// checkPlaces tries all at once, since each that is down takes its timeout.
func (d *doctor) checkPlaces(ctx context.Context, a *app, found places) {
	clouds, hosts := openstack.New(openstack.Options{Limits: a.limits()}), a.libvirt.provider(a.limits())
	defer hosts.Close()
	var verdicts []func()
	probe := func(subject, fix string, try func() (string, error)) {
		outcome := sync.OnceValues(try)
		go outcome() //nolint:errcheck // the verdict asks again
		verdicts = append(verdicts, func() {
			detail, err := outcome()
			d.judge(subject, detail, err, fix)
		})
	}
	for _, cloud := range slices.Sorted(maps.Keys(found.clouds)) {
		regions := found.clouds[cloud]
		if len(regions) == 0 {
			regions = []string{""}
		}
		for _, region := range regions {
			probe(strings.TrimSpace("cloud "+cloud+" "+region),
				"correct its entry in clouds.yaml, and name it in os_cloud or allow_cloud; the service reads that file when it starts",
				func() (string, error) { return probeCloud(ctx, clouds, cloud, region) })
		}
	}
	for _, key := range slices.Sorted(maps.Keys(found.hosts)) {
		uri := found.hosts[key]
		probe("libvirt "+hostOf(uri, a.libvirt.defaultURI()),
			"name it in libvirt_uri or allow_libvirt, and check that libvirtd runs; ssh needs a keyfile and libvirt_known_hosts, and a local socket the group libvirt",
			func() (string, error) { return hosts.Probe(ctx, uri) })
	}
	for _, verdict := range verdicts {
		verdict()
	}
}

// probeCloud logs in, and asks each of the services that most stacks need for something that is not there.
func probeCloud(ctx context.Context, clouds *openstack.Provider, cloud, region string) (string, error) {
	session, err := clouds.OpenRegion(ctx, cloud, region)
	if err != nil {
		return "", err
	}
	var faults []error
	for _, collection := range []providers.Collection{"neutron.network", "nova.flavor", "glance.image"} {
		if _, err := session.Lookup(ctx, collection, "damper-doctor"); !errors.Is(err, providers.ErrGone) {
			faults = append(faults, err)
		}
	}
	return session.Scope(), errors.Join(faults...)
}

// hostOf names a host with neither its password nor its parameters.
func hostOf(uri value.Value, fallback string) string {
	parsed, err := url.Parse(cmp.Or(uri.Text(), fallback, "qemu:///system"))
	if err != nil || uri.HasSecret() {
		return "with a secret URI"
	}
	return parsed.Scheme + "://" + parsed.Host + parsed.Path
}
