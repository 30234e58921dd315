"""What common actions and images do. Each ecosystem's `actions.py` holds its own, as data."""

import posixpath
import re
import shlex
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import field

from regreen.ecosystems import gathered
from regreen.ecosystems.setup import NOTE, runtimes
from regreen.frozen import frozen

_PREPARES = r"set|setup|install|deps|dependency|dependencies|prepare|bootstrap|init"
_FILLERS = r"up|and|with|actions?|gh|github|ci|env|environment|project|repo|cached?|checkout"


@frozen
class Action:
    """Its texts may hold GitHub's expressions, as those of a composite action do.

    They have two functions more: `versionIn(TOOL, FILE...)` and `installed(TOOL, VERSION)`. With
    neither `tools` nor `run`, it does nothing that a check depends on.
    """

    uses: str  # a pattern for OWNER/NAME
    tools: dict[str, str] = field(default_factory=dict)  # with their versions
    run: tuple[str | tuple[str, str], ...] = ()  # scripts, each perhaps after its `if:`
    defaults: dict[str, str] = field(default_factory=dict)
    outputs: dict[str, str] = field(default_factory=dict)  # a name may hold a `*`
    uploads: dict[str, str] = field(default_factory=dict)  # artifacts, with their folders


@frozen
class VersionFile:
    """Where a file that holds more than a version names that of a tool."""

    tool: str
    name: str
    pattern: str  # its first group is the version


@frozen
class Install:
    """The usual way to install a project that has this file. The first that fits is taken."""

    language: str  # a pattern for the words that name it and its tools, in an action or a step
    file: str  # with `is_input`, a pattern for a file that the action is given
    script: str  # `{}` stands for the file
    is_input: bool = False


@frozen
class Image:
    tool: str
    pattern: str  # for NAME:TAG without a registry; its first group is the version


def setup(uses: str, tool: str, *files: str, input: str = "", prefix: str = "") -> Action:
    """The usual kind: the version is in an input, or in a file that another input names.

    Its output is the version that resulted, after `prefix`.
    """
    input = input or f"{tool}-version"
    paths = ", ".join([f"inputs.{input}-file", *(f"'{name}'" for name in files)])
    asked = f"inputs.{input} || versionIn('{tool}', {paths})"
    got = f"{prefix}${{{{ installed('{tool}', {asked}) }}}}"
    return Action(uses, {tool: f"${{{{ {asked} }}}}"}, outputs={input: got})


def action_for(uses: str) -> Action | None:
    name = uses.partition("@")[0].lower()
    return next(
        (each for each in gathered("actions", "ACTIONS") if re.fullmatch(each.uses, name)), None
    )


def stand_in(
    uses: str, inputs: Mapping[str, str], paths: Collection[str], installs: str, others: str
) -> Action | None:
    """What an unknown action seems to provide. The texts are the scripts of the job's steps."""
    tools = {
        name: f"${{{{ inputs.{name}-version }}}}"
        for name in runtimes()
        if f"{name}-version" in inputs
    }
    words = re.findall(r"[a-z]+", uses.partition("@")[0].rpartition("/")[2].lower())
    subject = [word for word in words if not re.fullmatch(f"{_PREPARES}|{_FILLERS}", word)]
    prepares = any(re.fullmatch(_PREPARES, word) for word in words)
    given = [posixpath.normpath(word) for value in inputs.values() for word in value.split()]
    scripts: dict[str, str] = {}
    for each in gathered("actions", "INSTALLS") if prepares else ():
        language = re.compile(rf"\b(?:{each.language})\b")
        if each.is_input:
            files = [path for path in given if re.fullmatch(each.file, path)]
        else:  # `setup-graphviz` is about something else, and a job may install for itself
            is_meant = language.search(" ".join([*subject, *tools]) or others)
            is_alone = all(map(language.fullmatch, subject)) and not language.search(installs)
            files = [each.file] if is_meant and is_alone else []
        if file := next((path for path in files if path in paths), None):
            scripts.setdefault(each.language, each.script.replace("{}", shlex.quote(file)))
    run = [
        f"echo {shlex.quote(f'{NOTE}In place of {uses}: {script.splitlines()[0]}')}\n{script}"
        for script in scripts.values()
    ]
    return Action(uses, tools, tuple(run)) if tools or run else None


def version_in(read: Callable[[str], str], tool: str, paths: Iterable[str]) -> str:
    """From the first of the files that names one."""
    for path in filter(None, paths):
        name, content = posixpath.basename(path), read(posixpath.normpath(path))
        formats = [each for each in gathered("actions", "VERSION_FILES") if each.name == name]
        patterns = [each.pattern for each in formats if each.tool == tool]
        if name == ".tool-versions":
            patterns = [rf"^{re.escape(tool)}(?:js|lang)? +(\S+)"]
        for pattern in patterns or ([] if formats else [r"^v?([\w<>=^~][^\s#]*)"]):
            if found := re.search(pattern, content, re.MULTILINE):
                return found[1]
    return ""


def tools_in_image(image: str) -> Iterator[tuple[str, str]]:
    for each in gathered("actions", "IMAGES"):
        if found := re.match(each.pattern, image.partition("@")[0].rpartition("/")[2]):
            yield each.tool, found[1] or ""
