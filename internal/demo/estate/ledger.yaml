heat_template_version: wallaby
description: The sandbox has one compute host, so a second member finds no place.
parameters:
  size: {type: number}
resources:
  apart: {type: OS::Nova::ServerGroup, properties: {policies: [anti-affinity]}}
  members:
    type: OS::Heat::ResourceGroup
    properties:
      count: {get_param: size}
      resource_def:
        type: OS::Nova::Server
        properties: {name: ledger-%index%, image: debian-12, flavor: m1.large, networks: [{network: private}], scheduler_hints: {group: {get_resource: apart}}}
