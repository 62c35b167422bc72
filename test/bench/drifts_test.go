//go:build lab

package bench

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/damperhq/damper/internal/sandbox/sandboxtest"
)

type object = sandboxtest.Object

// drift is a change by hand, with a test for whether it is undone.
type drift struct {
	name     string
	make     func()
	repaired func() bool
}

// drifts have a node each, so that one which is left does not hide the next.
func (l *lab) drifts() []drift {
	servers := func(node int) []object { return l.List(fmt.Sprint("compute/servers/detail?name=node-", node)) }
	server := func(node int) string { return fmt.Sprint("compute/servers/", servers(node)[0]["id"]) }
	port := func(node int) object {
		return l.List(fmt.Sprint("network/ports?device_id=", servers(node)[0]["id"]))[0]
	}
	groups := func(node int) []any { return port(node)["security_groups"].([]any) }
	addresses := func() []object { return l.List(fmt.Sprint("network/floatingips?port_id=", port(1)["id"])) }
	disks := func() []any { return servers(2)[0]["os-extended-volumes:volumes_attached"].([]any) }
	firewall := groups(0)[0]
	return []drift{
		{"a rule is added", func() {
			l.Post("network/security-group-rules", object{"security_group_rule": object{
				"security_group_id": firewall, "direction": "ingress", "protocol": "tcp", "port_range_min": 3306, "port_range_max": 3306,
			}})
		}, func() bool { return len(l.List("network/security-group-rules?port_range_min=3306")) == 0 }},
		{"a port gets another group", func() {
			l.Put(fmt.Sprint("network/ports/", port(0)["id"]), object{"port": object{"security_groups": []any{firewall, l.ID("network/security-groups", "default")}}})
		}, func() bool { return slices.Equal(groups(0), []any{firewall}) }},
		{"metadata is changed", func() { l.Post(server(0)+"/metadata", object{"metadata": object{"role": "miner"}}) },
			func() bool { return servers(0)[0]["metadata"].(object)["role"] == "worker" }},
		{"a floating IP is deleted", func() { l.Delete(fmt.Sprint("network/floatingips/", addresses()[0]["id"])) },
			func() bool { return len(addresses()) == 1 }},
		{"a volume is detached", func() { l.Delete(fmt.Sprint(server(2), "/os-volume_attachments/", disks()[0].(object)["id"])) },
			func() bool { return len(disks()) == 1 }},
		{"a server is deleted", func() { l.Delete(server(3)) }, func() bool { return len(servers(3)) == 1 }},
	}
}

// BenchmarkDrifts tells which changes by hand each tool undoes, on a fleet of four nodes.
func BenchmarkDrifts(b *testing.B) {
	l := onLab(b)
	for _, t := range l.tools {
		_, err := t.create(4)
		l.must(err)
		for _, d := range l.drifts() {
			d.make()
			l.await(d.name, time.Second, func() bool { return !d.repaired() })
			time.Sleep(3 * time.Second) // for the other services to hear of it
			_, err := t.repair()
			fmt.Printf("%-9s %-26s repaired: %-5t error: %.300v\n", t, d.name, d.repaired(), fmt.Sprint(err))
		}
		_, err = t.destroy()
		l.must(err)
	}
}
