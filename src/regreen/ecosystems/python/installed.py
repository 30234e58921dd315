"""What an interpreter has installed, and whether that answers a project's requirements."""

import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Literal

from regreen.ecosystems.install import Need, named
from regreen.ecosystems.python.manifests import name_of
from regreen.ecosystems.python.toolchain import site_directories
from regreen.evidence import Command
from regreen.frozen import frozen

_ASK = """import site, sys
print("%d.%d.%d" % sys.version_info[:3], sys.executable, *site.getsitepackages(), sep="\\n")"""
_VERSION_FILES = named(r"\.python-version", r"\.tool-versions")


@frozen
class Interpreter:
    base: str  # its real path
    version: str
    packages: dict[str, str]


def describe(program: Path, need: Need) -> Interpreter | None:
    """An environment is read and never run, since starting it would import from the checkout."""
    prefix = program.parent.parent
    is_environment = (prefix / "pyvenv.cfg").exists() or (prefix / "conda-meta").exists()
    if is_environment and (sites := site_directories(prefix)):
        short = sites[-1].parent.name.removeprefix("python").rstrip("t")
        settings = (prefix / "pyvenv.cfg").read_text() if (prefix / "pyvenv.cfg").exists() else ""
        full = re.search(r"(?m)^version(?:_info)? = (\d+\.\d+\.\d+)", settings)
        version, executable, folders = full[1] if full else f"{short}.99", str(program), [*sites]
    else:  # it may be a version manager's shim, which goes by files in the directory
        files = need.source.matching(_VERSION_FILES)
        question = Command((str(program), "-I", "-S", "-c", _ASK))
        answer = re.search(r"(?ms)^3\.\d+\.\d+\n/.*", need.ask(question, files) or "")
        if answer is None:
            return None
        version, executable, *names = answer[0].splitlines()
        user = Path.home() / f".local/lib/python{version.rpartition('.')[0]}/site-packages"
        folders = [user, *map(Path, names)]
    extra = [Path(name) for name in os.environ.get("PYTHONPATH", "").split(os.pathsep) if name]
    packages: dict[str, str] = {}
    for folder in (*extra, *folders):
        for info in folder.glob("*-info"):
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
