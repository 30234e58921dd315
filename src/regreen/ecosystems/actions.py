"""What common actions and images do. Each ecosystem's `actions.py` holds its own, as data."""

import posixpath
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field

from regreen.ecosystems import gathered


@dataclass(frozen=True)
class Action:
    """Its texts may hold GitHub's expressions, as those of a composite action do.

    They have one function more: `versionIn(TOOL, FILE...)`. With neither `tools` nor `run`, it
    does nothing that a check depends on.
    """

    uses: str  # a pattern for OWNER/NAME
    tools: dict[str, str] = field(default_factory=dict)  # with their versions
    run: tuple[str | tuple[str, str], ...] = ()  # scripts, each perhaps after its `if:`
    defaults: dict[str, str] = field(default_factory=dict)
    outputs: dict[str, str] = field(default_factory=dict)  # a name may hold a `*`
    uploads: dict[str, str] = field(default_factory=dict)  # artifacts, with their folders


@dataclass(frozen=True)
class VersionFile:
    """Where a file that holds more than a version names that of a tool."""

    tool: str
    name: str
    pattern: str  # its first group is the version


@dataclass(frozen=True)
class Image:
    tool: str
    pattern: str  # for NAME:TAG without a registry; its first group is the version


def setup(uses: str, tool: str, *files: str, input: str = "") -> Action:
    """The usual kind: the version is in an input, or in a file that another input names."""
    input = input or f"{tool}-version"
    paths = ", ".join([f"inputs.{input}-file", *(f"'{name}'" for name in files)])
    version = f"${{{{ inputs.{input} || versionIn('{tool}', {paths}) }}}}"
    return Action(uses, {tool: version}, outputs={input: version})


def action_for(uses: str) -> Action | None:
    name = uses.partition("@")[0].lower()
    return next(
        (each for each in gathered("actions", "ACTIONS") if re.fullmatch(each.uses, name)), None
    )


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
