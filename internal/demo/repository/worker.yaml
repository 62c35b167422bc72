heat_template_version: wallaby
parameters:
  name: {type: string}
  firewall: {type: string}
resources:
  port:
    type: OS::Neutron::Port
    properties: {network: private, security_groups: [{get_param: firewall}]}
  address:
    type: OS::Neutron::FloatingIP
    properties: {floating_network: public, port_id: {get_resource: port}}
  server:
    type: OS::Nova::Server
    properties:
      name: {get_param: name}
      image: debian-12
      flavor: m1.small
      networks: [{port: {get_resource: port}}]
outputs:
  address:
    value: {get_attr: [address, floating_ip_address]}
