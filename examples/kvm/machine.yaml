heat_template_version: wallaby
parameters: {name: {type: string}, ssh_key: {type: string}, pool: {type: string}, image: {type: string}, network: {type: string}}
resources:
  disk:
    type: Damper::Libvirt::Volume
    properties: {pool: {get_param: pool}, backing: {get_param: image}, size: 10G}
  config:
    type: OS::Heat::CloudConfig
    properties:
      cloud_config: {hostname: {get_param: name}, ssh_authorized_keys: [{get_param: ssh_key}], runcmd: [{get_attr: [handle, curl_cli]}]}
  seed:
    type: Damper::Libvirt::CloudInit
    properties: {pool: {get_param: pool}, user_data: {get_resource: config}}
  vm:
    type: Damper::Libvirt::Domain
    properties:
      name: {get_param: name}
      memory: 1G
      disks: [{volume: {get_resource: disk}}]
      cloud_init: {get_resource: seed}
      interfaces: [{network: {get_param: network}}]
  handle: {type: OS::Heat::WaitConditionHandle}
  booted: {type: OS::Heat::WaitCondition, depends_on: vm, properties: {handle: {get_resource: handle}, timeout: 1800}}
outputs:
  ip: {value: {get_attr: [vm, ip]}}
