"""npm, pnpm and Yarn: the checkout's node_modules if it fits the tree, else a fresh install."""

import json
import posixpath
import re
import shutil
from dataclasses import replace
from pathlib import Path, PurePosixPath

from regreen.ecosystems.grants import Grant, Layer, cache_folder, registry_access
from regreen.ecosystems.install import (
    Install,
    Need,
    PackageManager,
    Recipe,
    is_under,
    joined,
    layers_in,
    named,
)
from regreen.ecosystems.javascript.manifests import (
    INPUTS,
    PACKAGES,
    checkout_fits,
    declared_programs,
    direct_dependencies,
    install_root,
    is_as_committed,
    is_berry,
    lock_name,
    package_manager,
    read_package,
    table,
    workspace_members,
)
from regreen.ecosystems.javascript.toolchain import TOOLCHAIN, for_npm_and_pnpm
from regreen.evidence import Command

# These can name programs and registries, so a patch does not get to supply them.
_SETTINGS = named(
    r"\.npmrc", r"\.yarnrc(\.yml)?", r"\.yarn/(releases|plugins)/.*", r"\.pnpmfile\.cjs"
)
# The rest of a package.json, its scripts above all, is kept out of an install.
_KEPT = re.compile(
    r"\w*[dD]ependencies\w*|overrides|resolutions|pnpm|workspaces|name|version|private|bin"
    r"|packageManager|engines|publishConfig|license"
)
_YARN_PNP = (
    ".pnp.cjs",
    ".pnp.loader.mjs",
    ".yarn/cache",
    ".yarn/unplugged",
    ".yarn/install-state.gz",
)
_PNPM_AS_IS = for_npm_and_pnpm(
    manage_package_manager_versions="false", verify_deps_before_run="false"
)


def provide(need: Need) -> Grant:
    root = install_root(need.source, need.directory)
    theirs = _layers(need, need.checkout, need.checkout)
    above = PurePosixPath(need.directory)
    programs = tuple(str(folder / "node_modules/.bin") for folder in (above, *above.parents))
    env = _PNPM_AS_IS if root and package_manager(need.source, root) == "pnpm" else {}
    grant = Grant(theirs, programs=programs if theirs else (), env=env)
    if root is None or checkout_fits(need, root):
        return grant
    if is_as_committed(need, root) and any(
        layer.target == joined(root, "node_modules") for layer in theirs
    ):
        need.note("Commands ran with your node_modules, which differs from the manifests.")
        return grant
    others = tuple(layer for layer in theirs if not is_under(layer.target, root))
    declared = {
        name
        for package in workspace_members(need.source, root).values()
        for name in direct_dependencies(package)
    }
    known = (need.checkout / root / "node_modules/.bin" / word for word in need.words)
    if not (need.wanted or declared.intersection(need.words) or any(map(Path.is_symlink, known))):
        return replace(grant, layers=others)
    installed = need.install(_install(need, root))
    need.note(
        "Your node_modules differs from the manifests of a commit or a patch that was tried, "
        "so regreen installed from those."
    )
    ours = _layers(need, installed.files, installed.origin)
    if is_berry(need.source, root):
        env = {"YARN_ENABLE_GLOBAL_CACHE": "false"}
    return Grant(others + ours, programs=programs, env=env, setup=_postinstall(need, root))


