#!/usr/bin/env python
import subprocess

from cloudify import ctx


def sudo(*command: str) -> None:
    ctx.logger.debug(" ".join(command))
    if subprocess.run(["sudo", *command]).returncode:
        ctx.logger.error(command[0] + " failed; perhaps the host was restarted")


if __name__ == "__main__":
    internal, external, interface = map(ctx.instance.runtime_properties.get, ("internal_ip", "external_ip", "external_interface"))
    if internal and external and interface:
        sudo("ip", "address", "delete", external + "/24", "dev", interface)
        sudo("iptables", "-D", "FORWARD", "-d", internal, "-j", "ACCEPT")
        sudo("iptables", "-t", "nat", "-D", "PREROUTING", "-d", external, "-j", "DNAT", "--to-destination", internal)
