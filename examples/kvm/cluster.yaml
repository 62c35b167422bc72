heat_template_version: wallaby
parameters:
  size: {type: number}
  ssh_key: {type: string}
resources:
  pool: {type: Damper::Libvirt::Pool}
  image:
    type: Damper::Libvirt::Volume
    properties: {pool: {get_resource: pool}, source: {file: debian.qcow2}}
  network:
    type: Damper::Libvirt::Network
    properties: {subnets: [{cidr: 192.168.150.0/24, dhcp: {}}]}
  machines:
    type: OS::Heat::ResourceGroup
    properties:
      count: {get_param: size}
      resource_def:
        type: machine.yaml
        properties:
          name: node-%index%
          ssh_key: {get_param: ssh_key}
          pool: {get_resource: pool}
          image: {get_resource: image}
          network: {get_resource: network}
outputs:
  addresses: {value: {get_attr: [machines, ip]}}
