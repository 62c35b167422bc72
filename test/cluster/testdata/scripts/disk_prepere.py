#!/usr/bin/env python
from cloudify import ctx
from cloudify.state import ctx_parameters

if __name__ == "__main__":
    for name in "disk_image", "cloud_init", "disk_size":
        if name in ctx_parameters:
            ctx.instance.runtime_properties[name] = ctx_parameters[name]
