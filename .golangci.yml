version: "2"

run:
  build-tags: [lab]

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - errorlint
    - gocognit
    - gocritic
    - intrange
    - misspell
    - modernize
    - nilerr
    - nolintlint
    - revive
    - rowserrcheck
    - unconvert
    - unparam
    - usestdlibvars
    - usetesting
  exclusions:
    presets: [std-error-handling]
  settings:
    gocognit:
      min-complexity: 30
    nolintlint:
      require-explanation: true
      require-specific: true
    # Imports point one way: value <- graph <- {source, policy, providers} <- reconcile <- cmd.
    depguard:
      rules:
        foundations:
          files: ["**/internal/{diag,value,graph,yaml}/**", "!$test"]
          deny:
            - {pkg: github.com/damperhq/damper/source, desc: the foundations import no layer above them}
            - {pkg: github.com/damperhq/damper/policy, desc: the foundations import no layer above them}
            - {pkg: github.com/damperhq/damper/providers, desc: the foundations import no layer above them}
            - {pkg: github.com/damperhq/damper/reconcile, desc: the foundations import no layer above them}
        source:
          files: ["**/source/**", "!$test"]
          deny:
            - {pkg: github.com/damperhq/damper/policy, desc: source and policy meet only in reconcile}
            - {pkg: github.com/damperhq/damper/providers, desc: source and providers meet only in reconcile}
            - {pkg: github.com/damperhq/damper/reconcile, desc: reconcile imports source}
        policy:
          files: ["**/policy/**", "!$test"]
          deny:
            - {pkg: github.com/damperhq/damper/source, desc: policy and source meet only in reconcile}
            - {pkg: github.com/damperhq/damper/providers, desc: policy and providers meet only in reconcile}
            - {pkg: github.com/damperhq/damper/reconcile, desc: reconcile imports policy}
        providers:
          files: ["**/providers/**", "!$test"]
          deny:
            - {pkg: github.com/damperhq/damper/source, desc: providers and source meet only in reconcile}
            - {pkg: github.com/damperhq/damper/policy, desc: providers and policy meet only in reconcile}
            - {pkg: github.com/damperhq/damper/reconcile, desc: reconcile imports providers}
        reconcile:
          files: ["**/reconcile/**", "!$test"]
          deny:
            - {pkg: github.com/damperhq/damper/providers/, desc: reconcile knows no concrete provider}
        yaml:
          files: ["!**/internal/yaml/**", "!$test"]
          deny:
            - {pkg: gopkg.in/yaml.v3, desc: internal/yaml gives YAML the meaning that it has to Heat}

issues:
  max-issues-per-linter: 0
  max-same-issues: 0

formatters:
  enable: [gofmt, goimports]
