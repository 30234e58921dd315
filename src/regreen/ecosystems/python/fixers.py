"""Python's linters and formatters, and its lock files."""

from regreen.ecosystems.fixer import Fixer, Lock

_PYTHON = r"\.(pyi?|ipynb)"
_RUFF_OPTIONS = r"--(config|line-length|target-version)"

FIXERS = (
    Fixer(
        "ruff check",
        "--fix --no-unsafe-fixes --force-exclude",
        _PYTHON,
        says=r"fixable with (the )?`?--fix|hidden fix(es)? can be|title=[rR]uff \(",
        # Before 0.1 it called every fix safe, so only these rules are left to it.
        older=("--fix --force-exclude --fixable I,F401,F541,W,D,Q,COM,RUF100",),
        unsafe="--fix --unsafe-fixes --force-exclude",
        also_called=r"ruff (?!(format|version|rule|clean|config|linter|server|analyze|help)$).+",
        options=rf"{_RUFF_OPTIONS}|--(extend-)?(select|ignore|per-file-ignores|unfixable)",
        flags=r"--(preview|isolated)",
    ),
    Fixer(
        "autoflake",
        "--in-place",
        _PYTHON,
        options=r"--(imports|config)",
        flags=r"--(remove-all-unused-imports|remove-duplicate-keys|ignore-[\w-]+)",
    ),
    Fixer(
        "isort",
        "--filter-files",
        _PYTHON,
        says=r"Imports are incorrectly sorted|I00\d isort ",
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
        says=r"(?m)^would reformat \S|BLK100 ",
        options=r"-[lt]|--(config|line-length|target-version)",
        flags=r"-[SC]|-l\d+|--(preview|skip-string-normalization|skip-magic-trailing-comma)",
    ),
    Fixer("yapf", "--in-place", _PYTHON, options="--style", flags="--no-local-style"),
    Fixer(
        "autopep8",
        "--in-place",
        _PYTHON,
        options=r"--(max-line-length|ignore|select|global-config)",
    ),
    Fixer(
        "docformatter",
        "--in-place",
        _PYTHON,
        options=r"--(wrap-(summaries|descriptions)|config|style)",
        flags=r"--(black|blank|pre-summary-\w+|make-summary-multi-line|force-wrap|close-\S+)",
    ),
)

LOCKS = (
    Lock(r"`uv\.lock` needs to be updated", "uv lock", "uv.lock"),
    Lock(r"Run `poetry lock \[--no-update\]`", "poetry lock --no-update", "poetry.lock"),
    Lock(r"Run `poetry lock` to fix", "poetry lock", "poetry.lock"),
)
