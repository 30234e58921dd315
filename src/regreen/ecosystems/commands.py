"""What a command is for, judged by its words. Each ecosystem's `commands.py` names its tools."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from functools import cache
from typing import Literal

from regreen import shell
from regreen.ecosystems import offered
from regreen.ecosystems.runner import Runner, Wrapper, find_start
from regreen.frozen import frozen

Purpose = Literal["install", "build", "lint", "test", "deploy"]

# What projects call their own tasks and scripts.
_NAMES: dict[Purpose, str] = {
    "lint": r"lint(?:s|ing|ers?)?|typecheck|typing|types|fmt|format(?:ting)?|style",
    "test": r"tests?|specs?|unit|e2e|check|verify",
    "build": r"build|generate|codegen|migrate|compile|configure",
}
_DEPLOYING = r"(?:deploy|publish|upload|release(?!\S* test))"
_PREPARING = r"install|setup|deps|dependencies|bootstrap|prepare|download|fetch|fixtures|seed"
_MAX_DEPTH, _NAMING_WORDS = 4, 6


@frozen
class Commands:
    """Patterns for a command's first words, one space apart. Line breaks in them are ignored."""

    launcher: str = ""  # with its options; the rest of the words are another command
    interpreter: str = ""  # the next word is a file of the project's
    tasks: str = ""  # the next words name the project's own tasks
    install: str = ""
    build: str = ""
    lint: str = ""
    test: str = ""  # beyond what starts a test runner
    deploy: str = ""
    plain: str = ""  # none of those, whatever its arguments say


def options(*valued: str) -> str:
    """A pattern for any options, of which these take the next word."""
    return rf"(?: (?:{'|'.join(valued) or '(?!)'}) \S+| -\S+)*"


def launched(words: Sequence[str]) -> tuple[str, ...]:
    """The words from the tool on: `ruff check` of `sudo uv run python -m ruff check`."""
    *_, last = _stages(words)
    return last


def purposes(words: Sequence[str], depth: int = 0) -> frozenset[Purpose]:
    """Empty where the words do not say."""
    stages = list(_stages(words))
    lines = [_line(stage) for stage in stages]
    if any(map(_pattern("install").match, lines)):
        return frozenset({"install"})
    if is_plain(words):
        return frozenset()
    if (script := shell.inline_script(stages[-1])) is not None and depth < _MAX_DEPTH:
        return frozenset(p for call in shell.calls(script) for p in purposes(call.words, depth + 1))
    known = {kind for kind in _NAMES if _pattern(kind).match(lines[-1])}
    runner = None if known else _runner(stages[-1])
    is_tool = isinstance(runner, Runner) or (bool(known) and not _pattern("tasks").match(lines[-1]))
    known |= {"test"} if runner else set()
    found = known if is_tool else _named(stages[-1], known)
    # A tool's arguments are its own. Any other program may run them, as `retry 3 ssh` does.
    if any(map(_deploying().match, lines)) or (not is_tool and _runs_a_deploy(words, depth)):
        found.add("deploy")
    return frozenset(found)


def is_plain(words: Sequence[str]) -> bool:
    """A project's own `scripts/test` is not the shell's `test`."""
    words = launched(words)
    is_own = bool(words) and "/" in words[0] and not words[0].startswith("/")
    return not words or (not is_own and bool(_pattern("plain").match(_line(words))))


def _stages(words: Sequence[str]) -> Iterator[tuple[str, ...]]:
    """The command, then each one that a launcher starts."""
    rest = shell.unwrapped(words)
    yield rest
    for _ in range(_MAX_DEPTH):
        launcher = _pattern("launcher").match(_line(rest))
        if not launcher or not (rest := shell.unwrapped(rest[launcher[0].count(" ") + 1 :])):
            return
        yield rest


def _line(words: Sequence[str]) -> str:
    """The program loses its folder and version, and no word holds a space."""
    program = [re.sub(r"(?<=\w)(?:@|==).*", "", posixpath.basename(word)) for word in words[:1]]
    return " ".join(re.sub(r"\s", "_", word)[:200] or "_" for word in (*program, *words[1:200]))


def _runner(words: Sequence[str]) -> Runner | Wrapper | None:
    """The one that is this very program, not one that an argument names."""
    start = find_start(words)
    is_program = start and re.fullmatch(start.tool.program, _line(words[:1]))
    return start.tool if start and is_program else None


def _named(command: Sequence[str], usually: set[Purpose]) -> set[Purpose]:
    """By the names in it, a tool's among them, as in `make mypy`."""
    words = [posixpath.basename(w) for w in command if re.fullmatch(r"[^\s-]\S{0,200}", w)]
    targets = [word for word in words if not re.match(r"[A-Z_]+=", word)]
    words = targets if targets[1:] else words  # `make dev EXTRA=lint` lints nothing
    names = re.findall(r"[a-z][a-z\d]*", " ".join(words[:_NAMING_WORDS]).lower())
    if any(re.fullmatch(_PREPARING, name) for name in names):
        return set()
    return {
        kind
        for kind, usual in _NAMES.items()
        if any(re.fullmatch(usual, name) for name in names)
        or any(map(_pattern(kind).fullmatch, names[1:]))
        or (kind == "test" and find_start(names[1:]))
    } or usually


def _runs_a_deploy(words: Sequence[str], depth: int) -> bool:
    if any(_deploying().match(_line(words[at:])) for at in range(min(len(words), 200))):
        return True
    scripts = [word for word in words if re.search(r"\s", word)] if depth < _MAX_DEPTH else []
    calls = (call for script in scripts for call in shell.calls(script))
    return any("deploy" in purposes(call.words, depth + 1) for call in calls)


@cache
def _deploying() -> re.Pattern[str]:
    return re.compile(
        rf"{_pattern('deploy').pattern}"
        rf"|{_pattern('tasks').pattern} (?:(?!-- )\S+ ){{0,4}}?:?{_DEPLOYING}"
        rf"|run (?:-\S+ )*{_DEPLOYING}"
        rf"|{_pattern('interpreter').pattern} \S*(?<![\w-]){_DEPLOYING}[\w-]*\.\w+"
        rf"|{_DEPLOYING}[\w-]*\.(?:sh|bash)"
    )


@cache
def _pattern(field: str) -> re.Pattern[str]:
    rows = [getattr(each, field) for each in offered("commands", "COMMANDS").values()]
    either = "|".join(re.sub(r"\s*\n\s*", "", row) for row in rows if row)
    return re.compile(rf"(?:{either})(?!\S)")
