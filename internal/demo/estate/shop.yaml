heat_template_version: wallaby
parameters:
  database_image: {type: string}
resources:
  front: {type: OS::Neutron::Net, properties: {name: frontend}}
  front_subnet: {type: OS::Neutron::Subnet, properties: {network: {get_resource: front}, cidr: 10.10.1.0/24}}
  storage: {type: OS::Neutron::Net, properties: {name: storage}}
  storage_subnet: {type: OS::Neutron::Subnet, properties: {network: {get_resource: storage}, cidr: 10.10.2.0/24}}
  router: {type: OS::Neutron::Router, properties: {name: shop-edge, external_gateway_info: {network: public}}}
  uplink: {type: OS::Neutron::RouterInterface, properties: {router: {get_resource: router}, subnet: {get_resource: front_subnet}}}

  balancer: {type: OS::Octavia::LoadBalancer, properties: {name: shop, vip_subnet: {get_resource: front_subnet}}}
  listener: {type: OS::Octavia::Listener, properties: {loadbalancer: {get_resource: balancer}, protocol: TCP, protocol_port: 443}}
  pool: {type: OS::Octavia::Pool, properties: {listener: {get_resource: listener}, protocol: TCP, lb_algorithm: ROUND_ROBIN}}
  address:
    type: OS::Neutron::FloatingIP
    depends_on: uplink
    properties: {floating_network: public, port_id: {get_attr: [balancer, vip_port_id]}}
  web:
    type: OS::Heat::ResourceGroup
    properties:
      count: 3
      resource_def:
        type: web.yaml
        properties: {name: web-%index%, front: {get_resource: front_subnet}, storage: {get_resource: storage_subnet}, pool: {get_resource: pool}}

  password: {type: OS::Heat::RandomString}
  cache:
    type: OS::Nova::Server
    properties: {name: cache, image: debian-12, flavor: m1.small, networks: [{subnet: {get_resource: storage_subnet}}]}
  database:
    type: OS::Nova::Server
    properties:
      name: database
      image: {get_param: database_image}
      flavor: m1.large
      metadata: {owner: payments, postgres: "13"}
      networks: [{subnet: {get_resource: storage_subnet}}]
  data: {type: OS::Cinder::Volume, properties: {name: orders, size: 200}}
  data_attachment: {type: OS::Cinder::VolumeAttachment, properties: {instance_uuid: {get_resource: database}, volume_id: {get_resource: data}}}
  log: {type: OS::Cinder::Volume, properties: {name: wal, size: 50}}
  log_attachment: {type: OS::Cinder::VolumeAttachment, properties: {instance_uuid: {get_resource: database}, volume_id: {get_resource: log}}}
outputs:
  url: {value: {make_url: {scheme: https, host: {get_attr: [address, floating_ip_address]}}}}
  web_servers: {value: {get_attr: [web, address]}}
  database_password: {value: {get_resource: password}}
