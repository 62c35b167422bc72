package damper.port_security_off_test

import data.damper.port_security_off
import data.given

test_every_spelling_warns if {
	count(port_security_off.warn) == 1 with input as given.resource("OS::Neutron::Port", {"port_security_enabled": false})
	count(port_security_off.warn) == 1 with input as given.resource("OS::Neutron::Net", {"value_specs": {"port_security_enabled": "False"}})
	count(port_security_off.warn) == 1 with input as given.resource("OS::Nova::Server", {"networks": [{"port_extra_properties": {"port_security_enabled": false}}]})
}

test_on_and_unknown_pass if {
	count(port_security_off.warn) == 0 with input as given.resource("OS::Neutron::Port", {"port_security_enabled": true})
	count(port_security_off.warn) == 0 with input as given.resource("OS::Nova::Server", {"networks": [{"port_extra_properties": "(known after apply)"}]})
}
