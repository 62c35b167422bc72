heat_template_version: wallaby
parameters:
  size: {type: number}
resources:
  firewall:
    type: OS::Neutron::SecurityGroup
    properties:
      name: cluster
      rules:
        - {protocol: tcp, port_range_min: 443, port_range_max: 443}
  workers:
    type: OS::Heat::ResourceGroup
    properties:
      count: {get_param: size}
      resource_def:
        type: worker.yaml
        properties: {name: worker-%index%, firewall: {get_resource: firewall}}
outputs:
  addresses:
    value: {get_attr: [workers, address]}
