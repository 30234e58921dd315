"""What a Python project declares, read from its files without running any of them."""

import ast
import configparser
import posixpath
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from typing import Any

from regreen.ecosystems.install import Source, joined
from regreen.frozen import frozen

PROJECT_FILES = ("pyproject.toml", "setup.cfg", "setup.py")
LOCKS = ("uv.lock", "poetry.lock", "pdm.lock")
LOCAL_LINE = re.compile(r"(?m)^(?:(?:-e|--editable)[ =]+)?(?:file:)?(\.[^\[\s#]*)(?:\[(.*)\])?.*$")
_FOR_CHECKS = r"(?:dev|develop|development|tests?|testing|lint|linting|typing|types|checks?|ci)"
_CHECK_FILES = re.compile(
    rf"requirements[-_./]{_FOR_CHECKS}\.txt|{_FOR_CHECKS}[-_/]requirements\.txt"
)


@frozen
class Project:
    """One importable project in the tree."""

    folder: str
    name: str
    version: str
    imports_from: str
    entry_points: dict[str, dict[str, str]]
    is_built: bool  # it names a build system, so CI installs it


@dataclass
class Declared:
    required: list[str] = field(default_factory=list)  # lines of a requirements file
    for_checks: list[str] = field(default_factory=list)
    for_building: list[str] = field(default_factory=list)
    constraints: list[str] = field(default_factory=list)
    options: list[str] = field(default_factory=list)  # such as --index-url
    locked: dict[str, set[str]] = field(default_factory=dict)
    uv_choices: list[str] = field(default_factory=list)  # extras and groups, as uv's options
    python: str = ""
    projects: list[Project] = field(default_factory=list)

    def drop_own_names(self) -> None:
        """The tree's own projects never come from a registry."""
        for project in self.projects:
            self.locked.pop(project.name, None)
            for lines in (self.required, self.for_checks):
                lines[:] = [line for line in lines if name_of(line) != project.name]


def name_of(line: str) -> str:
    """A requirement's name, in normal form; empty for a bare URL."""
    found = re.match(r"([A-Za-z0-9][\w.-]*)(?=$|[\s\[(<>=!~;@])", line)
    return re.sub(r"[-_.]+", "-", found[1]).lower() if found else ""


def read_declared(source: Source, root: str) -> Declared:
    declared = Declared()
    # A manifest of the wrong shape gives what came before the fault; pip will name the fault.
    with suppress(AttributeError, KeyError, TypeError, ValueError, configparser.Error):
        _add_project(declared, source, root, None)
        for path in source.tree.entries:
            name = path.removeprefix(f"{root}/") if root != "." else path
            if name in ("requirements.txt", "requirements/base.txt") and joined(root, name) == path:
                add_file(declared, source, path, declared.required, set())
            elif _CHECK_FILES.fullmatch(name) and joined(root, name) == path:
                add_file(declared, source, path, declared.for_checks, set())
        for lock in LOCKS:
            for package in source.toml(joined(root, lock)).get("package", []):
                if "version" in package:
                    versions = declared.locked.setdefault(name_of(package["name"]), set())
                    versions.add(package["version"])
    return declared


def add_file(
    declared: Declared, source: Source, path: str, into: list[str], seen: set[str]
) -> None:
    if path in seen:
        return
    seen.add(path)
    for raw in re.sub(r"\\\r?\n", " ", source.text(path)).splitlines():
        line = re.sub(r"(^|\s)#.*", "", raw).strip()
        if other := re.fullmatch(r"(?:-([rc])|--(r)equirement|--(c)onstraint)[ =]*(.+)", line):
            target = declared.constraints if "c" in other.groups()[:3] else into
            add_file(declared, source, joined(posixpath.dirname(path), other[4]), target, seen)
        elif local := LOCAL_LINE.fullmatch(line):
            folder = joined(posixpath.dirname(path), local[1])
            _add_project(declared, source, folder, (local[2] or "").split(","))
        elif line.startswith("-") and not line.startswith(("-e", "--editable")):
            declared.options += [] if line == "--require-hashes" else [line]
        elif line:
            into.append(re.sub(r"^(-e|--editable)[ =]+", "", line))


def _add_project(declared: Declared, source: Source, folder: str, extras: list[str] | None) -> None:
    """`extras` is None for the root project, which gets those that checks need."""
    data = source.toml(joined(folder, "pyproject.toml"))
    tool = data.get("tool", {})
    project = _legacy(source, folder) | _poetry(tool.get("poetry", {})) | data.get("project", {})
    groups = project.get("optional-dependencies", {})
    name = name_of(project.get("name", ""))
    if extras is None:
        declared.python = project.get("requires-python", "")
        extras = [extra for extra in groups if re.fullmatch(_FOR_CHECKS, extra)]
        declared.uv_choices += [f"--extra={extra}" for extra in extras]
        declared.for_checks += _groups(data)
        declared.options += [
            f"--extra-index-url {index['url']}"
            for index in tool.get("poetry", {}).get("source", [])
            if "url" in index
        ]
    declared.for_checks += _extras(name, groups, extras)
    if any(known.folder == folder for known in declared.projects):
        return
    declared.required += project.get("dependencies", [])
    declared.for_building += data.get("build-system", {}).get("requires", [])
    is_built = "build-system" in data or joined(folder, "setup.py") in source.tree.entries
    declared.projects.append(_project(source, folder, project, is_built))
    for member in _local_folders(source, folder, tool):
        _add_project(declared, source, member, [])


