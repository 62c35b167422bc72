heat_template_version: wallaby
resources:
  server:
    type: OS::Nova::Server
    properties: {name: prometheus, image: debian-12, flavor: m1.medium, networks: [{network: private}], user_data_format: SOFTWARE_CONFIG}
  script:
    type: OS::Heat::SoftwareConfig
    properties:
      group: script
      config: |
        #!/bin/sh -ex
        apt-get install -y prometheus
        systemctl enable --now prometheus
  install:
    type: OS::Heat::SoftwareDeployment
    properties: {server: {get_resource: server}, config: {get_resource: script}}
