heat_template_version: wallaby
parameters:
  size: {type: number}
resources:
  fabric: {type: OS::Neutron::Net, properties: {name: fabric}}
  subnet: {type: OS::Neutron::Subnet, properties: {network: {get_resource: fabric}, cidr: 10.40.0.0/22}}
  login:
    type: OS::Nova::Server
    properties: {name: login, image: debian-12, flavor: m1.medium, networks: [{network: private}, {subnet: {get_resource: subnet}}]}
  home: {type: OS::Cinder::Volume, properties: {name: home, size: 500}}
  attachment: {type: OS::Cinder::VolumeAttachment, properties: {instance_uuid: {get_resource: login}, volume_id: {get_resource: home}}}
  compute:
    type: OS::Heat::ResourceGroup
    properties:
      count: {get_param: size}
      resource_def:
        type: OS::Nova::Server
        properties: {name: compute-%index%, image: debian-12, flavor: m1.large, networks: [{subnet: {get_resource: subnet}}]}
outputs:
  login: {value: {get_attr: [login, networks, private, 0]}}
