"""Python's linters and formatters, and its lock files."""

from regreen.ecosystems.fixer import Fixer, Lock

_PYTHON = r"\.(pyi?|ipynb)"
_RUFF_OPTIONS = r"--(config|line-length|target-version)"

FIXERS = (
    Fixer(
        "ruff check",
        "--fix --no-unsafe-fixes --force-exclude",
        _PYTHON,
        says=r"\[\*\] \d+ fixable with (the )?`--fix`|title=[rR]uff \(",
        options=rf"{_RUFF_OPTIONS}|--(extend-)?(select|ignore|per-file-ignores|unfixable)",
        flags=r"--(preview|isolated)",
    ),
    Fixer(
        "isort",
        "--filter-files",
        _PYTHON,
        says=r"Imports are incorrectly sorted",
        options=r"-[lwmpo]|--(profile|settings-(path|file)|sp|line-length|multi-line|src|py|project)",
        flags=r"--(sl|tc|ca|force-[\w-]+|trailing-comma|combine-as|use-parentheses)",
    ),
    Fixer(
        "ruff format",
        "--force-exclude",
        rf"{_PYTHON}|\.md",
        says=r"(?m)^Would reformat: |^unformatted: File would be reformatted",
        options=_RUFF_OPTIONS,
        flags=r"--(preview|isolated)",
    ),
    Fixer(
        "black",
        "--safe",
        _PYTHON,
        says=r"(?m)^would reformat \S",
        options=r"-[lt]|--(config|line-length|target-version)",
        flags=r"-[SC]|-l\d+|--(preview|skip-string-normalization|skip-magic-trailing-comma)",
    ),
)

LOCKS = (
    Lock(r"`uv\.lock` needs to be updated", "uv lock", "uv.lock"),
    Lock(r"Run `poetry lock \[--no-update\]`", "poetry lock --no-update", "poetry.lock"),
    Lock(r"Run `poetry lock` to fix", "poetry lock", "poetry.lock"),
)

ONLY_REPORT = ("mypy", "pyright")
