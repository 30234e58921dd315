"""What a path says about a file's role."""

import posixpath
import re

_TEST = re.compile(
    r"""(^|/)(tests?|__tests__|__mocks__|__snapshots__|__fixtures__|e2e|cypress|test[-_]?data
            |(unit|integration|functional)[-_]?[tT]ests?|androidTest|testFixtures|[\w.]+\.\w*Tests?)/
      | (^|/)(test_[^/]*\.(py|rb|c|cc|cpp|sh)|tests?\.(py|rs|[cm]?[jt]sx?)|conftest\.py)$
      | (^|/)specs?/.*\.(rb|[cm]?[jt]sx?|php|snap)$
      | [._-](unit)?test\.(py|go|rb|rs|[cm]?[jt]sx?|c|cc|cpp|exs|dart|sh)$
      | [._-](spec|cy)\.(rb|[cm]?[jt]sx?)$
      | [a-z0-9](Tests?|IT|TestCase)\.(java|kt|scala|groovy|cs|php|swift)$
      | \.(snap|ambr|golden|feature|bats)$""",
    re.VERBOSE,
)
_DOCUMENT = re.compile(
    r"\.(md|mdx|markdown|rst|adoc|asciidoc)$|(^|/)(docs?|specs?)/.*\.txt$"
    r"|(^|/)(README|CHANGELOG|CHANGES|HISTORY|NEWS|LICENSE|AUTHORS|NOTICE|CONTRIBUTING)(\.txt)?$"
)
_PACKAGE_FILE = re.compile(
    r"pyproject\.toml|setup\.(py|cfg)|package\.json|go\.mod|Cargo\.toml|pom\.xml|composer\.json"
    r"|build\.gradle(\.kts)?|Gemfile|.+\.(gemspec|csproj)"
)
_DEPENDENCY_LIST = re.compile(
    r"(^|/)([^/]*(requirements|constraints)[^/]*\.(txt|in)|requirements/[^/]+\.(txt|in)|Pipfile"
    r"|environment\.ya?ml|libs\.versions\.toml|Directory\.Packages\.props|pnpm-workspace\.yaml"
    r"|conanfile\.(txt|py)|vcpkg\.json|\.gitmodules)$"
)
_LOCK_FILE = re.compile(r"(\.lock|[-.]lock\.(json|yaml)|\.lockb|\.lockfile|(^|/)go\.sum)$")
_WORKFLOW = re.compile(
    r"^(\.(github|gitea|forgejo)/(workflows|actions)/|\.(circleci|buildkite|ci|gitlab/ci)/)"
    r"|^(\.gitlab-ci|\.travis|\.?appveyor|azure-pipelines|bitbucket-pipelines|\.drone)\.ya?ml$"
    r"|(^|/)Jenkinsfile$"
)
_TOOL_CONFIG = re.compile(
    r"(tox|pytest|\.?mypy)\.ini|\.?(ruff|regreen|clippy|rustfmt|deny)\.toml|noxfile\.py"
    r"|\.(flake8|coveragerc|pylintrc|editorconfig|rspec|clang-format|clang-tidy)|pylintrc"
    r"|\.(eslint|prettier|mocha|nyc|stylelint|codespell|c8)(rc|ignore).*|biome\.jsonc?"
    r"|(jest|vitest|vite|eslint|prettier|playwright|cypress|karma)\.(conf|config|setup)\..+"
    r"|(tsconfig.*|pyrightconfig)\.json|\.(golangci|rubocop|pre-commit-config|codecov)\.\w+"
    r"|(phpunit|phpstan|phpcs|checkstyle|detekt)\.(xml|neon|yml).*|GNUmakefile|Makefile|[Jj]ustfile"
)
_VENDORED = re.compile(
    r"(^|/)(_?vendor|_?vendored|third[-_]?party|node_modules|bower_components|site-packages|Pods)/"
)
_GENERATED = re.compile(
    r"(^|/)(__generated__|_?generated)/|\.min\.(js|css)$|\.(js|css)\.map$|_pb2(_grpc)?\.pyi?$"
    r"|\.pb\.(go|cc|h)$|[._]generated\.\w+$|\.(g|Designer)\.cs$"
)
_ARCHIVED = re.compile(
    r"(^|/)[_.]?(archived?|attic|retired|deprecated|legacy|obsolete|old|graveyard|backups?)"
    r"([-_][^/]*)?/|[-_.](old|legacy|deprecated|retired|backup|bak|orig)(\.\w+)?(/|$)"
    r"|(^|/)(old|legacy|deprecated|retired)_[^/]*$"
)
_BUILD_OUTPUT = re.compile(r"(^|/)(dist|build/lib|target/classes)/")


def is_test_path(path: str) -> bool:
    """A test, or a fixture, helper or snapshot of tests."""
    return bool(_TEST.search(path))


def is_document(path: str) -> bool:
    return bool(_DOCUMENT.search(path))


def marks_package(name: str) -> bool:
    """Whether a file of this name makes its directory a package."""
    return bool(_PACKAGE_FILE.fullmatch(name))


def is_lock_file(path: str) -> bool:
    return bool(_LOCK_FILE.search(path))


def is_manifest(path: str) -> bool:
    """A file that declares or locks dependencies."""
    lists_dependencies = bool(_DEPENDENCY_LIST.search(path))
    return lists_dependencies or is_lock_file(path) or marks_package(posixpath.basename(path))


def is_workflow(path: str) -> bool:
    return bool(_WORKFLOW.search(path))


def is_tool_config(path: str) -> bool:
    """A file that decides what CI, a test runner or a linter checks."""
    return is_workflow(path) or bool(_TOOL_CONFIG.fullmatch(posixpath.basename(path)))


def why_foreign(path: str) -> str | None:
    """Why nobody edits this file by hand, if its path shows it."""
    if _VENDORED.search(path):
        return "vendored"
    return "generated" if _GENERATED.search(path) else None


def why_dormant(path: str) -> str | None:
    """Why this file looks out of use. A name can mislead: an import or a frame overrules it."""
    if _ARCHIVED.search(path):
        return "archived"
    return "build output" if _BUILD_OUTPUT.search(path) else None
