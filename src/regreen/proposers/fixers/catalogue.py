"""Every fixer, as data. A new tool costs one record here and one test."""

from dataclasses import dataclass
from typing import Any, Literal

NEVER = r"(?!)"


@dataclass(frozen=True)
class Fixer:
    """A tool that can mend what it reports. Patterns are regular expressions."""

    name: str  # the words that call it, or its usual ones
    fix: str  # the arguments that make it mend, safely
    files: str  # the ends of the paths that it handles
    says: str  # output that shows it at work, where the command does not
    options: str = NEVER  # those of the job's own call that carry over, with a value
    flags: str = NEVER  # and those without
    also_called: str | None = None  # other words that mean the same check
    home: str | None = None  # without the job's call, it runs beside the nearest such file
    takes_files: bool = True
    lists: bool = False  # jobs often swallow its list of files, so its own call is run to get it
    method: Literal["rewrites", "spelling", "suggestions"] = "rewrites"


@dataclass(frozen=True)
class Lock:
    """A lock file that has fallen behind its manifest, and the command that moves it least."""

    says: str
    refresh: str
    file: str


_PYTHON = r"\.(pyi?|ipynb)"
_SCRIPT = r"\.([cm]?[jt]sx?|vue|svelte|astro)"
_RUFF_OPTIONS = r"--(config|line-length|target-version)"
_CARGO: dict[str, Any] = {
    "files": r"\.rs",
    "options": r"-[pFAWD]|--(package|features|manifest-path|target|bin|test|exclude"
    r"|allow|warn|deny)",
    "flags": r"--|-[AWD].+|--(workspace|all|all-targets|all-features|no-default-features|tests|lib"
    r"|bins|examples|benches|locked|release|no-deps)",
    "home": "Cargo.toml",
    "takes_files": False,
    "method": "suggestions",
}

# Linters come before formatters, which tidy up after them.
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
    Fixer(
        "eslint",
        "--fix",
        _SCRIPT,
        says=r"potentially fixable with the `--fix` option",
        options=r"-c|--(config|rule|plugin|parser|parser-options|env|global|ignore-path)",
        flags=r"--(quiet|no-eslintrc|no-config-lookup|report-unused-disable-directives)",
        home="package.json",
    ),
    *(
        Fixer(
            f"biome {verb}",
            "--write",
            rf"{_SCRIPT}|\.(jsonc?|css|graphql)",
            says=rf"(?m)^{verbs} ━━",
            options=r"--(config-path|only|skip|(indent|line|quote)-\w+|semicolons|\w+-enabled)",
            also_called="biome ci" if verb == "check" else None,
            home="package.json",
        )
        for verb, verbs in (("check", "(check|ci)"), ("lint", "lint"), ("format", "format"))
    ),
    Fixer(
        "prettier",
        "--write --ignore-unknown",
        r".",
        says=r"Code style issues (were )?found in",
        options=r"--(config|config-precedence|ignore-path|plugin|parser|print-width|tab-width"
        r"|trailing-comma|arrow-parens|end-of-line|prose-wrap|quote-props)",
        flags=r"--((jsx-)?single-quote|use-tabs|no-(semi|config|editorconfig|bracket-spacing))",
        home="package.json",
    ),
    Fixer("goimports", "-w", r"\.go", says=NEVER, options="-local", lists=True),
    Fixer("gofumpt", "-w", r"\.go", says=NEVER, flags="-extra", lists=True),
    Fixer(
        "gofmt", "-w", r"\.go", says=r"\(gofmt\)|(?m:^diff \S+\.go\.orig )", flags="-s", lists=True
    ),
    Fixer("cargo clippy", "--message-format=json", says=r"rust-clippy/", **_CARGO),
    Fixer(
        "cargo check",
        "--message-format=json --all-targets",
        says=r"error: could not compile `",
        also_called="cargo (build|test)",
        **_CARGO,
    ),
    Fixer(
        "cargo fmt",
        "--all",
        r"\.rs",
        says=r"(?m)^Diff in \S+\.rs",
        options=r"--(manifest-path|config|config-path|edition)",
        flags="--",
        home="Cargo.toml",
        takes_files=False,
    ),
    Fixer("rustfmt", "", r"\.rs", says=NEVER, options=r"--(edition|config|config-path)"),
    Fixer(
        "clang-format",
        "-i",
        r"\.([ch](pp|xx|h)?|cc|cuh?|mm?|proto|java)",
        says=r"-Wclang-format-violations",
        options=r"--?(style|fallback-style)",
    ),
    Fixer(
        "codespell",
        "--write-changes",
        r".",
        says=r"(?m)^\S+:\d+: \w+ ==> \w",
        options=r"-[LIDx]|--(ignore-(words|words-list|regex)|dictionary|builtin|config|toml)",
        method="spelling",
    ),
    Fixer(
        "typos",
        "--write-changes --force-exclude",
        r".",
        says=r"error: `\w+` should be `",
        options=r"-c|--(config|locale)",
        method="spelling",
    ),
)

LOCKS = (
    Lock(
        r"can only install packages when your package\.json and package-lock\.json",
        "npm install --package-lock-only",
        "package-lock.json",
    ),
    Lock(
        r"ERR_PNPM_(OUTDATED_LOCKFILE|LOCKFILE_CONFIG_MISMATCH)",
        "pnpm install --lockfile-only --no-frozen-lockfile",
        "pnpm-lock.yaml",
    ),
    Lock(r"Your lockfile needs to be updated", "yarn install", "yarn.lock"),
    Lock(
        r"The lockfile would have been modified by this install",
        "yarn install --no-immutable --mode=update-lockfile",
        "yarn.lock",
    ),
    Lock(r"`uv\.lock` needs to be updated", "uv lock", "uv.lock"),
    Lock(r"Run `poetry lock \[--no-update\]`", "poetry lock --no-update", "poetry.lock"),
    Lock(r"Run `poetry lock` to fix", "poetry lock", "poetry.lock"),
    Lock(r"(?s)lock file .{0,400}--locked was passed", "cargo update --workspace", "Cargo.lock"),
    Lock(r"missing go\.sum entry|updates to go\.mod needed", "go mod tidy", "go.mod"),
)

# Commands that mend files themselves, and then fail because something changed.
HOOKS_SAY = r"files were modified by this hook"
HOOK_RUNNERS = r"\b(pre[-_]commit|prek) run\b"
FRESHNESS_CHECKS = (
    r"\bgit (--no-pager )?(diff\b|diff-index\b|status\b.* (--porcelain|-s\b|--short))"
)
