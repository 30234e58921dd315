"""Python: the user's environment, unless the tree or the command needs another."""

import os
import re
import shutil
from dataclasses import replace
from pathlib import Path, PurePosixPath

from regreen.ecosystems.grants import Grant, Layer
from regreen.ecosystems.install import (
    Install,
    Need,
    PackageManager,
    joined,
    layers_in,
    named,
)
from regreen.ecosystems.python import build, venv
from regreen.ecosystems.python.command import (
    INTERPRETER,
    NEEDS_ITS_OWN,
    TOOLS,
    declared_for,
    names_used,
)
from regreen.ecosystems.python.installed import Interpreter, compare, describe
from regreen.ecosystems.python.manifests import LOCKS, PROJECT_FILES, Declared, name_of
from regreen.ecosystems.python.toolchain import TOOLCHAIN
from regreen.repo.trees import Tree

_PROGRAMS = rf"{TOOLS}|{INTERPRETER}|pip3?|uv|poetry|pdm|hatch|django-admin|[\w-]+\.py"
_RELEASE = re.compile(r"\d+(\.\d+)*((a|b|rc)\d+)?(\.post\d+)?")


def provide(need: Need) -> Grant:
    theirs = _environments_in_checkout(need)
    markers = (*PROJECT_FILES, "requirements.txt", "requirements-dev.txt", "requirements/base.txt")
    roots = [
        *need.source.holders(need.directory, LOCKS),
        *need.source.holders(need.directory, markers),
    ]
    needs_its_own = NEEDS_ITS_OWN.search(need.script)
    if not (roots or needs_its_own):
        return theirs
    root = roots[0] if roots else "."
    declared = declared_for(need, need.source, root)
    if not (need.wanted or _runs_a_dependency(need, declared, theirs)):
        return theirs
    before = declared_for(need, need.working(), root)
    if not (needs_its_own or _names_in(declared) or _names_in(before) or _is_built(declared)):
        return theirs
    program = _interpreter(need, theirs)
    interpreter = describe(program, need) if program else None
    differences = _differences(need, declared, before, interpreter)
    own = Grant(builds=build.builds(need, declared, interpreter))
    committed = declared_for(need, need.base, root)
    is_as_committed = declared == before == committed
    kept: list[str] = []
    if interpreter is None or (needs_its_own and not theirs.layers):
        why = "The command has no Python environment of its own here"
    elif differences and not is_as_committed:
        why = (
            "An edit, an older commit or a patch that was tried wants other packages than you have"
        )
        kept = _untouched(interpreter, declared, before, committed)
    elif (
        "missing" in differences
        and not theirs.layers
        and (need.is_short or _lacks_a_tool(need, declared))
    ):
        why = "Your Python lacks packages that the command needs"
    else:
        if differences and theirs.layers:
            need.note(
                f"Commands ran in your {theirs.layers[0].target}, which differs from the manifests."
            )
        shortfall = _lacks_a_package if "missing" in differences and not theirs.layers else None
        return (
            theirs | _source_first(need, declared, interpreter) | own | Grant(shortfall=shortfall)
        )
    fresh = _fresh(need, root, declared, interpreter, theirs, kept)
    need.note(f"{why}, so regreen built an environment from the manifests.")
    return fresh | own


def _lacks_a_tool(need: Need, declared: Declared) -> bool:
    own = _programs_of(declared)
    tools = (name for name in names_used(need) if re.fullmatch(TOOLS, name) or name in own)
    return "-m" not in need.words and not all(map(shutil.which, tools))


def _lacks_a_package(output: bytes, tree: Tree) -> bool:
    """Whether the command failed for want of a module that is not the project's own."""
    if re.search(rb": (command )?not found$", output, re.MULTILINE):
        return True
    absent = re.findall(rb"No module named '?(\w+)", output)
    own = {part.removesuffix(".py") for path in tree.entries for part in path.split("/")}
    return any(name.decode() not in own for name in absent)


def _runs_a_dependency(need: Need, declared: Declared, theirs: Grant) -> bool:
    installed = {file.name for name in theirs.programs for file in (need.checkout / name).glob("*")}
    return not (_programs_of(declared) | installed).isdisjoint(need.words)


def _differences(
    need: Need, declared: Declared, before: Declared, interpreter: Interpreter | None
) -> set[str]:
    if interpreter is None:
        return {"other"}
    have = interpreter.packages
    used = names_used(need)
    tools = [line for line in declared.for_checks if name_of(line).split("-")[0] in used]
    found: set[str] = {*compare(interpreter, declared.required + tools)}
    found |= compare(interpreter, declared.for_checks + declared.constraints) - {"missing"}
    if any(name in have and have[name] not in pins for name, pins in declared.locked.items()):
        found.add("other")
    if (_names_in(before) - _names_in(declared)) & have.keys():
        found.add("other")  # it has a package that this tree no longer asks for
    return found


