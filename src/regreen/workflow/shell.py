"""What a line of shell is for, judged by its words alone."""

import re
import shlex

from regreen.evidence import Command

_DEPLOYS = re.compile(
    r"""(?<![\w-])(?:
        (?:npm|pnpm|yarn|bun|cargo|poetry|uv|hatch|flit|pdm|maturin|lerna|changeset|vsce|jsr)
            \s+(?:\S+\s+){0,3}?(?:un)?publish
      | twine\s+upload | (?:git|docker|podman|helm|gem|nuget|oras)\s+push | docker\s.*--push
      | gh\s+(?:release|pr|issue|api|workflow) | semantic-release | goreleaser | release-it
      | kubectl | helm\s+(?:install|upgrade|uninstall) | (?:terraform|tofu)\s+(?:apply|destroy)
      | pulumi\s+(?:up|destroy) | ansible-playbook | gh-deploy | gh-pages
      | (?:aws|gcloud|gsutil|az|heroku|flyctl|vercel|netlify|scp|ssh|sftp)\s
      | rsync\s.*\S:\S | curl\s.*(?:-X\s*(?:POST|PUT|DELETE)|--upload-file|-T\s)
      | run\s+(?:-\S+\s+)*(?:deploy|publish|upload|release)
      | (?:make|just|task|yarn|pnpm|mvnw?|gradlew?|rake|tox|nox|cdk|sam|firebase|wrangler
          |serverless|fly)\s+(?:\S+\s+){0,4}?:?(?:deploy|publish|upload|release(?!\S*\s+test))
      | (?:deploy|publish|release|upload)[\w-]*\.(?:sh|bash)
      | (?:python3?|node)\s+\S*(?<![\w-])(?:deploy|publish|release|upload)[\w-]*\.\w+
      | codecov | coveralls
    )""",
    re.VERBOSE,
)
_DEPLOYING_NAME = re.compile(r"\W*(?:deploy|publish|upload|push|release(?! build))\b", re.I)
_INSTALLS = re.compile(
    r"""\s*(?:sudo\s+)?(?:
        (?:python[\d.]*\s+-m\s+|uv\s+)?pip[\dx]?\s+install | (?:poetry|pdm|pipenv|bundle)\s+install
      | uv\s+(?:sync|venv|python\s+install|tool\s+install) | python[\d.]*\s+-m\s+venv
      | (?:npm|pnpm|yarn|bun)\s+(?:ci|i|install) | yarn(?=\s*$|\s+--) | corepack
      | npx\s+playwright\s+install | go\s+(?:install|get|mod\s+download) | cargo\s+(?:fetch|install)
      | rustup | (?:apt|apt-get|apk|dnf|brew)\s | (?:source|\.)\s+\S*bin/activate
    )(?!\w)""",
    re.VERBOSE,
)
_LINTS = re.compile(
    r"""(?<![a-z])(?:lint|eslint|pylint|biome|ruff|flake8|black|isort|prettier|mypy|pyright|tsc
        |typecheck|vet|gofmt|goimports|rustfmt|fmt|format|clippy|pre-commit)(?![a-z])""",
    re.VERBOSE,
)
_TESTS = re.compile(r"(?<![a-z])(?:tests?(?! -)|pytest|unittest|jest|vitest|mocha)(?![a-z])")
_BUILDS = re.compile(r"(?<![a-z])(?:check|verify|build)(?![a-z])")
_SETS_UP = re.compile(r"\s*(?:cd|export|source|\.|set|unset)\s")
# How GitHub starts each shell that a step may name.
_SHELLS = {
    "bash": ("bash", "--noprofile", "--norc", "-eo", "pipefail", "-c"),
    "sh": ("sh", "-e", "-c"),
    "python": ("python", "-c"),
    "": ("bash", "-e", "-c"),
}


def deploys(script: str, name: str = "") -> bool:
    """Whether a step acts on the outside world."""
    lines = [line for line in lines_of(script) if not installs(line)]
    return bool(_DEPLOYING_NAME.match(name)) or any(_DEPLOYS.search(line) for line in lines)


def installs(script: str) -> bool:
    parts = [part for line in lines_of(script) for part in re.split(r"&&|\|\||[;|]", line)]
    return bool(parts) and all(_INSTALLS.match(part) for part in parts)


def is_check(script: str) -> bool:
    words = without_installs(script)
    return any(kind.search(words) for kind in (_LINTS, _TESTS, _BUILDS)) and not installs(script)


def only_lints(script: str) -> bool:
    return bool(_LINTS.search(script)) and not _TESTS.search(script)


def sets_up_shell(line: str) -> bool:
    return bool(_SETS_UP.match(line))


def without_installs(script: str) -> str:
    """The workspace installs dependencies itself, and the sandbox has no network to do it again."""
    if installs(script):
        return script
    kept = []
    for line in script.replace("\\\n", " ").splitlines():
        if not line[:1].isspace():  # an indented line may be all that a block holds
            while "&&" in line and installs(line.split("&&", 1)[0]):
                line = line.split("&&", 1)[1].lstrip()
            if installs(line):
                continue
        kept.append(line)
    return "\n".join(kept) if kept != script.replace("\\\n", " ").splitlines() else script


def lines_of(script: str) -> list[str]:
    lines = (line.strip() for line in script.replace("\\\n", " ").splitlines())
    return [line for line in lines if line and not line.startswith("#")]


def shell_command(
    script: str, shell: str = "", directory: str = ".", env: dict[str, str] | None = None
) -> Command | None:
    """None where the shell is one that regreen does not start, such as PowerShell."""
    if "{0}" in shell:
        words = shell.split("{0}")[0].split()
        program = words[0].rsplit("/", 1)[-1] if words else ""
        flags = [word for word in words[1:] if word not in ("-l", "--login")]
        start = (program, *flags, "-c") if program in _SHELLS and program else None
    else:
        start = _SHELLS.get(shell)
    return Command((*start, script), directory, env or {}, script) if start else None


def bash(script: str, env: dict[str, str]) -> Command:
    return Command((*_SHELLS["bash"], script), ".", env, script)


def simple_words(command: Command) -> list[str] | None:
    """The words of a command that is one program, with no pipe, list or substitution."""
    if command.script is None:
        return list(command.argv)
    if re.search(r"[\n;|&<>$`()]", command.script.strip()):
        return None
    try:
        words = shlex.split(command.script)
    except ValueError:
        return None
    return ["env", *words] if words and "=" in words[0] else words
