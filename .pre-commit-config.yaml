# The static checks of .ci/run, with the tool versions of the project's environment.
repos:
  - repo: local
    hooks:
      - &check
        id: ruff-check
        name: ruff check
        entry: uv run ruff check
        language: system
        files: \.(py|toml)$
        pass_filenames: false
      - <<: *check
        id: ruff-format
        name: ruff format
        entry: uv run ruff format --check
      - <<: *check
        id: mypy
        name: mypy
        entry: uv run mypy
      - <<: *check
        id: lint-imports
        name: import-linter
        entry: uv run lint-imports
