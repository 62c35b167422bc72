heat_template_version: wallaby
parameters:
  name: {type: string}
  ports: {type: json, default: [443, 443]}
resources:
  firewall:
    type: OS::Neutron::SecurityGroup
    properties:
      name: {get_param: name}
      rules:
        - {protocol: tcp, port_range_min: {get_param: [ports, 0]}, port_range_max: {get_param: [ports, 1]}}
  nic:
    type: OS::Neutron::Port
    properties: {network: private, security_groups: [{get_resource: firewall}]}
  address:
    type: OS::Neutron::FloatingIP
    properties: {floating_network: public, port_id: {get_resource: nic}}
  server:
    type: OS::Nova::Server
    properties: {name: {get_param: name}, image: debian-12, flavor: m1.small, networks: [{port: {get_resource: nic}}]}
outputs:
  address: {value: {get_attr: [address, floating_ip_address]}}
