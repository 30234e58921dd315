"""Spelling checkers, and commands that write the right files and then fail for that."""

from regreen.ecosystems.fixer import Fixer, Rewriter

FIXERS = (
    Fixer(
        "codespell",
        "--write-changes",
        r".",
        says=r"(?m)^\S+:\d+: \w+ ==> \w",
        options=r"-[LIDx]|--(ignore-(words|words-list|regex)|dictionary|builtin|config|toml)",
        unsafe="",
        prose_only=True,
    ),
    Fixer(
        "typos",
        "--write-changes --force-exclude",
        r".",
        says=r"error: `\w+` should be `",
        options=r"-c|--(config|locale)",
        unsafe="",
        prose_only=True,
    ),
)

REWRITERS = (
    Rewriter(
        "the pre-commit hooks' changes",
        r"\b(pre[-_]commit|prek) run\b",
        says=r"files were modified by this hook",
    ),
    Rewriter(
        "the job's own generator",
        r"\bgit (--no-pager )?(diff\b|diff-index\b|status\b.* (--porcelain|-s\b|--short))",
    ),
)
