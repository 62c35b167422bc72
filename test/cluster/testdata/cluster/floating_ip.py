#!/usr/bin/env python
"""Forwards a free address of the host to a guest."""

import fcntl
import os
import subprocess

import netifaces
from cloudify import ctx


def sudo(*command: str) -> None:
    ctx.logger.debug(" ".join(command))
    subprocess.run(["sudo", *command], check=True)


if __name__ == "__main__":
    interface, internal = os.environ["EXTERNAL_INTERFACE"], os.environ["INTERNAL_IP"]
    fcntl.flock(os.open(".", os.O_RDONLY), fcntl.LOCK_EX)  # instances are made side by side
    taken = {entry["addr"] for entry in netifaces.ifaddresses(interface)[netifaces.AF_INET]}
    external = next((address for address in os.environ["EXTERNAL_IP"].split(",") if address not in taken), None)
    if not external:
        ctx.logger.error("Every address is taken")
        ctx.abort_operation("no free address")

    properties = ctx.instance.runtime_properties
    properties["internal_ip"] = internal
    properties["external_ip"] = external
    properties["external_interface"] = interface
    sudo("iptables", "-t", "nat", "-I", "PREROUTING", "-d", external, "-j", "DNAT", "--to-destination", internal)
    sudo("iptables", "-I", "FORWARD", "-d", internal, "-j", "ACCEPT")
    sudo("ip", "address", "add", external + "/24", "dev", interface)
    ctx.logger.info("Forwarding to " + internal)
