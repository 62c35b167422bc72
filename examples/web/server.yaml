heat_template_version: wallaby
description: One web server, with a public address and a data disk.

parameters:
  name: {type: string}
  network: {type: string}
  firewall: {type: string}
  image: {type: string}
  flavor: {type: string}
  external_network: {type: string, default: public}

resources:
  port:
    type: OS::Neutron::Port
    properties:
      network: {get_param: network}
      security_groups: [{get_param: firewall}]
  address:
    type: OS::Neutron::FloatingIP
    properties:
      floating_network: {get_param: external_network}
      port_id: {get_resource: port}
  setup:
    type: OS::Heat::CloudConfig
    properties:
      cloud_config:
        packages: [nginx]
  server:
    type: OS::Nova::Server
    properties:
      name: {get_param: name}
      image: {get_param: image}
      flavor: {get_param: flavor}
      networks: [{port: {get_resource: port}}]
      user_data_format: RAW
      user_data: {get_resource: setup}
  disk:
    type: OS::Cinder::Volume
    properties: {size: 1}
  attachment:
    type: OS::Cinder::VolumeAttachment
    properties:
      instance_uuid: {get_resource: server}
      volume_id: {get_resource: disk}

outputs:
  url:
    value:
      make_url: {scheme: http, host: {get_attr: [address, floating_ip_address]}}
