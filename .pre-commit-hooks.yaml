- id: regreen-check
  name: regreen check
  description: Turn back a commit that makes checks pass by weakening them.
  entry: regreen hook pre-commit
  language: python
  pass_filenames: false
  always_run: true
  stages: [pre-commit]
  minimum_pre_commit_version: "3.2.0"
