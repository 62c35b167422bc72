stacks:
  cluster:
    template: cluster.yaml
    parameters: {size: 3}
