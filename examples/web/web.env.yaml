parameter_defaults:
  image: debian-12
  flavor: m1.small
resource_registry:
  Web::Server: server.yaml
