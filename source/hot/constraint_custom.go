package hot

import (
	"fmt"
	"maps"
	"net"
	"net/netip"
	"regexp"
	"slices"
	"strings"
	"time"
	_ "time/tzdata" // a verdict must not depend on the host

	"github.com/damperhq/damper/internal/diag"
	"github.com/damperhq/damper/internal/value"
)

// collections are Heat's custom constraints that name something in the cloud.
var collections = strings.Fields(`
	barbican.container barbican.secret blazar.reservation
	cinder.backup cinder.qos_specs cinder.snapshot cinder.volume cinder.vtype designate.zone glance.image ironic.node ironic.portgroup
	keystone.domain keystone.group keystone.project keystone.region keystone.role keystone.service keystone.user
	magnum.cluster_template manila.share_network manila.share_snapshot manila.share_type mistral.workflow monasca.notification
	neutron.address_scope neutron.flow_classifier neutron.lb.provider neutron.lbaas.listener neutron.lbaas.loadbalancer
	neutron.lbaas.pool neutron.lbaas.provider neutron.network neutron.port neutron.port_pair neutron.port_pair_group
	neutron.qos_policy neutron.router neutron.security_group neutron.segment neutron.subnet neutron.subnetpool
	neutron.taas.tap_flow neutron.taas.tap_service nova.flavor nova.host nova.keypair nova.network nova.server
	octavia.flavor octavia.flavorprofile octavia.l7policy octavia.listener octavia.loadbalancer octavia.pool
	sahara.cluster sahara.cluster_template sahara.data_source sahara.image sahara.job_binary sahara.job_type sahara.plugin
	senlin.cluster senlin.policy senlin.policy_type senlin.profile senlin.profile_type trove.flavor zaqar.queue`)

// formats are the custom constraints that need no cloud.
var formats = map[string]func(string) bool{
	"ip_addr":    isAddress,
	"net_cidr":   isCIDR,
	"ip_or_cidr": func(s string) bool { return isAddress(s) || isCIDR(s) },
	"mac_addr": func(s string) bool {
		mac, err := net.ParseMAC(s)
		return err == nil && len(mac) == 6
	},
	"dns_name":        isDNSName,
	"dns_domain":      func(s string) bool { return s == "" || isDNSName(s) && strings.HasSuffix(s, ".") },
	"rel_dns_name":    func(s string) bool { return isDNSName(s) && !strings.HasSuffix(s, ".") && len(s) <= longestDNSName-3 },
	"iso_8601":        isoTime.MatchString,
	"expiration":      func(s string) bool { return s == "" || isoTime.MatchString(strings.TrimSpace(s)) }, // expansion has no clock
	"cron_expression": func(s string) bool { return s == "" || cronExpression.MatchString(s) },
	"timezone": func(s string) bool {
		_, err := time.LoadLocation(s)
		return err == nil
	},
}

var (
	dnsName        = regexp.MustCompile(`^(?i:[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?(\.|$))*$`)
	isoTime        = regexp.MustCompile(`^\d{4}(-?(0?[1-9]|1[0-2])(-?(0?[1-9]|[12]\d|3[01])([T ]([01]\d|2[0-3])(:?[0-5]\d(:?[0-5]?\d([.,]\d+)?)?)?(Z|[-+]\d\d(:?\d\d)?)?)?)?)?$`)
	cronExpression = regexp.MustCompile(`^\s*(@[a-z]+|([\w*,/#?-]+\s+){4,5}[\w*,/#?-]+)\s*$`)
)

const longestDNSName = 255

func isDNSName(s string) bool { return len(s) <= longestDNSName && dnsName.MatchString(s) }

func isAddress(s string) bool {
	_, err := netip.ParseAddr(s)
	return err == nil
}

func isCIDR(s string) bool {
	_, err := netip.ParsePrefix(s)
	return err == nil
}

func customConstraint(_ *parameter, definition value.Value) (constraint, error) {
	name := definition.Text()
	valid := formats[name]
	switch {
	case name == "nova.network":
		return constraint{collection: "neutron.network"}, nil
	case slices.Contains(collections, name):
		return constraint{collection: name}, nil
	case valid == nil:
		// A cloud's Heat may have plugins that add constraints.
		hint := diag.Suggest(name, slices.AppendSeq(slices.Clone(collections), maps.Keys(formats)))
		return constraint{}, diag.Unsupportedf(definition.Pos(), "custom constraint %s is not supported%s", show(definition), hint)
	}
	return constraint{test: func(v value.Value) error {
		for _, item := range itemsOrSelf(v) {
			if !valid(plain(item.PythonText())) {
				return fmt.Errorf("%s is not a valid %s", show(item), name)
			}
		}
		return nil
	}}, nil
}
