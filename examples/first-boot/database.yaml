heat_template_version: wallaby
description: A database server with a generated password, which reports when it is ready.

parameters:
  image: {type: string, default: debian-12}
  flavor: {type: string, default: m1.small}
  network: {type: string, default: private}

resources:
  password:
    type: OS::Heat::RandomString
  handle:
    type: OS::Heat::WaitConditionHandle
  server:
    type: OS::Nova::Server
    properties:
      image: {get_param: image}
      flavor: {get_param: flavor}
      networks: [{network: {get_param: network}}]
      user_data_format: RAW
      user_data:
        str_replace:
          template: {get_file: install.sh}
          params:
            $PASSWORD: {get_resource: password}
            $SIGNAL: {get_attr: [handle, curl_cli]}
  ready:
    type: OS::Heat::WaitCondition
    depends_on: server
    properties:
      handle: {get_resource: handle}
      timeout: 900

outputs:
  address:
    value: {get_attr: [server, first_address]}
  password:
    value: {get_resource: password}
