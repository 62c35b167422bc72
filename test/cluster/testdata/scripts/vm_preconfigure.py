# Gives a domain the disks that were made for it, and an address for each interface.
import time

from cloudify import ctx

if __name__ == "__main__":
    domain, storage = ctx.source.instance.runtime_properties, ctx.target.instance.runtime_properties
    ctx.logger.info(f"Attaching {ctx.target.instance.id} to {ctx.source.instance.id}")
    if "params" not in domain:
        domain["params"] = {}

    domain["params"]["disks"] = [
        {"bus": "scsi", "dev": "sda", "type": "qcow2", "file": storage.get("vm_image")},
        {"bus": "scsi", "dev": "sdb", "type": "qcow2", "file": storage.get("vm_cloudinit"), "readonly": True},
    ]
    for interface in domain["params"]["networks"]:
        interface.setdefault("type", "virtio")
        # Another run would give another address, so Damper must remember this one.
        interface.setdefault("mac", "52:54:00:" + (time.time_ns() % 2**24).to_bytes(3, "big").hex(":"))
    domain._set_changed()
    ctx.logger.info(repr(domain))
