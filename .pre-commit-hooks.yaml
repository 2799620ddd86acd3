- id: ms-port-check
  name: ms-port check
  description: Fail on PyTorch code whose MindSpore port would need a person.
  entry: ms-port check --force-exclude
  language: python
  types_or: [python, pyi, jupyter]
  require_serial: true  # one process builds the project's index once
- id: ms-port-convert
  name: ms-port convert
  description: Keep the MindSpore port in step with the staged files, and fail if it changed.
  entry: ms-port sync
  language: python
  pass_filenames: false  # a change in one file can change the port of another
  always_run: true  # a commit that only deletes files changes the port too
  stages: [pre-commit, pre-merge-commit, manual]
  minimum_pre_commit_version: "3.2.0"
