heat_template_version: 2018-08-31
description: A stack that the parity test alters after Heat has built it.
resources:
  web:
    type: OS::Neutron::SecurityGroup
    properties:
      rules: [{protocol: tcp, port_range_min: 443, port_range_max: 443}]
  admin:
    type: OS::Neutron::SecurityGroup
  front:
    type: OS::Neutron::Port
    properties:
      network: private
      security_groups: [{get_resource: web}]
      fixed_ips: [{ip_address: 10.200.9.9}]
  back:
    type: OS::Neutron::Port
    properties: {network: private}
  spare:
    type: OS::Neutron::Port
    properties: {network: private}
  password:
    type: OS::Heat::RandomString
    properties: {length: 20}
  server:
    type: OS::Nova::Server
    properties:
      image: cirros
      flavor: m1.tiny
      networks: [{port: {get_resource: front}}]
      user_data: echo hello
outputs:
  address: {value: {get_attr: [back, fixed_ips, 0, ip_address]}}
  port: {value: {get_resource: back}}
  password: {value: {get_attr: [password, value]}}