def recipe(need: Need, command: Command) -> Recipe:
    root = install_root(need.source, need.directory) or "."
    files = need.source.matching(INPUTS, root) | need.base.matching(_SETTINGS)
    for path, content in need.source.matching(PACKAGES, root).items():
        package = read_package(need.source, posixpath.dirname(path))
        kept = {key: value for key, value in package.items() if _KEPT.fullmatch(key)}
        files[path] = json.dumps(kept).encode() if package else content
        for program in declared_programs(package):  # a package manager links only those that exist
            if (stub := joined(posixpath.dirname(path), program)) in need.source.tree.entries:
                files.setdefault(stub, b"")
    cache = cache_folder("node")
    env = _cache_settings("berry" if is_berry(need.source, root) else command.argv[0], cache)
    no_scripts = for_npm_and_pnpm(ignore_scripts="true") | {"YARN_ENABLE_SCRIPTS": "false"}
    registry = registry_access(
        r"(?i:p?npm_config_\w+)|NPM_TOKEN|NODE_AUTH_TOKEN|YARN_(NPM_\w+|REGISTRY)|COREPACK_\w+",
        (".npmrc", ".yarnrc", ".yarnrc.yml", ".config/pnpm"),
    )
    if not is_berry(need.source, root):
        command = replace(command, argv=(*command.argv, "--ignore-scripts"), script=command.text)
    node = Path(shutil.which("node") or "/").resolve()
    toolchain = f"{node} {node.stat().st_mtime}"
    caches = Grant(writable=(cache,), env=env)
    return Recipe(files, (command,), caches, registry | Grant(env=no_scripts), toolchain=toolchain)


def _cache_settings(manager: str, cache: Path) -> dict[str, str]:
    if manager == "pnpm":
        return _PNPM_AS_IS | for_npm_and_pnpm(
            store_dir=str(cache / "pnpm"),
            cache_dir=str(cache / "pnpm-metadata"),
            package_import_method="clone-or-copy",
        )
    if manager == "berry":
        return {"YARN_GLOBAL_FOLDER": str(cache / "berry"), "YARN_ENABLE_GLOBAL_CACHE": "false"}
    quiet = {"npm_config_audit": "false", "npm_config_fund": "false"}
    return quiet | {
        "npm_config_cache": str(cache / "npm"),
        "YARN_CACHE_FOLDER": str(cache / "yarn"),
    }


def _install(need: Need, root: str) -> Recipe:
    lock, manager = lock_name(need.source, root), package_manager(need.source, root)
    if manager == "pnpm":
        install = f"pnpm install --{'' if lock else 'no-'}frozen-lockfile"
        build = "pnpm rebuild --recursive --pending"
    elif is_berry(need.source, root):
        install, build = f"yarn install --{'' if lock else 'no-'}immutable", "yarn rebuild"
    elif manager == "yarn":
        install, build = f"yarn install {'--frozen-lockfile' if lock else ''}", "npm rebuild"
    else:
        install, build = "npm ci" if lock else "npm install", "npm rebuild"
    planned = recipe(need, Command(tuple(install.split()), root))
    return replace(planned, builds=(Command(tuple(build.split()), root),))


def _postinstall(need: Need, root: str) -> tuple[Command, ...]:
    """The project's own code, so it runs in the copy, without the network."""
    if "postinstall" not in table(read_package(need.source, root), "scripts"):
        return ()
    script = f"{package_manager(need.source, root)} run postinstall || true"
    return (Command(("sh", "-c", script), root, script=script),)


def _layers(need: Need, folder: Path, origin: Path) -> tuple[Layer, ...]:
    entries = need.source.tree.entries
    homes = {".", *(posixpath.dirname(path) for path in entries if PACKAGES.search(path))}
    targets = {joined(home, name) for home in homes for name in ("node_modules", *_YARN_PNP)}
    return layers_in(folder, sorted(targets), origin)


_MANAGER = PackageManager(
    manifests=re.compile(f"{PACKAGES.pattern}|{INPUTS.pattern}"),
    programs=re.compile(
        r"node|np[mx]|pnp[mx]|yarn|tsc|tsx|jest|vitest|mocha|eslint|prettier|biome"
    ),
    provide=provide,
    recipe=recipe,
    installs=re.compile(
        r"(npm (ci|install|i)|pnpm (install|i)|yarn( install)?)( --(?!v|h)[\w=-]+)*"
    ),
    locks=named(r"yarn\.lock", r"\w+-lock\.\w+", r"npm-shrinkwrap\.json"),
)
INSTALL = Install(TOOLCHAIN, _MANAGER)
