"""Go: modules are fetched into regreen's module cache, which commands then only read."""

import os
import re
import shutil
from dataclasses import replace
from pathlib import Path

from regreen import process
from regreen.ecosystems.grants import Grant, cache_folder, registry_access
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

REGISTRY_VARIABLES = r"GO(PROXY|PRIVATE|NOPROXY|SUMDB|NOSUMDB|INSECURE|AUTH)"
_MANIFESTS = named(r"go\.(mod|sum|work|work\.sum)")
_WARMED_BY = {"test": "test", "vet": "test", "build": "build"}  # go test also vets
_VARIANTS = ("-race", "-trimpath")  # flags that change how the standard library is compiled
_IMPORT = re.compile(rb'(?m)^(?:import|\t)\s*(?:[\w.]+ )?"([\w./~-]+)"')
_MAX_FILES = 2000
_PLAIN = re.compile(r"(?!(?:all|cmd|main|std|tool|work)$)[a-z][\w/]*")  # no host, and no pattern
_WHICH_ARE_STANDARD = (
    "go version && go list -e -find -f '{{if and .Standard .GoFiles}}{{.ImportPath}}{{end}}' \"$@\""
)


def provide(need: Need) -> Grant:
    root = next(need.source.holders(need.directory, ["go.mod", "go.work"]), None)
    if root is None or not need.wanted:
        return Grant()
    modules = cache_folder("go")
    asks = any(b"require" in text for text in need.source.matching(_MANIFESTS).values())
    if asks and joined(root, "vendor/modules.txt") not in need.source.tree.entries:
        need.install(recipe(need, Command(("go", "mod", "download"), root)))
    env = {"GOMODCACHE": str(modules), "GONOSUMDB": "*"}
    return Grant(readable=(modules,), sandbox_env=env) | _warm_build_cache(need, root)


def _warm_build_cache(need: Need, root: str) -> Grant:
    """Compiling what a project imports takes far longer than most suites, so that is kept between
    runs. Commands get a duplicate: what the project's code wrote must not reach a later proof."""
    cache = need.scratch / "go-warm"
    if not cache.exists():
        if (stub := _imported(need, root)) is None:
            return Grant()
        # With today's times, or Go would discard the entries as old.
        shutil.copytree(need.install(stub).files / "cache", cache, copy_function=shutil.copy)
    return Grant(writable=(cache,), sandbox_env={"GOCACHE": str(cache)})


def _imported(need: Need, root: str) -> Recipe | None:
    """A module with none of the project's code, which compiles the packages that it imports."""
    is_hidden = "go" not in need.words  # behind make or a script
    verbs = [warms for verb, warms in _WARMED_BY.items() if is_hidden or verb in need.words]
    if not verbs:
        return None
    tree = need.source.tree
    sources = tree.read_many([path for path in tree.entries if path.endswith(".go")][:_MAX_FILES])
    used = {name.decode() for text in sources.values() for name in _IMPORT.findall(text)}
    asked = ("sh", "-c", _WHICH_ARE_STANDARD, "sh", "os", *sorted(filter(_PLAIN.fullmatch, used)))
    if not (known := need.ask(Command(asked), {})):
        return None
    names = sorted(name for name in used.intersection(known.split()) if "internal" not in name)
    imports = "".join(f'import _ "{name}"\n' for name in names)
    files = {
        "go.mod": b"module stub\n",
        "stub.go": f"package stub\n{imports}".encode(),
        "stub_test.go": b"package stub\n",
        "cache/README": b"",
    }
    outside = sorted(name for name in used if re.match(r"\w[\w-]*\.[\w.-]+/", name))
    for name in ("go.mod", "go.sum") if outside else ():
        files[f"modules/{name}"] = need.source.read(joined(root, name)) or b""
    flags = [flag for flag in _VARIANTS if flag in need.words]
    # If this fails, so will the project's command, which says it better.
    script = f"go {' '.join([verbs[0], *flags])}"
    if outside:
        script += f"; cd modules && go list -e -export -deps {' '.join([*flags, *outside])}"
    modules = cache_folder("go")
    env = {"GOMODCACHE": str(modules), "GOPROXY": "off"}
    caches = Grant(readable=(modules,), env=env, places={"GOCACHE": "cache"})
    build = Command(("sh", "-c", f"{script} || true"))
    return Recipe(files, (build,), caches, Grant(), toolchain=known)


def recipe(need: Need, command: Command) -> Recipe:
    files = need.source.matching(_MANIFESTS)
    if "tidy" in command.argv:  # it reads imports, and runs nothing
        files |= need.source.matching(named(r"[^/]+\.go"))
    modules = cache_folder("go")
    caches = Grant(writable=(modules,), env={"GOMODCACHE": str(modules), "GOFLAGS": "-modcacherw"})
    registry = registry_access(
        REGISTRY_VARIABLES,
        (".config/go/env", "Library/Application Support/go/env", ".gitconfig", ".git-credentials"),
    )
    return Recipe(files, (command,), caches, with_local_cache(registry))


def with_local_cache(registry: Grant) -> Grant:
    """What the user has already fetched comes first, which also works without a network."""
    gopath = os.environ.get("GOPATH", "").split(os.pathsep)[0] or Path.home() / "go"
    fetched = Path(os.environ.get("GOMODCACHE") or Path(gopath, "pkg/mod"), "cache/download")
    if not (fetched.is_dir() and shutil.which("go")) or not (
        proxy := registry.env.get("GOPROXY") or _saved_proxy()
    ):
        return registry
    env = registry.env | {"GOPROXY": f"{fetched.as_uri()},{proxy}"}
    return replace(registry, env=env, readable=(*registry.readable, fetched))


def _saved_proxy() -> str:
    return process.run(["go", "env", "GOPROXY"], cwd=Path("/")).stdout.decode().strip()


INSTALL = Install(
    Toolchain(
        variables=r"GO(ROOT|FLAGS|TOOLCHAIN|EXPERIMENT|DEBUG) CGO_\w+",
        option_lists="GOFLAGS",
        offline={"GOPROXY": "off"},
        no_stale_results={"GOFLAGS": "-count=1"},
        build_caches=(BuildCache("GOCACHE", is_shared=True),),
        installation_marks="pkg/tool",
        source_suffixes=".go",
        products=(Product(r"(^|/)vendor/$", r"(^|/)go\.mod$"),),
    ),
    PackageManager(
        _MANIFESTS,
        re.compile(r"go|gotestsum|golangci-lint|staticcheck"),
        provide,
        recipe,
        locks=named(r"go\.(mod|sum)"),
    ),
)
