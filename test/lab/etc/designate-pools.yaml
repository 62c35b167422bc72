# No name server stands behind Designate: it checks its changes against its own zone server.
- name: default
  ns_records: [{hostname: ns.lab.example., priority: 1}]
  nameservers: [{host: 127.0.0.1, port: 15354}]
  targets:
    - type: fake
      masters: [{host: 127.0.0.1, port: 15354}]
      options: {host: 127.0.0.1, port: 15354}
