//go:build lab

package bench

import (
	"strings"
	"testing"
)

// openAllPorts is Damper's rule of that name, as far as it can be written over a template's text.
const openAllPorts = `package main

deny contains sprintf("%s opens all ports", [name]) if {
	some name, resource in input.resources
	resource.type == "OS::Neutron::SecurityGroup"
	some rule in resource.properties.rules
	object.get(rule, "port_range_min", 0) <= 1
	object.get(rule, "port_range_max", 65535) == 65535
	object.get(rule, "remote_ip_prefix", "0.0.0.0/0") == "0.0.0.0/0"
}
`

// BenchmarkCheck times whole processes. It needs conftest on PATH.
func BenchmarkCheck(b *testing.B) {
	s := newSite(b)
	s.write("conftest/open.rego", openAllPorts)
	timed := func(runs int, want, program string, args ...string) cost {
		costs := make([]cost, runs)
		for i := range costs {
			var out string
			if out, costs[i], _ = s.try(program, args...); !strings.Contains(out, want) { // a denial is an error
				b.Fatalf("%s %s printed no %q:\n%.2000s", program, args, want, out)
			}
		}
		return medianCost(costs)
	}
	template := s.shared("reference/hpc-worker/worker.yaml")
	one := timed(21, "open-all-ports", s.binary, "check", template)
	peer := timed(21, "opens all ports", "conftest", "test", "--policy", "conftest", template)
	corpus := timed(5, "open-all-ports", s.binary, "check", s.shared("corpus"))
	s.report(1000*one.seconds, "ms/template")
	s.report(1000*peer.seconds, "ms/conftest")
	s.report(corpus.seconds, "s/corpus")
	s.report(corpus.cpu, "cpu-s/corpus")
}
