"""What a step's script is for, and the command that runs it."""

import re

from regreen.ecosystems.commands import Purpose, purposes
from regreen.evidence import Command
from regreen.shell import calls

_DEPLOYING_NAME = re.compile(r"\W*(?:deploy|publish|upload|push|release(?! build))\b", re.I)
_SETS_UP = ("cd", "export", "source", ".", "set", "unset")
# How GitHub starts each shell that a step may name.
_SHELLS = {
    "bash": ("bash", "--noprofile", "--norc", "-eo", "pipefail", "-c"),
    "sh": ("sh", "-e", "-c"),
    "python": ("python", "-c"),
    "": ("bash", "-e", "-c"),
}


def purposes_of(script: str) -> frozenset[Purpose]:
    return frozenset(purpose for call in calls(script) for purpose in purposes(call.words))


def deploys(script: str, name: str = "") -> bool:
    """Whether a step acts on the outside world. A here-document may be a script too."""
    documents = re.findall(r"(?ms)<<-? *['\"]?(\w+)[^\n]*\n(.*?)(?:^\s*\1$|\Z)", script)
    texts = [script, *(line for _, body in documents for line in body.splitlines())]
    return bool(_DEPLOYING_NAME.match(name)) or any("deploy" in purposes_of(t) for t in texts)


def installs(script: str) -> bool:
    """Whether that is all it does."""
    found = [call for call in calls(script) if "substitution" not in call.inside]
    return bool(found) and all("install" in purposes(call.words) for call in found)


def is_check(script: str) -> bool:
    return bool(purposes_of(script) & {"lint", "test", "build"})


def only_lints(script: str) -> bool:
    return purposes_of(script) & {"lint", "test"} == {"lint"}


def sets_up_shell(line: str) -> bool:
    found = calls(line)
    return bool(found and found[0].words) and found[0].words[0] in _SETS_UP


def without_installs(script: str) -> str:
    """The workspace installs dependencies itself, and the sandbox has no network to do it again."""
    if installs(script):
        return script
    for call in reversed(calls(script)):
        start, end = call.span
        ending = re.match(r"[ \t]*(?:&&\s*|\r?\n|\Z)", script[end:])
        if ending and "install" in purposes(call.words) and not call.inside:
            script = (script[:start] + script[end + ending.end() :]).rstrip("&\n ")
    return script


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
