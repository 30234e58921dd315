"""What a step's script is for, and the command that runs it."""

import posixpath
import re
import shlex
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache

from regreen.ecosystems import commands
from regreen.evidence import Command
from regreen.shell import calls

_DEPLOYING_NAME = re.compile(r"\W*(?:deploy|publish|upload|push|release(?! build))\b", re.I)
_LASTING = {
    "cd", "pushd", "popd", "export", "declare", "readonly", "unset", "source", ".", "eval", "set",
    "shopt", "umask", "ulimit",
}  # fmt: skip
# How GitHub starts each shell that a step may name.
_SHELLS = {
    "bash": ("bash", "--noprofile", "--norc", "-eo", "pipefail", "-c"),
    "sh": ("sh", "-e", "-c"),
    "python": ("python", "-c"),
    "": ("bash", "-e", "-c"),
}


@lru_cache(maxsize=1024)
def purposes_of(script: str) -> frozenset[commands.Purpose]:
    return frozenset(purpose for call in calls(script) for purpose in commands.purposes(call.words))


def deploys(script: str, name: str = "") -> bool:
    """Whether a step acts on the outside world. A here-document may be a script too."""
    documents = re.findall(r"(?ms)<<-? *['\"]?(\w+)[^\n]*\n(.*?)(?:^\s*\1$|\Z)", script)
    texts = [script, *(line for _, body in documents for line in body.splitlines())]
    return bool(_DEPLOYING_NAME.match(name)) or any("deploy" in purposes_of(t) for t in texts)


def is_plain(script: str) -> bool:
    """Whether it only prints, or moves files about."""
    return all(commands.is_plain(call.words) for call in calls(script))


def starts_containers(script: str) -> bool:
    programs = (call.runs[0] for call in calls(script) if call.runs and not call.inside)
    return any(program in ("docker", "docker-compose", "podman") for program in programs)


def only_lints(script: str) -> bool:
    return purposes_of(script) & {"lint", "test"} == {"lint"}


def lasting_part(script: str) -> str:
    """What to run again so that a new shell is as this script left its own."""
    own = [call for call in calls(script) if not call.inside & {"subshell", "substitution"}]
    lasting = [
        call
        for call in own
        if "function" in call.inside or not call.words or call.words[0] in _LASTING
    ]
    has_tests = any(call.words[:1] in (("test",), ("[",), ("[[",)) for call in own)
    if any(c.inside or "||" in (c.after, *c.before) or (c.after and has_tests) for c in lasting):
        return "" if deploys(script) else script
    return "\n".join(script[slice(*call.span)] for call in lasting)


def without_installs(script: str, *, even_all: bool = False) -> str:
    """For a machine that has run them already. One that only installs stays, unless `even_all`."""
    kept = script
    for call in reversed(calls(script)):
        start, end = call.span
        ending = re.match(r"[ \t]*(?:&&\s*|\r?\n|\Z)", kept[end:])
        is_install = "install" in commands.purposes(call.words) and call.words[0] not in _LASTING
        if ending and is_install and not call.inside and "||" not in (call.after, *call.before):
            kept = (kept[:start] + kept[end + ending.end() :]).rstrip("&\n ")
    return script if purposes_of(script) == {"install"} and not even_all else kept


def with_script(command: Command, script: str) -> Command:
    return replace(command, argv=(*command.argv[:-1], script), script=script)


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


def in_sequence(earlier: Sequence[Command], last: Command) -> Command:
    """One command that runs each in its own directory, with its own variables."""
    lines = []
    for each in earlier:
        folder = shlex.quote(posixpath.relpath(each.directory, last.directory))
        own = [f"{name}={value}" for name, value in each.env.items() if last.env.get(name) != value]
        lines.append(f"(cd {folder} && {shlex.join([*['env'] * bool(own), *own, *each.argv])})")
    if not lines:
        return last
    script = " && ".join([*lines, shlex.join(last.argv)])
    return replace(last, argv=(*_SHELLS["bash"], script), script=script)