def _project(source: Source, folder: str, project: dict[str, Any], is_built: bool) -> Project:
    src = joined(folder, "src")
    has_src = any(p.startswith(f"{src}/") and p.endswith(".py") for p in source.tree.entries)
    is_package = f"{src}/__init__.py" in source.tree.entries
    return Project(
        folder,
        name_of(project.get("name", "")) or "unnamed-project",
        str(project.get("version", "0")),
        src if has_src and not is_package else folder,
        project.get("entry-points", {}) | {"console_scripts": project.get("scripts", {})},
        is_built,
    )


def _extras(name: str, groups: dict[str, list[str]], wanted: list[str]) -> Iterator[str]:
    waiting = list(wanted)
    for extra in waiting:
        for line in groups.get(extra.strip(), []):
            if name_of(line) == name and (more := re.search(r"\[(.*?)\]", line)):
                waiting += [other for other in more[1].split(",") if other not in waiting]
            else:
                yield line


def _groups(data: dict[str, Any]) -> Iterator[str]:
    tool, groups = data.get("tool", {}), data.get("dependency-groups", {})
    waiting = [name for name in groups if re.fullmatch(_FOR_CHECKS, name)]
    for name in waiting:
        for item in groups[name]:
            if isinstance(item, str):
                yield item
            elif item["include-group"] not in waiting:
                waiting.append(item["include-group"])
    yield from tool.get("uv", {}).get("dev-dependencies", [])
    for table in _poetry_tables(tool.get("poetry", {}))[1:]:
        yield from _poetry_lines(table)


def _local_folders(source: Source, folder: str, tool: dict[str, Any]) -> list[str]:
    uv = tool.get("uv", {})
    tables = [uv.get("sources", {}), *_poetry_tables(tool.get("poetry", {}))]
    specs = [spec for table in tables for spec in table.values() if isinstance(spec, dict)]
    globs = [joined("/", folder, glob) for glob in uv.get("workspace", {}).get("members", [])]
    homes = [posixpath.dirname(p) for p in source.tree.entries if p.endswith("/pyproject.toml")]
    members = [home for home in homes if any(map(PurePosixPath("/", home).match, globs))]
    return members + [joined(folder, spec["path"]) for spec in specs if "path" in spec]


def _poetry(poetry: dict[str, Any]) -> dict[str, Any]:
    """Poetry's own table, in the standard's terms."""
    found: dict[str, Any] = {
        key: poetry[key] for key in ("name", "version", "scripts") if key in poetry
    }
    if "dependencies" in poetry:
        found["dependencies"] = list(_poetry_lines(poetry["dependencies"]))
    return found | ({"entry-points": poetry["plugins"]} if "plugins" in poetry else {})


def _poetry_tables(poetry: dict[str, Any]) -> list[dict[str, Any]]:
    groups = [group for group in poetry.get("group", {}).values() if not group.get("optional")]
    tables = [poetry.get("dependencies", {}), poetry.get("dev-dependencies", {})]
    return tables + [group.get("dependencies", {}) for group in groups]


def _poetry_lines(table: dict[str, Any]) -> Iterator[str]:
    for name, given in table.items():
        spec = given if isinstance(given, dict) else {"version": given}
        if name == "python" or spec.get("optional") or "path" in spec:
            continue
        extras = f"[{','.join(spec['extras'])}]" if "extras" in spec else ""
        marker = f" ; {spec['markers']}" if "markers" in spec else ""
        if "git" in spec:
            revision = spec.get("rev") or spec.get("tag") or spec.get("branch") or "HEAD"
            yield f"{name}{extras} @ git+{spec['git']}@{revision}{marker}"
        else:
            yield f"{name}{extras}{_poetry_range(spec.get('version'))}{marker}"


def _poetry_range(wanted: object) -> str:
    if not isinstance(wanted, str) or wanted == "*" or "|" in wanted:
        return ""  # the lock decides
    if short := re.fullmatch(r"([~^]) *(\d+(?:\.\d+)*)(\S*)", wanted):
        parts = short[2].split(".")
        first = next((n for n, part in enumerate(parts) if int(part)), len(parts) - 1)
        fixed = parts[: first + 1] if short[1] == "^" else parts[:2]
        return f">={short[2]}{short[3]},=={'.'.join(fixed)}.*"
    return f"=={wanted}" if wanted[:1].isdigit() else wanted


def _legacy(source: Source, folder: str) -> dict[str, Any]:
    """setup.cfg, and the literal arguments in setup.py, in the standard's terms."""
    config = configparser.ConfigParser(interpolation=None, strict=False)
    config.read_string(source.text(joined(folder, "setup.cfg")))
    extras = dict(config).get("options.extras_require") or dict[str, str]()
    given: dict[str, Any] = {
        "name": config.get("metadata", "name", fallback=""),
        "install_requires": _listed(config.get("options", "install_requires", fallback="")),
        "extras_require": {extra: _listed(extras[extra]) for extra in extras},
    }
    with suppress(SyntaxError):
        for node in ast.walk(ast.parse(source.text(joined(folder, "setup.py")))):
            if isinstance(node, ast.keyword) and node.arg in given:
                with suppress(ValueError):
                    given[node.arg] = given[node.arg] or ast.literal_eval(node.value)
    return dict(zip(("name", "dependencies", "optional-dependencies"), given.values(), strict=True))


def _listed(value: str) -> list[str]:
    lines = (line.partition("#")[0].strip() for line in value.splitlines())
    return [line for line in lines if line and not line.startswith("file:")]
