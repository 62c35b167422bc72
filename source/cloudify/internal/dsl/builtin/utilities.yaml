# Stands in for cloudify-utilities-plugin.
plugins:
  cloudinit: &central {executor: central_deployment_agent}
  terminal: *central
  # These are known only so that their tasks are refused by name.
  cfy_files: *central
  cfy_ftp: *central
  cfy_util: *central
  cloudify_custom_workflow: *central
  cloudify_hooks_workflow: *central
  configuration: *central
  iso: *central
  keys: *central
  lifecycle_operations: *central
  resources: *central
  rest: *central
  scalelist: *central
  secrets: *central
  suspend: *central

data_types:
  cloudify.datatypes.terminal_auth:
    properties:
      ip: &text {default: ""}
      user: *text
      password: *text
      key_content: *text
      port: {default: 22}
      promt_check: &list {default: []}
      warnings: *list
      errors: *list
      criticals: *list
      exit_command: {default: exit}
      smart_device: {default: false}
      store_logs: {default: false}

node_types:
  cloudify.nodes.CloudInit.CloudConfig:
    derived_from: cloudify.nodes.Root
    properties:
      header: {default: "#cloud-config"}
      encode_base64: {default: false}
      resource_config: {default: {}}
    interfaces:
      cloudify.interfaces.lifecycle:
        create: &update cloudinit.cloudify_cloudinit.tasks.update
        configure: *update
        start: *update
        stop: *update
        delete: cloudinit.cloudify_cloudinit.tasks.delete

  cloudify.nodes.terminal.Raw:
    derived_from: cloudify.nodes.Root
    properties:
      terminal_auth: {type: cloudify.datatypes.terminal_auth}
    interfaces:
      cloudify.interfaces.lifecycle:
        create: &run terminal.cloudify_terminal.tasks.run
        configure: *run
        start: *run
        stop: *run
        delete: *run
  cloudify.terminal.raw: {derived_from: cloudify.nodes.terminal.Raw}
