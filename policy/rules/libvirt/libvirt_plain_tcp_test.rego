package damper.libvirt_plain_tcp_test

import data.damper.libvirt_plain_tcp
import data.given

test_tcp_is_denied if {
	count(libvirt_plain_tcp.deny) == 1 with input as given.connection({"transport": "tcp"})
	count(libvirt_plain_tcp.deny) == 0 with input as given.connection({})
}

test_loopback_only_warns if {
	count(libvirt_plain_tcp.deny) == 0 with input as given.connection({"transport": "tcp", "loopback": true})
	count(libvirt_plain_tcp.warn) == 1 with input as given.connection({"transport": "tcp", "loopback": true})
}

test_only_an_unknown_transport_defers if {
	count(libvirt_plain_tcp.deferred) == 1 with input as given.connection({"transport": "", "unknown": true})
	count(libvirt_plain_tcp.deferred) == 0 with input as given.connection({"unknown": true})
}
