"""Building a Python environment with uv, whichever tool the project's manifests are for."""

import configparser
import os
import re
import sys
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from regreen.ecosystems.grants import (
    Grant,
    cache_folder,
    registry_access,
    with_local_paths,
    without_logins,
)
from regreen.ecosystems.install import Need, Recipe, joined, named
from regreen.ecosystems.python.installed import Interpreter, allows
from regreen.ecosystems.python.manifests import LOCAL_LINE, LOCKS, PROJECT_FILES, Declared, Project
from regreen.evidence import Command

_REQUIREMENTS = r"[^/]*(requirements|constraints)[^/]*\.(txt|in)|requirements/[^/]+\.(txt|in)"
MANIFESTS = named(*map(re.escape, (*PROJECT_FILES, *LOCKS)), r"[^/]+\.(txt|in|whl)")
_DATA = named(r"pyproject\.toml", *map(re.escape, LOCKS), _REQUIREMENTS, r"[^/]+\.whl")
_SETTINGS = named(r"uv\.toml", r"poetry\.toml")
REGISTRY_VARIABLES = (
    r"PIP_(?!REQUIRE|USER|TARGET|PREFIX|CONFIG)\w+|POETRY_(HTTP_BASIC|REPOSITORIES)_\w+"
    r"|UV_(\w*INDEX\w*|FIND_LINKS|NATIVE_TLS|INSECURE_HOST|HTTP_TIMEOUT|EXCLUDE_NEWER)"
)
_PIP_FILES = (".pip/pip.conf", ".config/pip/pip.conf", "Library/Application Support/pip/pip.conf")
_PIP_TO_UV = {
    "index-url": "UV_DEFAULT_INDEX",
    "extra-index-url": "UV_INDEX",
    "find-links": "UV_FIND_LINKS",
    "cert": "SSL_CERT_FILE",
}
_LAUNCHER = """#!/bin/sh
exec "${{0%/*}}/python" -c 'import sys, {module}; sys.argv[0] = "{name}"; sys.exit({call}())' "$@"
"""
_COPY_IN = "cp -R .editable/bin .venv && cp -R .editable/site/. .venv/lib/*/site-packages"


def recipe(need: Need, command: Command) -> Recipe:
    files = need.source.matching(_DATA) | need.base.matching(_SETTINGS)
    listed = b" ".join([command.text.encode(), *files.values()])
    for name in re.findall(rb"(?<!\S)-[rc] +(?:\S*/)?([\w.-]+\.(?:txt|in))", listed):
        files |= need.source.matching(named(re.escape(name.decode())))
    for path in list(files):
        if path.endswith((".txt", ".in")):  # a local project would have to be built
            files[path] = LOCAL_LINE.sub("", need.source.text(path)).encode()
    # Poetry checks that these exist.
    files |= dict.fromkeys(filter(named("README[^/]*").search, need.source.tree.entries), b"")
    if command.argv[:2] == ("uv", "sync"):
        command = replace(command, argv=(*command.argv, "--no-install-local"), script=command.text)
    elif "install" in command.argv:
        argv = (*command.argv, "--dry-run", "--ignore-installed")
        command = replace(command, argv=argv, script=command.text)
    # uv would write pip's indexes into its lock file.
    index = {name: value for name, value in pip_index().items() if not name.startswith("UV_")}
    return _recipe(files, [command], index)


def environment(
    need: Need,
    root: str,
    declared: Declared,
    tools: list[str],
    interpreter: Interpreter | None,
    preferred: Sequence[str] = (),
) -> Recipe:
    """A recipe that leaves a movable `.venv` in `root`, with the `preferred` pins that fit."""
    uv = uv_program()
    python = declared.python or sys.executable
    if interpreter and allows(declared.python, interpreter.version):
        python = interpreter.base
    files = need.base.matching(_SETTINGS) | need.source.matching(named(r"[^/]+\.whl"))
    steps: list[tuple[str, ...]] = [
        (uv, "venv", "--no-project", "--relocatable", "--python", python, ".venv")
    ]
    lines = [*declared.options, *tools, *declared.for_building]
    if declared.projects and joined(root, "uv.lock") in need.source.tree.entries:
        files |= need.source.matching(named(r"pyproject\.toml", r"uv\.lock"), root)
        choices = declared.uv_choices
        if "--all-extras" in choices:  # uv takes one or the other
            choices = [choice for choice in choices if not choice.startswith("--extra")]
        sync = (uv, "sync", "--frozen", "--inexact", "--no-install-local", "--all-packages")
        steps.append((*sync, "--python", ".venv", *dict.fromkeys(choices)))
    else:
        lines += declared.required
    pins = [f"{name}=={min(found)}" for name, found in declared.locked.items() if len(found) == 1]
    own = {
        ".editable/requirements.txt": "\n".join(lines + declared.for_checks),
        ".editable/constraints.txt": "\n".join(declared.constraints + pins),
    }
    lists = [".editable/requirements.txt", "-c", ".editable/constraints.txt"]
    options = ("--no-sources", "--python", ".venv")
    if preferred:  # uv keeps the pins of an earlier result unless something rules them out
        own[".editable/resolved.txt"] = "\n".join(preferred)
        steps.append((uv, "pip", "compile", *options, *lists, "-qo", ".editable/resolved.txt"))
        lists += ["-c", ".editable/resolved.txt"]
    steps.append((uv, "pip", "install", *options, "-r", *lists))
    for project in declared.projects:
        own |= _editable(project, need.checkout)
    if declared.projects:
        steps.append(("sh", "-c", f"chmod -R +x .editable/bin && {_COPY_IN}"))
    files |= {joined(root, name): text.encode() for name, text in own.items()}
    return _recipe(files, [Command(step, root) for step in steps], pip_index())


