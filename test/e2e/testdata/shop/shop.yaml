heat_template_version: 2018-08-31
description: One of each thing that makes a Heat stack hard to take over.
parameters:
  db_password: {type: string, hidden: true}
  api_token: {type: string, hidden: true, default: CANARY-token}
  size: {type: number}
  removed: {type: comma_delimited_list, default: ""}
resources:
  net: {type: OS::Neutron::Net}
  subnet:
    type: OS::Neutron::Subnet
    properties: {network: {get_resource: net}, cidr: 10.7.0.0/24}
  router:
    type: OS::Neutron::Router
    properties: {external_gateway_info: {network: public}}
  uplink:
    type: OS::Neutron::RouterInterface
    properties: {router: {get_resource: router}, subnet: {get_resource: subnet}}
  firewall: {type: OS::Neutron::SecurityGroup}
  https:
    type: OS::Neutron::SecurityGroupRule
    properties: {security_group: {get_resource: firewall}, protocol: tcp, port_range_min: 443, port_range_max: 443}
  key:
    type: OS::Nova::KeyPair
    properties: {name: {get_param: OS::stack_id}, save_private_key: true}
  cookie: {type: OS::Heat::RandomString}
  apart:
    type: OS::Nova::ServerGroup
    properties: {policies: [soft-anti-affinity]}

  handle: {type: OS::Heat::WaitConditionHandle}
  booted:
    type: OS::Heat::WaitCondition
    properties: {handle: {get_resource: handle}, count: {get_param: size}, timeout: 1800}
  web_servers_with_a_long_name:
    type: OS::Heat::ResourceGroup
    properties:
      count: {get_param: size}
      removal_policies: [{resource_list: {get_param: removed}}]
      resource_def:
        type: parts/web.yaml
        properties:
          subnet: {get_resource: subnet}
          key: {get_resource: key}
          password: {get_param: db_password}
          cookie: {get_resource: cookie}
          notify: {get_attr: [handle, curl_cli]}

  port:
    type: OS::Neutron::Port
    properties: {network: {get_resource: net}, security_groups: [{get_resource: firewall}]}
  address:
    type: OS::Neutron::FloatingIP
    properties: {floating_network: public}
  association:
    type: OS::Neutron::FloatingIPAssociation
    depends_on: uplink
    properties: {floatingip_id: {get_resource: address}, port_id: {get_resource: port}}
  db:
    type: OS::Nova::Server
    properties:
      image: cirros
      flavor: m1.tiny
      networks: [{port: {get_resource: port}}]
      scheduler_hints: {group: {get_resource: apart}}
      user_data_format: SOFTWARE_CONFIG
  schema:
    type: OS::Heat::SoftwareConfig
    properties:
      group: script
      config: {get_file: scripts/schema.sh}
      inputs: [{name: token}]
      outputs: [{name: version}]
  migration:
    type: OS::Heat::SoftwareDeployment
    properties:
      server: {get_resource: db}
      config: {get_resource: schema}
      input_values: {token: {get_param: api_token}}

  spares:
    type: OS::Heat::AutoScalingGroup
    depends_on: subnet
    properties:
      min_size: 1
      max_size: 3
      desired_capacity: 2 # an update drops this, so that the size is one that the template does not tell
      resource: {type: OS::Neutron::Port, properties: {network: {get_resource: net}}}
  one_more:
    type: OS::Heat::ScalingPolicy
    properties: {auto_scaling_group_id: {get_resource: spares}, adjustment_type: change_in_capacity, scaling_adjustment: 1}
outputs:
  cookie: {value: {get_attr: [cookie, value]}}
  private_key: {value: {get_attr: [key, private_key]}}
  booted: {value: {get_attr: [booted, data]}}
  version: {value: {get_attr: [migration, version]}}
  web: {value: {get_attr: [web_servers_with_a_long_name, attributes, name]}}
  nested: {value: {get_attr: [web_servers_with_a_long_name, refs_map]}}
  spares: {value: {get_attr: [spares, refs]}}
  notify: {value: {get_attr: [handle, endpoint]}}
