"""Reading package.json and lock files, and whether the checkout's node_modules answers them."""

import json
import posixpath
import re
from pathlib import Path, PurePosixPath
from typing import Any

from regreen.ecosystems.install import Need, Source, is_under, joined, named

_LOCKS = ("pnpm-lock.yaml", "yarn.lock", "package-lock.json", "npm-shrinkwrap.json")
PACKAGES = re.compile(r"^(?!.*node_modules/)(.*/)?package\.json$")
INPUTS = named(*map(re.escape, _LOCKS), r"pnpm-workspace\.yaml", r"patches/.*\.patch", r".*\.tgz")
_DIRECT = ("dependencies", "devDependencies")
DECIDING = (*_DIRECT, "optionalDependencies", "overrides", "resolutions", "pnpm", "workspaces")


def checkout_fits(need: Need, root: str) -> bool:
    members = workspace_members(need.source, root)
    if not any(
        direct_dependencies(package) or "workspaces" in package for package in members.values()
    ):
        return True
    if _fingerprint(need.source, root) != _fingerprint(need.working(), root):
        return False
    # The user may have pulled without installing.
    installed, lock = need.checkout / root, lock_name(need.source, root)
    locked = need.source.text(joined(root, lock)) if lock else ""
    if (installed / ".pnp.cjs").exists():
        return (installed / ".pnp.cjs").stat().st_mtime >= _modified(installed / "yarn.lock") - 60
    if lock == "pnpm-lock.yaml":
        return _file(installed / "node_modules/.pnpm/lock.yaml").split() == locked.split()
    if lock and lock.endswith(".json"):
        return _npm_lock_is_installed(installed, _json(locked))
    return all(
        _is_installed(need, folder, name, str(wanted), locked)
        for folder, package in members.items()
        for name, wanted in direct_dependencies(package).items()
    )


def is_as_committed(need: Need, root: str) -> bool:
    """Whether the tree asks for the same packages as the checkout and as its commit."""
    first, *others = (_fingerprint(s, root) for s in (need.source, need.working(), need.base))
    return all(other == first for other in others)


def _npm_lock_is_installed(root: Path, lock: dict[str, Any]) -> bool:
    return "packages" in lock and all(
        _json(_file(root / path / "package.json")).get("version") == entry.get("version")
        for path, entry in table(lock, "packages").items()
        if "node_modules/" in path and not {"optional", "link", "peer"} & entry.keys()
    )


def _is_installed(need: Need, folder: str, name: str, wanted: str, yarn_lock: str) -> bool:
    start = PurePosixPath(folder)
    files = (
        need.checkout / p / "node_modules" / name / "package.json" for p in (start, *start.parents)
    )
    file = next(filter(Path.exists, files), None)
    if file is None:
        return False
    version = str(_json(_file(file)).get("version"))
    entry = rf'(?m)^.*{re.escape(name)}@(npm:)?{re.escape(wanted)}[",:].*\n +version:? "?([^"\s]+)'
    if locked := re.search(entry, yarn_lock):
        return version == locked[2]
    simple = re.fullmatch(r"([~^]?)(\d+(?:\.\d+){0,2})", wanted)
    if simple is None:
        return True
    have = [int(number) for number in re.findall(r"\d+", version)[:3]]
    least = [int(number) for number in simple[2].split(".")]
    fixed = min(len(least), {"": 3, "~": 2, "^": 1 if least[0] else 2}[simple[1]])
    return have[:fixed] == least[:fixed] and have >= least


def _fingerprint(source: Source, root: str) -> object:
    members = workspace_members(source, root)
    declared = {folder: [members[folder].get(key) for key in DECIDING] for folder in members}
    inputs = {path: entry for path, entry in source.tree.entries.items() if INPUTS.search(path)}
    return declared, {path: entry.blob for path, entry in inputs.items() if is_under(path, root)}


def install_root(source: Source, directory: str) -> str | None:
    """Where an install would run: the workspace's top, or the nearest package."""
    packages = list(source.holders(directory, ["package.json"]))
    locked = source.holders(directory, (*_LOCKS, "pnpm-workspace.yaml"))
    tops = (folder for folder in packages if "workspaces" in read_package(source, folder))
    return next(iter([*locked, *tops, *packages]), None)


def workspace_members(source: Source, root: str) -> dict[str, dict[str, Any]]:
    import yaml

    top = read_package(source, root)
    globs = top.get("workspaces") or []
    globs = globs.get("packages", []) if isinstance(globs, dict) else globs
    if listed := source.text(joined(root, "pnpm-workspace.yaml")):
        try:
            globs = yaml.safe_load(listed).get("packages") or []
        except (yaml.YAMLError, AttributeError):
            globs = []
    wanted = [joined("/", root, str(glob)) for glob in globs]
    folders = [posixpath.dirname(path) for path in source.tree.entries if PACKAGES.search(path)]
    inside = [f for f in folders if f and any(map(PurePosixPath("/", f).match, wanted))]
    return {root: top} | {folder: read_package(source, folder) for folder in inside}


def lock_name(source: Source, root: str) -> str | None:
    return next((name for name in _LOCKS if joined(root, name) in source.tree.entries), None)


def package_manager(source: Source, root: str) -> str:
    chosen = lock_name(source, root) or str(read_package(source, root).get("packageManager", ""))
    if chosen.startswith("pnpm") or joined(root, "pnpm-workspace.yaml") in source.tree.entries:
        return "pnpm"
    return "yarn" if chosen.startswith("yarn") else "npm"


def is_berry(source: Source, root: str) -> bool:
    return "__metadata:" in source.text(joined(root, "yarn.lock"))[:1000]


def read_package(source: Source, folder: str) -> dict[str, Any]:
    return _json(source.text(joined(folder, "package.json")))


def direct_dependencies(package: dict[str, Any]) -> dict[str, Any]:
    return {name: wanted for key in _DIRECT for name, wanted in table(package, key).items()}


def declared_programs(package: dict[str, Any]) -> list[str]:
    declared = package.get("bin")
    return (
        [declared] if isinstance(declared, str) else list(map(str, table(package, "bin").values()))
    )


def table(data: dict[str, Any], key: str) -> dict[str, Any]:
    found = data.get(key)
    return found if isinstance(found, dict) else {}


def _json(text: str) -> dict[str, Any]:
    try:
        return table({"": json.loads(text)}, "")
    except ValueError:
        return {}


def _file(path: Path) -> str:
    return path.read_text("utf-8-sig", "replace") if path.is_file() else ""


def _modified(path: Path) -> float:
    return path.stat().st_mtime if path.exists() else 0
