# Stands in for cloudify-libvirt-plugin.
plugins:
  libvirt: {executor: central_deployment_agent}

data_types:
  cloudify.datatypes.domain:
    properties:
      name: &text {default: ""}
      vcpu: &integer {type: integer, required: false}
      memory_size: *integer
      memory_maxsize: *integer
      nvram: &optional {required: false}
      disks: &list {default: []}
      networks: *list
      devices: *list
      full_dump: {default: false}
      wait_for_ip: {default: true}
      domain_type: {default: qemu}
  cloudify.datatypes.network:
    properties:
      name: *text
      dev: *text
      forwards: *list
      ips: *list
  cloudify.datatypes.pool:
    properties:
      name: *text
      path: *text
      capacity: *integer
  cloudify.datatypes.volume:
    properties:
      name: *text
      path: *text
      pool: *optional
      capacity: *integer
      allocation: {type: integer, default: 0}
      url: *text
      zero_wipe: {type: boolean, default: false}
  cloudify.datatypes.iso9660:
    properties:
      volume: *text
      pool: *optional
      files: *optional

dsl_definitions:
  common: &common
    libvirt_auth: {default: "qemu:///system"}
    use_external_resource: {default: false}
    resource_id: *text
    backup_dir: {default: ./}

node_types:
  cloudify.libvirt.domain:
    derived_from: cloudify.nodes.Compute
    properties:
      <<: *common
      params: {type: cloudify.datatypes.domain}
    interfaces:
      cloudify.interfaces.lifecycle:
        create: libvirt.cloudify_libvirt.domain_tasks.create
        configure: libvirt.cloudify_libvirt.domain_tasks.configure
        start: libvirt.cloudify_libvirt.domain_tasks.start
        stop: libvirt.cloudify_libvirt.domain_tasks.stop
        delete: libvirt.cloudify_libvirt.domain_tasks.delete

  cloudify.libvirt.network:
    derived_from: cloudify.nodes.Network
    properties:
      <<: *common
      params: {type: cloudify.datatypes.network}
    interfaces:
      cloudify.interfaces.lifecycle:
        create: libvirt.cloudify_libvirt.network_tasks.create
        delete: libvirt.cloudify_libvirt.network_tasks.delete

  cloudify.libvirt.pool:
    derived_from: cloudify.nodes.Tier
    properties:
      <<: *common
      params: {type: cloudify.datatypes.pool}
    interfaces:
      cloudify.interfaces.lifecycle:
        create: libvirt.cloudify_libvirt.pool_tasks.create
        configure: libvirt.cloudify_libvirt.pool_tasks.configure
        start: libvirt.cloudify_libvirt.pool_tasks.start
        stop: libvirt.cloudify_libvirt.pool_tasks.stop
        delete: libvirt.cloudify_libvirt.pool_tasks.delete

  cloudify.libvirt.volume:
    derived_from: cloudify.nodes.Tier
    properties:
      <<: *common
      params: {type: cloudify.datatypes.volume}
    interfaces:
      cloudify.interfaces.lifecycle:
        create: libvirt.cloudify_libvirt.volume_tasks.create
        start: libvirt.cloudify_libvirt.volume_tasks.start
        stop: libvirt.cloudify_libvirt.volume_tasks.stop
        delete: libvirt.cloudify_libvirt.volume_tasks.delete

  cloudify.libvirt.ISO9660:
    derived_from: cloudify.nodes.Tier
    properties:
      <<: *common
      params: {type: cloudify.datatypes.iso9660}
    interfaces:
      cloudify.interfaces.lifecycle:
        create: libvirt.cloudify_libvirt.iso9660_tasks.create

relationships:
  cloudify.libvirt.relationships.connected_to:
    derived_from: cloudify.relationships.connected_to
    target_interfaces:
      cloudify.interfaces.relationship_lifecycle:
        establish: libvirt.cloudify_libvirt.network_tasks.link
        unlink: libvirt.cloudify_libvirt.network_tasks.unlink
