stacks:
  network: {template: network.yaml}
  storage: {template: storage.yaml}
  scripts: {template: blueprint.yaml}
