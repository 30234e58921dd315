"""Go: modules are fetched into regreen's module cache, which commands then only read."""

import os
import re
from dataclasses import replace
from pathlib import Path

from regreen import process
from regreen.evidence import Command
from regreen.workspace.dependencies.installer import cache_folder, registry_access
from regreen.workspace.dependencies.needs import Ecosystem, Need, Recipe, joined, named
from regreen.workspace.records import Grant

_MANIFESTS = named(r"go\.(mod|sum|work|work\.sum)")


def provide(need: Need) -> Grant:
    root = next(need.source.holders(need.directory, ["go.mod", "go.work"]), None)
    if root is None or not need.wanted:
        return Grant()
    modules = cache_folder("go")
    asks = any(b"require" in text for text in need.source.matching(_MANIFESTS).values())
    if asks and joined(root, "vendor/modules.txt") not in need.source.tree.entries:
        need.install(recipe(need, Command(("go", "mod", "download"), root)))
    env = {"GOMODCACHE": str(modules), "GONOSUMDB": "*"}
    return Grant(readable=(modules,), env=env)


def recipe(need: Need, command: Command) -> Recipe:
    files = need.source.matching(_MANIFESTS)
    if "tidy" in command.argv:  # it reads imports, and runs nothing
        files |= need.source.matching(named(r"[^/]+\.go"))
    modules = cache_folder("go")
    caches = Grant(writable=(modules,), env={"GOMODCACHE": str(modules), "GOFLAGS": "-modcacherw"})
    registry = registry_access(
        r"GO(PROXY|PRIVATE|NOPROXY|SUMDB|NOSUMDB|INSECURE|AUTH)",
        (".config/go/env", "Library/Application Support/go/env", ".gitconfig", ".git-credentials"),
    )
    return Recipe(files, (command,), caches, _with_local_cache(registry))


def _with_local_cache(registry: Grant) -> Grant:
    """What the user has already fetched comes first, which also works without a network."""
    gopath = os.environ.get("GOPATH", "").split(os.pathsep)[0] or Path.home() / "go"
    fetched = Path(os.environ.get("GOMODCACHE") or Path(gopath, "pkg/mod"), "cache/download")
    if not fetched.is_dir() or not (proxy := registry.env.get("GOPROXY") or _saved_proxy()):
        return registry
    env = registry.env | {"GOPROXY": f"{fetched.as_uri()},{proxy}"}
    return replace(registry, env=env, readable=(*registry.readable, fetched))


def _saved_proxy() -> str:
    return process.run(["go", "env", "GOPROXY"], cwd=Path("/")).stdout.decode().strip()


GO = Ecosystem(_MANIFESTS, re.compile(r"go|gotestsum|golangci-lint|staticcheck"), provide, recipe)
