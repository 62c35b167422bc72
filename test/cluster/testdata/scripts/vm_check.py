#!/usr/bin/env python
"""Runs inside the guest, and leaves a line in ~/checked each time."""

import platform
from pathlib import Path

from cloudify import ctx

if __name__ == "__main__":
    ctx.logger.debug(" ".join(platform.uname()[:5]))
    distribution = ctx.node.properties.get("linux_distro") or platform.freedesktop_os_release()["ID"]
    if not Path("/usr/bin/lsblk").exists():
        ctx.logger.error("util-linux is missing")
    ctx.logger.info("The guest runs " + distribution)
    with open(Path.home() / "checked", "a") as record:
        print(distribution, file=record)
