"""What part a file plays in judging a project, from its path alone."""

import re
from pathlib import PurePosixPath

_LANGUAGES = {
    ".py": "python",
    ".pyi": "python",
    ".js": "javascript",
    ".jsx": "javascript",
    ".mjs": "javascript",
    ".cjs": "javascript",
    ".ts": "typescript",
    ".mts": "typescript",
    ".cts": "typescript",
    ".tsx": "tsx",
    ".go": "go",
    ".rs": "rust",
    ".java": "java",
}

# `testing` is left out: libraries ship modules of that name.
_TEST = re.compile(
    r"""(^|/)(tests?|__tests__|__mocks__|__snapshots__|__fixtures__|testdata|e2e|cypress
        |(unit|integration|functional)[-_]?tests?|src/\w+Test|src/testFixtures)/
    | (^|/)specs?/.*\.([cm]?[jt]sx?|rb|py)$
    | (^|/)(test_[^/]*|[^/]*_tests?|tests?|conftest)\.(py|rs)$
    | (^|/)(test|[^/]*[._-](test|spec|test-d|cy))\.[cm]?[jt]sx?$
    | (^|/)(setupTests|(jest|vitest|test)[.-]setup)\.[cm]?[jt]sx?$
    | _test\.go$ | _(test|spec)\.(rb|exs|c|cc|cpp|dart)$ | \.(snap|golden|ambr)$""",
    re.VERBOSE,
)
_WORKFLOW = re.compile(
    r"""^\.(github|gitea|forgejo)/workflows/[^/]+\.ya?ml$ | (^|/)action\.ya?ml$
    | (^|/)[^/]*\.?gitlab-ci\.ya?ml$ | ^\.(gitlab|circleci|buildkite|woodpecker)/.*\.ya?ml$
    | ^\.?(travis|drone|cirrus|appveyor|woodpecker|(azure|bitbucket)-pipelines)\.ya?ml$""",
    re.VERBOSE,
)
_SCRIPT = re.compile(
    r"""(^|/)((GNU)?[mM]akefile|\.?[jJ]ustfile|Jenkinsfile|Taskfile\.ya?ml|noxfile\.py
        |(build|settings)\.gradle(\.kts)?|(maven|jvm)\.config)$
    | \.mk$ | ^\.(ci|husky)/
    | (^|/)(ci/[^/]*|[^/]*(test|check|lint|verify|coverage)[^/]*|ci)\.(sh|bash|ps1|bat|cmd)$
    | ^(scripts?|bin)/(ci|cibuild|tests?|check|lint|verify|coverage)$""",
    re.VERBOSE,
)
_TOOL_SETTINGS = re.compile(
    r"""(^|/)(\.?regreen\.toml|pyproject\.toml|setup\.cfg|tox\.(ini|toml)|\.?pytest\.(ini|toml)
    |\.coveragerc|\.?mypy\.ini|\.?ruff\.toml|\.flake8|\.?pylintrc|pyrightconfig\.json|\.bandit
    |\.isort\.cfg|\.pre-commit-config\.ya?ml|\.?codecov\.ya?ml|\.codespellrc|\.yamllint[\w.]*
    |package\.json|[tj]sconfig[\w.-]*\.json|biome\.jsonc?|deno\.jsonc?|turbo\.json
    |(jest|vitest|vite|playwright|cypress|eslint|ava|karma|stylelint)[\w.-]{0,30}\.(config|conf|workspace)
        (\.\w+)*\.([cm]?[jt]s|json)
    |\.(eslint|mocha|nyc|c8|stylelint|oxlint)rc[\w.]*|\.(eslint|prettier|stylelint|git)?ignore
    |\.golangci\.\w+|staticcheck\.conf|Cargo\.toml|\.?(clippy|rustfmt|deny|nextest)\.toml
    |\.cargo/config(\.toml)?|pom\.xml|gradle\.properties|junit-platform\.properties
    |(testng|checkstyle|spotbugs|pmd)[\w-]*\.xml
    |[\w.-]*(suppressions|baseline)\.(xml|json|txt|neon))$""",
    re.VERBOSE,
)
_PROSE = re.compile(r"\.(md|rst|adoc)$|(^|/)(README|LICENSE|CHANGE(S|LOG))[^/]*$|^docs?/")


def language_of(path: str) -> str | None:
    """The name of the file's grammar, where it is one that regreen reads."""
    return _LANGUAGES.get(PurePosixPath(path).suffix)


def is_test_file(path: str) -> bool:
    """A test, or a helper, fixture or snapshot of one."""
    return bool(_TEST.search(path))


def is_workflow(path: str) -> bool:
    return bool(_WORKFLOW.search(path))


def is_script(path: str) -> bool:
    """A file of commands that CI is likely to run."""
    return bool(_SCRIPT.search(path))


def is_tool_settings(path: str) -> bool:
    return bool(_TOOL_SETTINGS.search(path))


def is_prose(path: str) -> bool:
    return bool(_PROSE.search(path))


def is_check_path(path: str) -> bool:
    """Whether a file judges the product rather than being it."""
    return is_test_file(path) or is_workflow(path) or is_script(path) or is_tool_settings(path)


def is_source(path: str) -> bool:
    """Product code in a language that regreen reads."""
    return language_of(path) is not None and not is_check_path(path)
