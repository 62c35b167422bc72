#!/usr/bin/env python
"""Makes a machine's two disks: an overlay on the image, and a seed for cloud-init."""

import os
import re
import subprocess
import tempfile
from pathlib import Path

from cloudify import ctx


def run(*command: str) -> None:
    ctx.logger.debug(" ".join(command))
    done = subprocess.run(command, stderr=subprocess.PIPE, text=True)
    if done.returncode:
        ctx.logger.error(done.stderr)
    done.check_returncode()


def make_seed(path: str, name: str, user_data: str) -> None:
    hostname = re.sub("[^a-z0-9]+", "-", name.lower())[-63:].strip("-")
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        Path("meta-data").write_text(f"instance-id: {name}\nlocal-hostname: {hostname}\n")
        Path("user-data").write_text(user_data)
        run("genisoimage", "-quiet", "-o", "seed.iso", "-V", "cidata", "-J", "-R", "meta-data", "user-data")
        run("qemu-img", "convert", "-O", "qcow2", "seed.iso", path)
        os.chdir("/")


if __name__ == "__main__":
    os.umask(0o077)
    properties = ctx.instance.runtime_properties
    stem = os.path.join(properties.get("storage_path", os.getcwd()), ctx.instance.id)
    properties["vm_image"] = stem + ".qcow2"
    properties["vm_cloudinit"] = stem + "_seed.qcow2"

    run("qemu-img", "create", "-q", "-f", "qcow2", "-F", "qcow2", "-b", properties["disk_image"], properties["vm_image"])
    if properties.get("disk_size"):
        run("qemu-img", "resize", "-q", properties["vm_image"], properties["disk_size"].removesuffix("B"))
    # This holds a private key, which the test then looks for in Damper's output.
    ctx.logger.debug("User data: " + properties["cloud_init"])
    make_seed(properties["vm_cloudinit"], ctx.instance.id, properties["cloud_init"])
    ctx.logger.info("Made the disks of " + ctx.instance.id)
