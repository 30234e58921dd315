"""A job's Go. Set-up downloads and compiles what the checks depend on."""

import shutil
from pathlib import Path

from regreen import process
from regreen.ecosystems.go.install import REGISTRY_VARIABLES, with_local_cache
from regreen.ecosystems.grants import Grant, public_registries
from regreen.ecosystems.install import named
from regreen.ecosystems.setup import JobNeeds, Provision, Runtime, Setup, Words, downloads, on_path

RUNTIME = Runtime(
    "go",
    ("go", "version"),
    parts=2,
    installed="""sdk/go1*/bin/go .asdf/installs/golang/*/go/bin/go
        .local/share/mise/installs/go/*/bin/go $TOOL_CACHE/go/*/*64/bin/go""",
)


def provide(job: JobNeeds) -> Provision:
    has_module = "go.mod" in job.source.tree.entries
    if not (job.uses("go") or has_module):
        return Provision()
    env = {
        "GOFLAGS": "-modcacherw",
        "GOMODCACHE": downloads("go"),
        "GOCACHE": downloads("go-build"),
    }
    own = Grant(programs=("../home/go/bin",), env=env | _compilers(job))
    registries = with_local_cache(public_registries(REGISTRY_VARIABLES, (".config/go/env",)))
    after = "go mod download" if has_module else ""
    return on_path(RUNTIME, job) | Provision(registries | own, after=after)


def _compilers(job: JobNeeds) -> dict[str, str]:
    """`-race` needs a C compiler. A Go from conda names one that is seldom installed."""
    usual = {"CC": "cc", "CXX": "c++"}
    if (go := RUNTIME.nearest(job.wanted(RUNTIME))) is None:
        return {}
    said = process.run([str(go.program), "env", *usual], cwd=Path("/")).stdout.decode()
    own = dict(zip(usual, said.splitlines(), strict=False))
    return {name: usual[name] for name in own if not shutil.which(own[name].partition(" ")[0])}


def fetch(launcher: Words, tool: Words) -> Words:
    if launcher[-2:] == ("go", "run"):
        return ("go", "install", tool[0])
    if tool[:2] == ("go", "test"):  # builds each test program, and has `true` stand in for it
        flags = (word for word in tool[2:] if not word.startswith(("-coverprofile=", "-exec=")))
        return (*launcher, "go", "test", "-exec=true", *flags)
    if tool[:2] in (("go", "build"), ("go", "vet")):
        return (*launcher, "go", "list", "-export", "-deps", "-e", "./...")
    return ()


SETUP = Setup(
    provide,
    RUNTIME,
    personal="GOFLAGS",
    fetch=fetch,
    no_network=r"module lookup disabled by GOPROXY=off|dial tcp: lookup",
    no_runtime=r"requires go >= |toolchain not available",
    manifests=named(r"go\.(mod|sum|work|work\.sum)"),
    besides_dependencies=lambda *_: None,
)
