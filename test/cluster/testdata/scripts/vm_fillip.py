#!/usr/bin/env python
"""Takes a machine's addresses from the instances that it depends on."""

from cloudify import ctx

if __name__ == "__main__":
    properties = ctx.instance.runtime_properties
    for relationship in ctx.instance.relationships:
        if relationship.type not in ("cloudify.relationships.contained_in", "cloudify.relationships.depends_on"):
            continue
        theirs = relationship.target.instance.runtime_properties
        if private := theirs.get("internal_ip") or theirs.get("ip"):
            properties["private_ip"] = private
        if public := theirs.get("external_ip") or theirs.get("internal_ip"):
            properties["public_ip"] = public
    properties["ip"] = properties["public_ip" if ctx.node.properties.get("use_public_ip") else "private_ip"]
