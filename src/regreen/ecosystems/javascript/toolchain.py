"""Where Node finds its packages, and what it needs in a sandbox."""

import glob
import os
import posixpath
import re
from collections.abc import Iterator
from pathlib import Path

from regreen.ecosystems.grants import Build
from regreen.ecosystems.install import BuildCache, Product, Source, Toolchain, joined
from regreen.ecosystems.javascript.manifests import (
    direct_dependencies,
    install_root,
    package_manager,
    read_package,
    table,
)

_NOT_FOUND = r"cannot find|not found|(failed to|could not|can't) resolve|no such file"
_ENTRY_POINTS = ("main", "module", "types", "bin", "exports")


def for_npm_and_pnpm(**settings: str) -> dict[str, str]:
    """From version 11, pnpm no longer reads npm's variables."""
    return {f"{tool}_config_{k}": v for tool in ("npm", "pnpm") for k, v in settings.items()}


def _leads_to(path: Path) -> Iterator[Path]:
    if "node_modules" in path.parts[:-1]:
        yield Path(*path.parts[: path.parts.index("node_modules") + 1])
    elif path.name == "node_modules":
        yield from _linked_packages(path)


def _linked_packages(modules: Path) -> Iterator[Path]:
    folders = [real := modules.resolve()]
    for folder in folders:
        with os.scandir(folder) as entries:
            for entry in entries:
                if entry.is_symlink():
                    target = folder / Path(entry).readlink()
                    yield from [] if os.path.normpath(target).startswith(f"{real}/") else [target]
                elif folder == real and entry.name.startswith(("@", ".bin")) and entry.is_dir():
                    folders.append(Path(entry))


def _package_outputs(source: Source, ignored: list[str]) -> Iterator[Product]:
    """Ignored directories that packages are imported from."""
    outputs: dict[str, list[str]] = {}
    for path in ignored:
        folder, name = posixpath.split(path.rstrip("/"))
        if name != "node_modules" and joined(folder, "package.json") in source.tree.entries:
            entries = str([read_package(source, folder).get(key) for key in _ENTRY_POINTS])
            if re.search(rf"'(\./)?{re.escape(name)}['/]", entries):
                outputs.setdefault(folder or ".", []).append(path.rstrip("/"))
    for folder in _in_order(source, list(outputs)):
        inputs = rf"^{re.escape(f'{folder}/'.removeprefix('./'))}(?!.*\.(test|spec)\.)"
        has_script = "build" in table(read_package(source, folder), "scripts")
        build = _build(source, folder, outputs[folder]) if has_script else None
        yield from (Product(output, inputs, build) for output in outputs[folder])


def _build(source: Source, folder: str, outputs: list[str]) -> Build:
    manager = package_manager(source, install_root(source, folder) or folder)
    name = str(read_package(source, folder).get("name") or outputs[0])
    names = "|".join(map(re.escape, [name, *(f"/{Path(output).name}" for output in outputs)]))
    missed = rf"(?im)^(?=.*({_NOT_FOUND})).*({names})"
    return Build(name, (manager, "run", "build"), folder, tuple(map(glob.escape, outputs)), missed)


def _in_order(source: Source, folders: list[str]) -> list[str]:
    """Each package comes after those that it depends on."""
    packages = {folder: read_package(source, folder) for folder in folders}
    waiting, done = set(folders), []

    def visit(folder: str) -> None:
        if folder in waiting:
            waiting.remove(folder)
            uses = direct_dependencies(packages[folder])
            for other in packages:
                if packages[other].get("name") in uses:
                    visit(other)
            done.append(folder)

    for folder in folders:
        visit(folder)
    return done


TOOLCHAIN = Toolchain(
    from_logs="NODE_ENV",
    variables=r"""NODE_(ENV|PATH|OPTIONS|EXTRA_CA_CERTS) NVM_DIR VOLTA_HOME PLAYWRIGHT_BROWSERS_PATH
        COREPACK_(HOME|ENABLE_\w+)""",
    search_paths="NODE_PATH",
    option_lists="NODE_OPTIONS",
    private=for_npm_and_pnpm(update_notifier="false"),
    offline=for_npm_and_pnpm(offline="true"),
    no_stale_results={"TURBO_FORCE": "true", "NX_SKIP_NX_CACHE": "true", "NX_DAEMON": "false"},
    build_caches=(BuildCache(place="../home/.jest"),),
    system="etc/chromium*",
    in_home=".nvm .volta",
    packages_in_home=""".local/share/pnpm/.tools .cache/node/corepack .cache/ms-playwright
        Library/Caches/ms-playwright .cache/puppeteer""",
    credentials_in_home=".npmrc .yarnrc .yarnrc.yml",
    credentials=".npmrc etc/npmrc local/etc/npmrc",
    installation_marks="include/node",
    self_contained="../../node_modules/.bin",
    scripts=".js .mjs .cjs",
    leads_to=(_leads_to,),
    dependency_marks="node_modules*/ .package-lock.json .modules.yaml _cacache",
    result_caches="""node_modules/.cache node_modules/.vite node_modules/.vite-temp
        node_modules/.vitest node_modules/.tmp""",
    pointers=".bin/*",
    leftovers="node_modules .eslintcache .nyc_output/ .turbo/ .nx/ *.tsbuildinfo npm-debug.log*",
    source_suffixes=".js .mjs .ts",
    declared_products=(_package_outputs,),
)
