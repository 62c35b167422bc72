# Inputs for the tests of all rules.
package given

here := {"resource": "web", "file": "web.yaml", "line": 1}

item(fields) := object.union(here, fields)

messages(findings) := {finding.msg | some finding in findings}

# exposure opens every TCP port, but for its changes.
exposure(changes) := {"exposures": [item(object.union(
	{
		"groups": ["web"], "ethertype": "IPv4", "protocols": ["tcp"], "port_min": 1, "port_max": 65535,
		"together": false, "unknown": [], "servers": [], "server_count": 0,
	},
	changes,
))]}

ports(first, last) := exposure({"port_min": first, "port_max": last})

port(number) := ports(number, number)

resource(type, properties) := {"resources": [{"address": "web", "type": type, "external": false, "properties": properties}]}

script(code) := {"scripts": [item({"code": concat("", [code, "\n"])})]}

secret(kind) := {"secrets": [item({"kind": kind, "name": "db_password"})]}

connection(changes) := {"connections": [item(object.union(
	{"transport": "ssh", "loopback": false, "verified": true, "unknown": false},
	changes,
))]}

use(house, kind, name) := {"live": false, "house": house, "uses": [item({"kind": kind, "name": name, "secret": false, "unknown": false})]}

# servers each have 2 cores, 4096 MiB and an owner, but for their changes.
servers(house, changes) := {"live": false, "house": house, "servers": [item(object.union(
	{"type": "OS::Nova::Server", "cores": 2, "memory": 4096, "metadata": ["owner"], "unknown": []},
	change,
)) |
	some change in changes
]}

change(changes) := object.union(
	{"address": "disk", "type": "OS::Cinder::Volume", "action": "delete", "drift": false, "destructive": false, "file": "", "line": 0},
	changes,
)
