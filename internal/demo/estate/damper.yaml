stacks:
  shop: {template: shop.yaml, parameters: {database_image: centos-7}}
  slurm: {template: slurm.yaml, parameters: {size: 24}}
  ci-runners: {template: runners.yaml, destructive: allow, parameters: {size: 2}} # runners
  monitoring: {template: monitoring.yaml}
  ledger: {template: ledger.yaml, parameters: {size: 1}}
  reports: {template: service.yaml, parameters: {name: reports, ports: [443, 443]}}
  wiki: {template: service.yaml, mode: sync, parameters: {name: wiki}}
  analytics: {template: service.yaml, parameters: {name: analytics}}
  dns: {template: service.yaml, parameters: {name: dns, ports: [53, 53]}}
  mail: {template: service.yaml, parameters: {name: mail, ports: [25, 25]}}
  registry: {template: service.yaml, parameters: {name: registry}}
  vault: {template: service.yaml, parameters: {name: vault}}