def uv_program() -> str:
    from uv import find_uv_bin

    return find_uv_bin()


def interpreters() -> tuple[Path, ...]:
    """Where uv keeps a Python that it had to fetch."""
    return (cache_folder("python") / "interpreters",)


def _editable(project: Project, checkout: Path) -> dict[str, str]:
    """What `pip install -e` would write, without running the project's build."""
    name = project.name.replace("-", "_")
    info = f".editable/site/{name}-{project.version}.dist-info"
    sections = [
        f"[{group}]\n" + "".join(f"{key} = {value}\n" for key, value in points.items())
        for group, points in project.entry_points.items()
    ]
    metadata = f"Metadata-Version: 2.1\nName: {project.name}\nVersion: {project.version}\n"
    files = {
        f".editable/site/_{name}.pth": f"{checkout / project.imports_from}\n",
        f"{info}/METADATA": metadata,
        f"{info}/entry_points.txt": "".join(sections),
        f"{info}/RECORD": f"_{name}.pth,,\n",
        ".editable/bin/.keep": "",
    }
    for script, target in project.entry_points["console_scripts"].items():
        if found := re.fullmatch(r"([\w.-]+)=([\w.]+):([\w.]+)", f"{script}={target}"):
            launcher = _LAUNCHER.format(name=script, module=found[2], call=f"{found[2]}.{found[3]}")
            files[f".editable/bin/{script}"] = launcher
    return files


def _recipe(files: dict[str, bytes], steps: list[Command], index: dict[str, str]) -> Recipe:
    cache = cache_folder("python")
    env = {
        "UV_CACHE_DIR": str(cache / "uv"),
        "UV_PYTHON_INSTALL_DIR": str(interpreters()[0]),
        "UV_LINK_MODE": "copy",
        "UV_COMPILE_BYTECODE": "1",
        "PIP_CACHE_DIR": str(cache / "pip"),
        "POETRY_CACHE_DIR": str(cache / "poetry"),
    }
    registry = registry_access(
        REGISTRY_VARIABLES,
        (".config/uv/uv.toml", ".config/pypoetry"),
    )
    # Poetry cannot be kept from building a package that has no wheel.
    is_poetry = any(step.argv[0] == "poetry" and "check" not in step.argv for step in steps)
    registry = with_local_paths(index) | registry
    registry = without_logins(registry) if is_poetry else registry
    no_code = {"UV_NO_BUILD": "1", "PIP_ONLY_BINARY": ":all:"}
    return Recipe(files, tuple(steps), Grant(writable=(cache,), env=env), registry, no_code=no_code)


def pip_index() -> dict[str, str]:
    """The index that the user set up for pip, for both pip and uv."""
    config = configparser.ConfigParser(interpolation=None, strict=False)
    files = ["/etc/pip.conf", *(Path.home() / name for name in _PIP_FILES)]
    with suppress(configparser.Error, UnicodeError):
        config.read([*map(str, files), os.environ.get("PIP_CONFIG_FILE", "")])
    env = {"UV_INDEX_STRATEGY": "unsafe-best-match"}  # as pip does, so versions match CI's
    for option, for_uv in _PIP_TO_UV.items():
        for_pip = f"PIP_{option.upper().replace('-', '_')}"
        saved = config.get("install", option, fallback=config.get("global", option, fallback=""))
        if words := os.environ.get(for_pip, saved).split():
            env |= {
                for_pip: " ".join(words),
                for_uv: ("," if "links" in option else " ").join(words),
            }
    return env