def _untouched(interpreter: Interpreter, *versions: Declared) -> list[str]:
    """The user's packages that all manifests ask for alike: a change must not upgrade those."""
    lines = [{*each.required, *each.for_checks, *each.constraints} for each in versions]
    changed = {name_of(line) for line in set.union(*lines) - set.intersection(*lines)}
    # An editable or a distribution's own build may have a version that no index could have.
    released = (each for each in interpreter.packages.items() if _RELEASE.fullmatch(each[1]))
    return sorted(
        f"{name}=={version}" for name, version in released if name and name not in changed
    )


def _fresh(
    need: Need,
    root: str,
    declared: Declared,
    interpreter: Interpreter | None,
    theirs: Grant,
    kept: list[str],
) -> Grant:
    have = interpreter.packages if interpreter else {}
    listed = _names_in(declared) | declared.locked.keys()
    tools = sorted(name for name in names_used(need) - listed if re.fullmatch(TOOLS, name))
    unlisted = [f"{name}=={have[name]}" if name in have else name for name in tools]
    installed = need.install(venv.environment(need, root, declared, unlisted, interpreter, kept))
    spelled = re.search(r"(?<![\w/.])(?:\./)?(\.?venv)/bin/", " ".join(need.words))
    target = f"../home/environments/{installed.files.parent.name}"
    if theirs.layers or spelled:
        target = joined(need.directory, spelled[1]) if spelled else theirs.layers[0].target
    elsewhere = (word for word in need.words if word.startswith("/") and _is_python(word))
    return Grant(
        layers=(Layer(installed.files / root / ".venv", target, need.checkout),),
        readable=venv.interpreters(),
        superseded=tuple(word.rpartition("/")[0] + "/" for word in elsewhere),
    ) | _activated(target)


def _names_in(declared: Declared) -> set[str]:
    return {name_of(line) for line in declared.required + declared.for_checks}


def _programs_of(declared: Declared) -> set[str]:
    scripts = (project.entry_points["console_scripts"] for project in declared.projects)
    return _names_in(declared).union(*scripts)


def _is_built(declared: Declared) -> bool:
    return any(project.is_built for project in declared.projects)


def _source_first(need: Need, declared: Declared, interpreter: Interpreter) -> Grant:
    """A project that was installed by copying, or not at all, must still import from the tree."""
    folders = [
        str(need.checkout / project.imports_from)
        for project in declared.projects
        if project.is_built or project.name in interpreter.packages
    ]
    if absent := [
        p.name
        for p in declared.projects
        if p.is_built and p.name and p.name not in interpreter.packages
    ]:
        need.note(f"Your Python lacks {absent[0]}, so regreen put its source on PYTHONPATH.")
    return Grant(env={"PYTHONPATH": os.pathsep.join(folders)} if folders else {})


def _environments_in_checkout(need: Need) -> Grant:
    start = PurePosixPath(need.directory)
    found = [
        marker.parent.relative_to(need.checkout).as_posix()
        for folder in (start, *start.parents)
        for pattern in ("*/pyvenv.cfg", "*/conda-meta")
        for marker in sorted((need.checkout / folder).glob(pattern))
    ]
    active = os.environ.get("VIRTUAL_ENV", "")
    spelled = [name for name in found if any(f"{name}/bin/" in word for word in need.words)]
    chosen = [*spelled, *(name for name in found if str(need.checkout / name) == active), *found][
        :1
    ]
    mounted = chosen + [".tox"] * ("tox" in names_used(need) and (need.checkout / ".tox").is_dir())
    layers = layers_in(need.checkout, mounted, need.checkout)
    return replace(_activated(chosen[0]) if chosen else Grant(), layers=layers)


def _activated(target: str) -> Grant:
    places = {"VIRTUAL_ENV": target, "UV_PROJECT_ENVIRONMENT": target}
    return Grant(programs=(f"{target}/bin",), places=places)


def _interpreter(need: Need, theirs: Grant) -> Path | None:
    folders = [str(need.checkout / folder) for folder in theirs.programs]
    path = os.pathsep.join([*folders, os.environ.get("PATH", os.defpath)])
    for word in (*filter(_is_python, need.words), "python3"):
        is_local = "/" in word and not word.startswith("/")
        if not is_local and (found := shutil.which(word, path=path)):
            beside = shutil.which("python3", path=str(Path(found).parent))
            if program := found if re.fullmatch(INTERPRETER, Path(found).name) else beside:
                return Path(program)
    return None


def _is_python(word: str) -> bool:
    return bool(re.fullmatch(f"{TOOLS}|{INTERPRETER}", PurePosixPath(word).name))


_MANAGER = PackageManager(
    manifests=venv.MANIFESTS,
    programs=re.compile(_PROGRAMS),
    provide=provide,
    recipe=venv.recipe,
    installs=re.compile(
        r"uv (sync|lock)( [\w=.-]+)*|poetry (lock|check)( --[\w-]+)*"
        r"|(python3? -m )?pip3? install( --?[\w-]+)*( -[rc] [\w./-]+)+( --?[\w-]+)*"
    ),
    locks=named(*map(re.escape, LOCKS)),
)
INSTALL = Install(TOOLCHAIN, _MANAGER)
