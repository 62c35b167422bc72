heat_template_version: wallaby
description: The pool goes by SSH, and the seed disk by the local socket.
resources:
  pool: {type: Damper::Libvirt::Pool, properties: {name: service}}
  seed:
    type: Damper::Libvirt::CloudInit
    properties: {uri: "qemu:///system", pool: {get_resource: pool}, name: seed.iso, user_data: "#cloud-config\n"}
