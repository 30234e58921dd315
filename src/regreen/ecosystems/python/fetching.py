"""Commands that both download and check: how to make each only download."""

import re

from regreen.ecosystems.python.command import INTERPRETER
from regreen.ecosystems.setup import OWN, Words, in_home

_NOX = ("nox", "noxfile.py")
# Given a script and a command: what the script declares for itself, or else the command.
_SYNC_SCRIPT = 'grep -q "^# /// script" "$0" && exec uv sync --script "$0"; exec "$@"'
_HATCH_CHOICE = r"-(?:e|i|x|py)|--(?:env|include|exclude|python)"


def fetch(launcher: Words, tool: Words) -> Words:
    name = re.split(r"[@=]", tool[0].rpartition("/")[2])[0]
    own = tool[: tool.index("--")] if "--" in tool else tool
    if name == "tox":
        return (*launcher, *own, "--notest")
    if name in _NOX:  # a session may choose what to install by its arguments
        return (*launcher, *own, "--install-only", *tool[len(own) :])
    if name == "hatch" and (words := _hatch_environment(own[1:])):
        return (*launcher, tool[0], *words)
    if (*launcher[-1:], name) == ("-m", "build"):  # an install of what it makes may follow
        return (*launcher, *tool)
    if name == "mypy" and "--install-types" in tool:  # it learns what to install by checking
        return (*launcher, *tool)
    if tool[:2] == ("uv", "build"):
        return (*tool, "--out-dir", in_home(f"{OWN}/built"))
    if name in ("pre-commit", "pre_commit", "prek"):  # it has downloads of its own
        return ()
    line = " ".join(launcher)
    if re.search(r"\b(uvx|uv tool run|pipx run)\b", line):
        return (*launcher, tool[0], "--version")
    if re.search(r"\buv\b.* run\b", line):
        start = launcher.index("run")
        ends = (at for at in range(start, len(launcher)) if _starts_a_program(launcher, at))
        idle = (*launcher[: next(ends, len(launcher))], "true")
        return ("sh", "-c", _SYNC_SCRIPT, tool[0], *idle) if name.endswith(".py") else idle
    return ()


def _hatch_environment(words: Words) -> Words:
    """Arguments that make the same environments as these, and check nothing in them."""
    start = next((at for at, word in enumerate(words) if word in ("run", "test", "fmt")), None)
    if start is None:
        return ()
    before, verb, rest = words[:start], words[start], words[start + 1 :]
    if verb == "fmt":
        return (*before, "run", "hatch-static-analysis:true")
    chosen = [
        word
        for earlier, word in zip(("", *rest), rest, strict=False)
        if re.fullmatch(rf"[+-]\w+=.+|-a|--all|(?:{_HATCH_CHOICE})(?:=.+)?", word)
        or re.fullmatch(_HATCH_CHOICE, earlier)
    ]
    if verb == "test":
        return (*before, verb, *chosen, "--version")
    at = next((at for at, word in enumerate(rest) if word not in chosen), len(rest))
    environment = "".join("".join(rest[at : at + 1]).rpartition(":")[:2])
    return (*before, verb, *rest[:at], f"{environment}true")


def _starts_a_program(words: Words, at: int) -> bool:
    is_value = words[at - 1] in ("--python", "-p", "--with")
    return not is_value and bool(re.fullmatch(rf"{INTERPRETER}|coverage|-m|--module", words[at]))
