# Three Debian machines on a KVM host. docs/domains.md has the commands.
stacks:
  kvm:
    template: cluster.yaml
    parameters:
      size: 3
      ssh_key: ssh-ed25519 AAAA... put your public key here
