tosca_definitions_version: cloudify_dsl_1_3
imports: [cloudify/types/types.yaml]
node_templates:
  app:
    type: cloudify.nodes.Root
    interfaces:
      cloudify.interfaces.lifecycle:
        create: {implementation: create.sh, executor: central_deployment_agent, inputs: {GREETING: {get_secret: greeting}}}
        start: {implementation: start.py, executor: central_deployment_agent}
outputs:
  shell: {value: {get_attribute: [app, shell]}}
  python: {value: {get_attribute: [app, python]}}
