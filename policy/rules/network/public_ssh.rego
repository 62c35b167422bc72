# METADATA
# title: SSH is open to the whole internet
# description: A public SSH port is found within minutes, and one weak password or leaked key is then enough.
# custom:
#   severity: warn
#   fix: Set `remote_ip_prefix` to your own addresses, or go through one jump host and waive the rule for that.
package damper.public_ssh

import data.network

services := {22: "SSH"}

warn contains finding if some finding in network.open_services(network.certain, services)

deferred contains finding if some finding in network.doubtful_services(services)
