# Two stacks: the second takes its network from the first.
stacks:
  web-network:
    template: network.yaml
  web:
    template: web.yaml
    environments: [web.env.yaml]
    parameters:
      size: 2
      network: {from_stack: [web-network, network]}
