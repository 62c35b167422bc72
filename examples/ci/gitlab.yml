# Add to .gitlab-ci.yml. For the comment, set DAMPER_FORGE_TOKEN to a token with the scope api.
damper:
  image: golang:1.26
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  variables:
    GIT_DEPTH: "0" # the base is read from the history
  before_script:
    - go install github.com/damperhq/damper/cmd/damper@latest
  script:
    - git fetch origin "refs/heads/$CI_MERGE_REQUEST_TARGET_BRANCH_NAME"
    - >-
      damper check --base FETCH_HEAD ${DAMPER_FORGE_TOKEN:+--comment}
      --report gitlab=damper-quality.json --report junit=damper-junit.xml
  artifacts:
    when: always
    reports:
      codequality: damper-quality.json
      junit: damper-junit.xml
