# METADATA
# title: A stack has too many floating IPs
# description: Public addresses are scarce, and each is a way in. Off until `house.yaml` has `max_floating_ips`.
# custom:
#   severity: deny
#   fix: Put the servers behind a load balancer or a jump host, or raise `max_floating_ips`.
package damper.max_floating_ips

import data.house

addresses := [resource |
	some resource in input.resources
	resource.type in {"OS::Neutron::FloatingIP", "OS::Nova::FloatingIP", "AWS::EC2::EIP"}
	not resource.external
]

deny contains {"msg": msg, "file": extra.file, "line": extra.line} if {
	extra := addresses[input.house.max_floating_ips]
	msg := sprintf("the stack has %d floating IPs, and the cap is %d", [count(addresses), input.house.max_floating_ips])
}
