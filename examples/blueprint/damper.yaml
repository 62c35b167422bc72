# mkdir ~/secrets && cp ~/.ssh/id_ed25519.pub ~/secrets/ssh_public_key
# damper apply examples/blueprint --secrets ~/secrets --allow-host cloud-images.ubuntu.com
stacks:
  workers:
    template: blueprint.yaml
    inputs:
      count: 2
