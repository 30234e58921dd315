"""Cargo: crates come from the user's cache if it has them all, else are fetched into regreen's."""

import os
import re
from pathlib import Path

from regreen.ecosystems.grants import Grant, cache_folder, may_hold_a_login, registry_access
from regreen.ecosystems.install import (
    BuildCache,
    Install,
    Need,
    PackageManager,
    Product,
    Recipe,
    Toolchain,
    joined,
    named,
)
from regreen.evidence import Command

_MANIFESTS = named(r"Cargo\.(toml|lock)")
_SETTINGS = named(r"\.cargo/config(\.toml)?", r"rust-toolchain(\.toml)?")
_STORES = ("registry", "git")


def provide(need: Need) -> Grant:
    roots = list(need.source.holders(need.directory, ["Cargo.toml"]))
    if not roots or not need.wanted:
        return Grant()
    root = next(need.source.holders(need.directory, ["Cargo.lock"]), roots[0])
    store = _cargo_home()
    if "fmt" not in need.words and not _has_every_crate(need, root):
        need.install(recipe(need, Command(("cargo", "fetch"), root)))
        store = cache_folder("cargo")
    links = {f".cargo/{name}": store / name for name in _STORES if (store / name).exists()}
    # Mirrors and registries must be named as they were for the fetch.
    return Grant(home=links | _settings(with_logins=False))


def recipe(need: Need, command: Command) -> Recipe:
    # Cargo looks for a package's targets, but does not read them.
    stubs = {path: b"" for path in need.source.tree.entries if path.endswith(".rs")}
    files = stubs | need.source.matching(_MANIFESTS) | need.base.matching(_SETTINGS)
    cache = cache_folder("cargo")
    for name in _STORES:
        (cache / name).mkdir(exist_ok=True)
    caches = Grant(writable=(cache,), home={f".cargo/{name}": cache / name for name in _STORES})
    registry = registry_access(r"CARGO_(REGISTR|HTTP_|NET_)\w+", (".gitconfig", ".git-credentials"))
    return Recipe(files, (command,), caches, registry | Grant(home=_settings(with_logins=True)))


def _has_every_crate(need: Need, root: str) -> bool:
    manifests = need.source.matching(named(r"Cargo\.toml"), root).values()
    if not any(re.search(rb"dependencies(\.|\]\s*[^\s\[])", text) for text in manifests):
        return True
    locked = need.source.toml(joined(root, "Cargo.lock")).get("package", [])
    present = {path.name for path in _cargo_home().glob("registry/src/*/*")}
    outside = [
        f"{crate.get('name')}-{crate.get('version')}" for crate in locked if "source" in crate
    ]
    return bool(outside) and present.issuperset(outside)


def _settings(*, with_logins: bool) -> dict[str, Path]:
    names = ("config.toml", "config", *(("credentials.toml", "credentials") if with_logins else ()))
    files = {f".cargo/{name}": _cargo_home() / name for name in names}
    return {
        name: file
        for name, file in files.items()
        if file.is_file() and (with_logins or not may_hold_a_login(file))
    }


def _cargo_home() -> Path:
    return Path(os.environ.get("CARGO_HOME") or Path.home() / ".cargo")


INSTALL = Install(
    Toolchain(
        variables="RUSTUP_(HOME|TOOLCHAIN|AUTO_INSTALL) RUST(FLAGS|DOCFLAGS|_BACKTRACE)",
        offline={"CARGO_NET_OFFLINE": "true"},
        build_caches=(BuildCache("CARGO_BUILD_BUILD_DIR"),),
        in_home=".rustup",
        credentials_in_home=""".cargo/credentials .cargo/credentials.toml .cargo/config
            .cargo/config.toml""",
        credentials="credentials.toml",
        installation_marks="lib/rustlib",
        leftovers="/target/",
        source_suffixes=".rs",
        products=(Product(r"(^|/)vendor/$", r"(^|/)Cargo\.lock$"),),
    ),
    PackageManager(
        _MANIFESTS, re.compile(r"cargo|maturin"), provide, recipe, locks=named(r"Cargo\.lock")
    ),
)
