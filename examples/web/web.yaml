heat_template_version: wallaby
description: Web servers behind one firewall.

parameters:
  size:
    type: number
    constraints: [{range: {min: 1, max: 20}}]
  network: {type: string}

resources:
  firewall:
    type: OS::Neutron::SecurityGroup
    properties:
      rules:
        - {protocol: tcp, port_range_min: 80, port_range_max: 80}
        - {protocol: tcp, port_range_min: 22, port_range_max: 22, remote_ip_prefix: 192.0.2.0/24}
  servers:
    type: OS::Heat::ResourceGroup
    properties:
      count: {get_param: size}
      resource_def:
        type: Web::Server
        properties:
          name: web-%index%
          network: {get_param: network}
          firewall: {get_resource: firewall}

outputs:
  urls:
    value: {get_attr: [servers, url]}
