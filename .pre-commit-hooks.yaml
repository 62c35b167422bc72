- id: damper
  name: damper check
  description: Validate Heat templates and Cloudify blueprints, and judge them against policy
  entry: damper check
  language: golang
  # Any file may be one that a template reads, and a stack is judged as a whole.
  pass_filenames: false
  always_run: true
