package openstack

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"sync"
	"time"

	"github.com/damperhq/damper/internal/value"
	"github.com/damperhq/damper/providers"
)

// quota is one of a project's limits. Nova and Cinder report a limit and its use under two keys, and Neutron under one.
type quota struct {
	service     string
	unit        string
	limit, used string
}

var (
	instanceQuota    = quota{nova.name, "servers", "maxTotalInstances", "totalInstancesUsed"}
	coreQuota        = quota{nova.name, "cores", "maxTotalCores", "totalCoresUsed"}
	memoryQuota      = quota{nova.name, "MiB of memory", "maxTotalRAMSize", "totalRAMUsed"}
	serverGroupQuota = quota{nova.name, "server groups", "maxServerGroups", "totalServerGroupsUsed"}
	volumeQuota      = quota{cinder.name, "volumes", "maxTotalVolumes", "totalVolumesUsed"}
	storageQuota     = quota{cinder.name, "GiB of volumes", "maxTotalVolumeGigabytes", "totalGigabytesUsed"}
)

func neutronQuota(c collection) quota {
	return quota{service: neutron.name, unit: c.noun + "s", limit: c.one}
}

// usage is how much of each quota is taken.
type usage map[quota]int64

// countedAs holds the types that are one object of a Neutron collection.
var countedAs = map[string]collection{
	"OS::Neutron::Net": networks, "OS::Neutron::ProviderNet": networks, "OS::Neutron::Subnet": subnets, "OS::Neutron::SubnetPool": subnetPools,
	"OS::Neutron::Port": ports, "OS::Neutron::Router": routers, "OS::Neutron::FloatingIP": floatingIPs, "OS::Nova::FloatingIP": floatingIPs,
	"OS::Neutron::SecurityGroup": securityGroups, "AWS::EC2::SecurityGroup": securityGroups, "OS::Neutron::SecurityGroupRule": securityGroupRules,
	"OS::Neutron::Trunk": trunks, "OS::Neutron::RBACPolicy": rbacPolicies,
}

// usageOf is the least that an object with these properties takes.
func (s *session) usageOf(ctx context.Context, kind *providers.Kind, p value.Value, since time.Time) usage {
	owner := cmp.Or(text(p.Get("tenant_id")), text(p.Get("value_specs").Get("tenant_id")), text(p.Get("value_specs").Get("project_id")), s.project.ID)
	c, counted := countedAs[kind.Type]
	switch {
	case p.IsNull() || owner != s.project.ID:
		return nil
	case counted && c.one == securityGroups.one:
		rules, _ := wantedRules(p, "self")
		return usage{neutronQuota(c): 1, neutronQuota(securityGroupRules): int64(len(rules))}
	case counted:
		return usage{neutronQuota(c): 1}
	case kind == &serverKind.Kind:
		return s.serverUsage(ctx, p, since)
	case kind == &serverGroupKind.Kind:
		return usage{serverGroupQuota: 1}
	case kind == &volumeKind.Kind:
		return usage{volumeQuota: 1, storageQuota: p.Get("size").Reveal().Int()}
	}
	return nil
}

func (s *session) serverUsage(ctx context.Context, p value.Value, since time.Time) usage {
	taken := usage{instanceQuota: 1}
	if id := text(p.Get("flavor")); id != "" {
		flavor, _ := s.read(ctx, flavors, id, providers.Freshness{ListedSince: since}) // unread, it takes nothing
		taken[coreQuota], taken[memoryQuota] = flavor.Get("vcpus").Int(), flavor.Get("ram").Int()
	}
	for _, nic := range p.Get("networks").Items() {
		if (nic.Has("network") || nic.Has("subnet")) && !nic.Has("port") {
			taken[neutronQuota(ports)]++
		}
	}
	for _, disk := range allDisks(p) {
		if len(surelySet(disk, "image", "snapshot_id")) > 0 {
			taken[volumeQuota]++
			taken[storageQuota] += disk.Get("volume_size").Reveal().Int()
		}
	}
	return taken
}

// Afford reads the quotas of only those services that are asked for more.
func (s *session) Afford(ctx context.Context, demands []providers.Demand) error {
	more, since := usage{}, time.Now().Add(-nameMemory)
	for _, demand := range demands {
		for q, n := range s.usageOf(ctx, demand.Kind, demand.To, since) {
			more[q] += n
		}
		for q, n := range s.usageOf(ctx, demand.Kind, demand.From, since) {
			more[q] -= n
		}
	}
	maps.DeleteFunc(more, func(_ quota, needed int64) bool { return needed <= 0 })
	reports := map[string]*value.Value{}
	var asking sync.WaitGroup
	for q := range more {
		if reports[q.service] == nil {
			report := new(value.Value)
			reports[q.service] = report
			asking.Go(func() { *report = s.quotaReport(ctx, q.service) })
		}
	}
	asking.Wait()
	var short []error
	for q, needed := range more {
		limit, used := reports[q.service].Get(q.limit), reports[q.service].Get(q.used).Int()
		if q.service == neutron.name {
			limit, used = limit.Get("limit"), limit.Get("used").Int()
		}
		if limit.Kind() == value.KindInt && limit.Int() >= 0 && used+needed > limit.Int() {
			short = append(short, fmt.Errorf("%s's quota of %s is short by %d: the plan needs %d more, and %d of %d are in use",
				q.service, q.unit, used+needed-limit.Int(), needed, used, limit.Int()))
		}
	}
	return errors.Join(short...)
}

// quotaReport is null where a cloud does not tell: its own refusal then comes with the write.
func (s *session) quotaReport(ctx context.Context, serviceName string) value.Value {
	if serviceName == neutron.name {
		report, _ := s.call(ctx, request{service: neutron, method: http.MethodGet, path: []string{"quotas", s.project.ID, "details.json"}})
		return report.Get("quota")
	}
	r := request{service: nova, method: http.MethodGet, path: []string{"limits"}}
	if serviceName == cinder.name {
		r.service = cinder
	}
	report, _ := s.call(ctx, r)
	return report.Get("limits").Get("absolute")
}
