stacks:
  cluster:
    template: cluster.yaml
