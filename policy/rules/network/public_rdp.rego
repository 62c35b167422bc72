# METADATA
# title: A remote desktop is open to the whole internet
# description: RDP, VNC and WinRM take passwords, and are a common way in for ransomware.
# custom:
#   severity: warn
#   fix: Set `remote_ip_prefix` to your own addresses, or reach the desktop through a VPN.
package damper.public_rdp

import data.network

services := {
	3389: "RDP", 5900: "VNC", 5901: "VNC", 5985: "WinRM",
	5986: "WinRM",
}

warn contains finding if some finding in network.open_services(network.certain, services)

deferred contains finding if some finding in network.doubtful_services(services)
