name: Damper
description: Show what a pull request changes in Heat templates and Cloudify blueprints, and judge it against policy
branding: {icon: shield, color: blue}

inputs:
  command:
    description: check, which is offline, or plan, which needs the cloud's credentials and the state
    default: check
  path:
    description: The folder to review
    default: .
  base:
    description: The branch or commit to compare with. With none, all findings count
    default: ${{ github.event.pull_request.base.sha }}
  policy:
    description: enforce, or audit to report denials without failing
    default: enforce
  comment:
    description: Whether to keep a comment and a status on the pull request. A fork's token cannot
    default: ${{ github.event.pull_request.head.repo.full_name == github.repository }}
  token:
    description: The token for the comment and the status
    default: ${{ github.token }}
  sarif:
    description: A file to write the findings to, as SARIF
    default: ""

runs:
  using: composite
  steps:
    - uses: actions/setup-go@v6
      with:
        go-version: "1.26"
        cache: false
    - name: Build Damper
      shell: bash
      run: go build -C "$GITHUB_ACTION_PATH" -o "$RUNNER_TEMP/damper" ./cmd/damper
      env:
        CGO_ENABLED: "0"
        GOTOOLCHAIN: auto
    - name: Review
      shell: bash
      # Inputs arrive as variables, so none is ever read as code.
      env:
        REVIEW_COMMAND: ${{ inputs.command }}
        REVIEW_PATH: ${{ inputs.path }}
        REVIEW_BASE: ${{ inputs.base }}
        REVIEW_POLICY: ${{ inputs.policy }}
        REVIEW_COMMENT: ${{ inputs.comment }}
        REVIEW_SARIF: ${{ inputs.sarif }}
        DAMPER_FORGE_TOKEN: ${{ inputs.token }}
      run: |
        if [[ $REVIEW_COMMAND != check && $REVIEW_COMMAND != plan ]]; then
          echo "::error::command is check or plan"
          exit 1
        fi
        flags=(--format=github --policy="$REVIEW_POLICY" --report="markdown=$GITHUB_STEP_SUMMARY")
        if [[ -n $REVIEW_BASE ]]; then
          flags+=(--base="$REVIEW_BASE")
          if [[ $REVIEW_COMMENT == true ]]; then flags+=(--comment); fi
        fi
        if [[ -n $REVIEW_SARIF ]]; then flags+=(--report="sarif=$REVIEW_SARIF"); fi
        "$RUNNER_TEMP/damper" "$REVIEW_COMMAND" "${flags[@]}" -- "$REVIEW_PATH"
