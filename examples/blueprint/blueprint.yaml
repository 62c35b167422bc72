tosca_definitions_version: cloudify_dsl_1_3

description: Some Ubuntu machines on a network of their own, with no scripts.

imports:
  - cloudify/types/types.yaml
  - plugin:cloudify-libvirt-plugin
  - plugin:cloudify-utilities-plugin

inputs:
  count:
    type: integer
    default: 1
    constraints: [in_range: [0, 20]]
  image_url:
    default: https://cloud-images.ubuntu.com/noble/current/noble-server-cloudimg-amd64.img
  wait_for_ip:
    type: boolean
    default: true

node_templates:
  pool:
    type: cloudify.libvirt.pool

  network:
    type: cloudify.libvirt.network
    properties:
      params:
        forwards: [mode: nat]
        ips:
          - address: 192.168.150.1
            netmask: 255.255.255.0
            dhcp: {start: 192.168.150.10, end: 192.168.150.250}

  user_data:
    type: cloudify.nodes.CloudInit.CloudConfig
    properties:
      resource_config:
        ssh_authorized_keys: [get_secret: ssh_public_key]

  disk:
    type: cloudify.libvirt.volume
    properties:
      params:
        pool: &pool {get_attribute: [pool, resource_id]}
        url: {get_input: image_url}
    relationships:
      - &in_pool {type: cloudify.relationships.depends_on, target: pool}

  seed:
    type: cloudify.libvirt.volume
    properties:
      params: {pool: *pool, capacity: 1}
    relationships: [*in_pool]

  seed_files:
    type: cloudify.libvirt.ISO9660
    properties:
      params:
        pool: *pool
        volume: {get_attribute: [seed, resource_id]}
        files:
          user-data: {get_attribute: [user_data, cloud_config]}
          meta-data: {concat: ["instance-id: ", get_attribute: [seed, node_instance_id]]}
    relationships:
      - {type: cloudify.relationships.depends_on, target: seed}
      - {type: cloudify.relationships.depends_on, target: user_data}

  machine:
    type: cloudify.libvirt.domain
    properties:
      agent_config: {install_method: none}
      params:
        domain_type: kvm
        memory_size: 1048576 # KiB
        wait_for_ip: {get_input: wait_for_ip}
        disks:
          - {dev: vda, bus: virtio, type: qcow2, file: {get_attribute: [disk, params, path]}}
          - {dev: vdb, bus: virtio, type: raw, file: {get_attribute: [seed, params, path]}}
        networks:
          - {network: {get_attribute: [network, resource_id]}, type: virtio}
    relationships:
      - {type: cloudify.relationships.depends_on, target: network}
      - {type: cloudify.relationships.depends_on, target: disk}
      - {type: cloudify.relationships.depends_on, target: seed_files}

groups:
  worker:
    members: [disk, seed, seed_files, machine]

policies:
  workers:
    type: cloudify.policies.scaling
    properties: {default_instances: {get_input: count}}
    targets: [worker]

outputs:
  addresses:
    value: {get_attributes_list: [machine, ip]}
