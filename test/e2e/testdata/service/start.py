from cloudify import ctx

ctx.instance.runtime_properties["python"] = "yes"
