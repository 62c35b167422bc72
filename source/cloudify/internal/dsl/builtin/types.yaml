# Stands in for Cloudify's types.yaml. Operations with no implementation need no mention.
plugins:
  script: {executor: host_agent}
  agent: {executor: central_deployment_agent}

data_types:
  cloudify.datatypes.AgentConfig:
    properties:
      install_method: {type: string}
      port: {type: integer, required: false}
      user: &optional {required: false}
      key: *optional
      password: *optional
      # The rest tune an agent, and there is none.
      disable_requiretty: *optional
      env: *optional
      executable_temp_path: *optional
      extra: *optional
      heartbeat: *optional
      log_level: *optional
      log_max_bytes: *optional
      log_max_history: *optional
      max_workers: *optional
      min_workers: *optional
      network: *optional
      process_management: *optional
      service_name: *optional

node_types:
  cloudify.nodes.Root:
    properties:
      use_external_resource: {type: boolean, required: false}
      resource_id: *optional
  cloudify.nodes.Compute:
    derived_from: cloudify.nodes.Root
    properties:
      ip: {default: ""}
      os_family: {default: linux}
      agent_config:
        type: cloudify.datatypes.AgentConfig
        default: {install_method: remote, port: 22}
      install_agent: {default: ""}
      cloudify_agent: {default: {}}
  cloudify.nodes.Container: {derived_from: cloudify.nodes.Compute}

  cloudify.nodes.ApplicationModule: &plain {derived_from: cloudify.nodes.Root}
  cloudify.nodes.Database: *plain
  cloudify.nodes.LoadBalancer: *plain
  cloudify.nodes.Network: *plain
  cloudify.nodes.ObjectStorage: *plain
  cloudify.nodes.Port: *plain
  cloudify.nodes.Router: *plain
  cloudify.nodes.SecurityGroup: *plain
  cloudify.nodes.SoftwareComponent: *plain
  cloudify.nodes.Subnet: *plain
  cloudify.nodes.Tier: *plain
  cloudify.nodes.VirtualIP: *plain
  cloudify.nodes.Volume: *plain

  cloudify.nodes.ApplicationServer: &software {derived_from: cloudify.nodes.SoftwareComponent}
  cloudify.nodes.DBMS: *software
  cloudify.nodes.MessageBusServer: *software
  cloudify.nodes.WebServer:
    <<: *software
    properties:
      port: {default: 80}

relationships:
  cloudify.relationships.depends_on:
    properties:
      connection_type: {default: all_to_all}
  cloudify.relationships.connected_to: {derived_from: cloudify.relationships.depends_on}
  cloudify.relationships.contained_in: {derived_from: cloudify.relationships.depends_on}
