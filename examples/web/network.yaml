heat_template_version: wallaby
description: A network with a way out.

parameters:
  cidr:
    type: string
    default: 10.20.0.0/24
    constraints: [{custom_constraint: net_cidr}]
  external_network: {type: string, default: public}

resources:
  network:
    type: OS::Neutron::Net
  subnet:
    type: OS::Neutron::Subnet
    properties:
      network: {get_resource: network}
      cidr: {get_param: cidr}
  router:
    type: OS::Neutron::Router
    properties:
      external_gateway_info: {network: {get_param: external_network}}
  uplink:
    type: OS::Neutron::RouterInterface
    properties:
      router: {get_resource: router}
      subnet: {get_resource: subnet}

outputs:
  network:
    value: {get_resource: network}
