heat_template_version: wallaby
parameters:
  size: {type: number}
resources:
  runners:
    type: OS::Heat::ResourceGroup
    properties:
      count: {get_param: size}
      resource_def:
        type: OS::Nova::Server
        properties: {name: runner-%index%, image: debian-12, flavor: m1.medium, networks: [{network: private}]}
