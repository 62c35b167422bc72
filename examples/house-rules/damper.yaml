# Run "damper check examples/house-rules", then change a value below and run it again.
stacks:
  build:
    template: runner.yaml
    parameters:
      owner: ci-team
      flavor: m1.small

  nightly:
    template: runner.yaml
    parameters:
      owner: release-team
      flavor: m1.large

waivers:
  - rule: allowed-flavors
    stack: nightly
    resource: runner
    reason: Release builds need the memory
