# Save as .github/workflows/damper.yml.
name: Damper
on: pull_request

permissions:
  contents: read
  pull-requests: write
  statuses: write

jobs:
  review:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0 # the base is read from the history
      - uses: damperhq/damper@main
