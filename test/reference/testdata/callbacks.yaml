heat_template_version: wallaby
description: What the reference systems leave out - the default format of user data, and a deployment's whole life.
parameters:
  greeting: {type: string, default: grüß}
resources:
  handle: {type: OS::Heat::WaitConditionHandle}
  booted:
    type: OS::Heat::WaitCondition
    properties: {handle: {get_resource: handle}, timeout: 600}
  classic:
    type: OS::Nova::Server
    metadata: {role: classic}
    properties:
      image: centos-7
      flavor: m1.small
      networks: [{network: private}]
      user_data:
        str_replace:
          params: {NOTIFY: {get_attr: [handle, curl_cli]}}
          template: |
            #!/bin/sh
            NOTIFY --data-binary '{"status": "SUCCESS", "data": "grüß"}'
  managed:
    type: OS::Nova::Server
    properties:
      image: centos-7
      flavor: m1.small
      networks: [{network: private}]
      user_data_format: SOFTWARE_CONFIG
  greet:
    type: OS::Heat::SoftwareConfig
    properties:
      group: script
      inputs: [{name: greeting}, {name: whom, default: world}]
      outputs: [{name: result}]
      config: |
        #!/bin/sh
        printf '%s' "$deploy_action $greeting $whom" | tee "$heat_outputs_path.result"
  greeted:
    type: OS::Heat::SoftwareDeployment
    properties:
      server: {get_resource: managed}
      config: {get_resource: greet}
      input_values: {greeting: {get_param: greeting}}
      actions: [CREATE, UPDATE, DELETE]
      signal_transport: HEAT_SIGNAL
outputs:
  data: {value: {get_attr: [booted, data]}}
  result: {value: {get_attr: [greeted, result]}}
