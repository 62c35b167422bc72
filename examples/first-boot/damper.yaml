# The stack is done once its guest says so. Guests need an address to call: apply it with --listen.
stacks:
  database:
    template: database.yaml

waivers:
  - {rule: secret-in-user-data, stack: database, reason: Only the database runs on this server}
  - {rule: secret-in-output, stack: database, reason: This is how its owner gets the password}
