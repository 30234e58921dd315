"""JavaScript's linters and formatters, and its lock files."""

from regreen.ecosystems.fixer import Fixer, Lock

_SCRIPT = r"\.([cm]?[jt]sx?|vue|svelte|astro)"

FIXERS = (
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

ONLY_REPORT = ("tsc",)
