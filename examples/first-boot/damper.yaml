# The stack is done once its guest says so. Guests need an address to call: apply it with --listen.
stacks:
  database:
    template: database.yaml
