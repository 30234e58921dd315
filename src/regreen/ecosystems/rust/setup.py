"""A job's Rust. Set-up downloads and compiles what the checks depend on."""

import tomllib

from regreen.ecosystems.grants import Grant, public_registries
from regreen.ecosystems.install import named
from regreen.ecosystems.setup import (
    NOTE,
    JobNeeds,
    Provision,
    Runtime,
    Setup,
    Words,
    on_path,
    shims,
    without_keys,
)

RUNTIME = Runtime("rust", ("rustc", "--version"), 2, ".rustup/toolchains/1.*/bin/rustc")
# The user's toolchains are read-only.
_RUSTUP = f"""
case $1 in
  run | show | which | -*) PATH=${{PATH#*/shims:}} exec rustup "$@";;
  *) echo "{NOTE}Rust is taken as this machine has it: rustup $*";;
esac
"""


def provide(job: JobNeeds) -> Provision:
    has_crate = "Cargo.toml" in job.source.tree.entries
    if not (job.uses("cargo|rust") or has_crate):
        return Provision()
    registries = public_registries(r"CARGO_(REGISTR|HTTP_|NET_)\w+", (".cargo/config.toml",))
    return on_path(RUNTIME, job) | Provision(
        registries | Grant(programs=("../home/.cargo/bin",)),
        shims(rustup=_RUSTUP),
        after="cargo fetch" if has_crate else "",
    )


def fetch(launcher: Words, tool: Words) -> Words:
    if tool[:2] == ("cargo", "test") and "--doc" not in tool:
        return (*launcher, *tool[:2], "--no-run", *tool[2:])
    return (*launcher, "cargo", "fetch") if tool[0] == "cargo" and "fmt" not in tool else ()


def besides_dependencies(path: str, text: str) -> object:
    try:
        return (
            None if path.endswith(".lock") else without_keys(tomllib.loads(text), ".*dependencies")
        )
    except ValueError:
        return text


SETUP = Setup(
    provide,
    RUNTIME,
    fetch=fetch,
    no_network=r"--offline was specified|you're using offline mode",
    manifests=named(r"Cargo\.(toml|lock)"),
    besides_dependencies=besides_dependencies,
)
