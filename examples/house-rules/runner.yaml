heat_template_version: 2021-04-16

description: A build runner that the office can reach over SSH.

parameters:
  owner: {type: string, description: The team that answers for the server.}
  flavor: {type: string}
  image: {type: string, default: debian-12}
  network: {type: string, default: private}
  office: {type: string, default: 192.0.2.0/24}

resources:
  ssh:
    type: OS::Neutron::SecurityGroup
    properties:
      rules:
        - {protocol: tcp, port_range_min: 22, port_range_max: 22, remote_ip_prefix: {get_param: office}}

  runner:
    type: OS::Nova::Server
    properties:
      flavor: {get_param: flavor}
      image: {get_param: image}
      networks: [{network: {get_param: network}}]
      security_groups: [{get_resource: ssh}]
      metadata: {owner: {get_param: owner}}
