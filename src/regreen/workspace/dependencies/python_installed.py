"""What an interpreter has installed, and whether that answers a project's requirements."""

import os
import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from regreen import process
from regreen.workspace.dependencies.python_manifests import name_of

_ASK = (
    "import sys; print('%d.%d.%d' % sys.version_info[:3], sys.executable, *sys.path[1:], sep='\\n')"
)


@dataclass(frozen=True)
class Interpreter:
    base: str  # its real path
    version: str
    packages: dict[str, str]


def describe(program: Path, checkout: Path) -> Interpreter | None:
    """Only the interpreter knows its import path; a pyenv shim even depends on the directory."""
    asked = process.run([program, "-E", "-B", "-c", _ASK], cwd=checkout, timeout=30)
    if asked.exit_code:
        return None
    version, executable, *folders = os.fsdecode(asked.stdout).splitlines()
    packages: dict[str, str] = {}
    for folder in (*os.environ.get("PYTHONPATH", "").split(os.pathsep), *folders):
        for info in Path(folder).glob("*-info") if folder.startswith("/") else ():
            if found := re.fullmatch(r"([^-]+)-([^-]+).*\.(dist|egg)-info", info.name):
                packages.setdefault(name_of(found[1]), found[2])
    return Interpreter(os.path.realpath(executable), version, packages)


def compare(interpreter: Interpreter, lines: Iterable[str]) -> set[Literal["missing", "other"]]:
    """How the installed packages differ from the requirements."""
    from packaging.requirements import InvalidRequirement, Requirement

    found: set[Literal["missing", "other"]] = set()
    python = {
        "python_full_version": interpreter.version,
        "python_version": interpreter.version.rpartition(".")[0],
        "extra": "",
    }
    for line in lines:
        try:
            wanted = Requirement(line.partition(" --hash")[0].strip())
        except InvalidRequirement:
            continue
        if wanted.marker and not wanted.marker.evaluate(python):
            continue
        if (version := interpreter.packages.get(name_of(wanted.name))) is None:
            found.add("missing")
        elif not allows(str(wanted.specifier), version):
            found.add("other")
    return found


def allows(specifier: str, version: str) -> bool:
    from packaging.specifiers import SpecifierSet

    try:
        return SpecifierSet(specifier).contains(version, prereleases=True)
    except ValueError:
        return True
