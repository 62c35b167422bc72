heat_template_version: 2018-08-31
parameters:
  subnet: {type: string}
  key: {type: string}
  password: {type: string}
  cookie: {type: string}
  notify: {type: string}
resources:
  server:
    type: OS::Nova::Server
    properties:
      image: cirros
      flavor: m1.tiny
      key_name: {get_param: key}
      metadata: {stack: {get_param: OS::stack_name}, id: {get_param: OS::stack_id}}
      networks: [{subnet: {get_param: subnet}}]
      user_data:
        str_replace:
          template: {get_file: ../scripts/web.sh}
          params: {PASSWORD: {get_param: password}, COOKIE: {get_param: cookie}, NOTIFY: {get_param: notify}}
outputs:
  name: {value: {get_attr: [server, name]}}
