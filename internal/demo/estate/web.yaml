heat_template_version: wallaby
parameters: {name: {type: string}, front: {type: string}, storage: {type: string}, pool: {type: string}}
resources:
  server:
    type: OS::Nova::Server
    properties: {name: {get_param: name}, image: debian-12, flavor: m1.medium, networks: [{subnet: {get_param: front}}, {subnet: {get_param: storage}}]}
  member:
    type: OS::Octavia::PoolMember
    properties: {pool: {get_param: pool}, subnet: {get_param: front}, address: {get_attr: [server, networks, frontend, 0]}, protocol_port: 443}
outputs:
  address: {value: {get_attr: [server, networks, frontend, 0]}}
