"""JavaScript's linters and formatters, and its lock files."""

import json
from collections.abc import Iterator
from contextlib import suppress

from regreen.ecosystems.fixer import Fixer, Lock, Replacement, Suggestion

_SCRIPT = r"\.([cm]?[jt]sx?|vue|svelte|astro)"


def _suggestions(output: str) -> Iterator[Suggestion]:
    """For each error in ESLint's JSON, the first of the edits that it leaves to a person."""
    for line in output.splitlines():
        with suppress(ValueError, KeyError, TypeError):
            for file in json.loads(line):
                units = file.get("source", "").encode("utf-16-le")
                for message in file["messages"]:
                    if message["severity"] == 2 and message.get("suggestions"):
                        fix = message["suggestions"][0]["fix"]
                        heads = (units[: 2 * at].decode("utf-16-le") for at in fix["range"])
                        start, end = (len(head.encode()) for head in heads)
                        part = Replacement(start, end, fix["text"])
                        yield Suggestion(file["filePath"], [part], is_safe=False)


FIXERS = (
    Fixer(
        "eslint",
        "--fix",
        _SCRIPT,
        says=r"potentially fixable with the `--fix` option|✖ \d+ problems? \(",
        unsafe="--format json",
        suggestions=_suggestions,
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
            older=("--apply",),
            unsafe=None if verb == "format" else "--write --unsafe",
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
)
