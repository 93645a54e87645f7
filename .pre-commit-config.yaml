# The hooks use the project's own environment, so they run the versions that CI runs.
repos:
  - repo: local
    hooks:
      - id: lint
        name: ruff, mypy and import direction
        entry: make lint
        language: system
        types: [python]
        pass_filenames: false
