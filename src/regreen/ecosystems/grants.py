"""What a command may be given beyond a bare copy: mounts, variables and registries."""

import os
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import field, replace
from pathlib import Path
from typing import Literal, TypeVar
from urllib.parse import unquote

from regreen.evidence import Command
from regreen.frozen import frozen
from regreen.repo.trees import Tree
from regreen.settings import home

HOME = Path("/regreen/home")  # stands for a command's own, wherever that is
# The keys by which a registry's signatures are verified are public.
SECRET_NAME = re.compile(
    r"(?i)TOKEN|SECRET|PASSW|CREDENTIAL|AUTH|(?<!^COREPACK_INTEGRITY)_KEY|USERNAME|HTTP_BASIC"
)
LOGIN_IN_URL = re.compile(r"://[^/\s]+@")
_LOGIN_SETTING = re.compile(r"(?i)token|secret|passw|passphrase|auth|header|\[env")
PROXIES = r"(?i:(https?|all|no)_proxy)"
_T = TypeVar("_T")


@frozen
class Layer:
    """Files that are mounted in a copy. Whatever it writes there, the source stays as it is."""

    source: Path
    target: str  # a path in the tree, or with "../" beside it, as in "../home/.cache"
    origin: Path  # the root that absolute paths inside it refer to
    home: Path | None = None  # likewise; then any of its files may hold such a path
    # "removable": a command may remove the directory itself. "cache": no change in it is kept.
    kind: Literal["packages", "removable", "cache"] = "packages"


@frozen
class Build:
    """Makes ignored files that a package cannot be imported without."""

    package: str
    argv: tuple[str, ...]
    directory: str
    outputs: tuple[str, ...]  # globs
    missed: str  # matches what a command says when it lacks them
    tools: tuple[Layer, ...] = ()
    inputs: str = ""  # matches the paths that its outputs depend on


@frozen
class Grant:
    """What a command gets beyond a bare copy and the toolchain."""

    layers: tuple[Layer, ...] = ()
    readable: tuple[Path, ...] = ()
    writable: tuple[Path, ...] = ()
    programs: tuple[str, ...] = ()  # targets for the front of PATH
    superseded: tuple[str, ...] = ()  # directories whose programs give way to those
    env: dict[str, str] = field(default_factory=dict)
    places: dict[str, str] = field(default_factory=dict)  # variables that hold a target
    home: dict[str, Path] = field(default_factory=dict)  # links to make in HOME
    setup: tuple[Command, ...] = ()
    builds: tuple[Build, ...] = ()
    # Where declared packages are absent: whether a failed command's output says it missed one.
    shortfall: Callable[[bytes, Tree], bool] | None = None
    # Not for an agent: it has the user's caches, and must not write to those that proofs read.
    sandbox_env: dict[str, str] = field(default_factory=dict)
    toolchains: tuple[Path, ...] = ()  # readable, with whatever they lead to
    off_path: tuple[str, ...] = ()  # directories to take out of the user's PATH

    def __or__(self, other: "Grant") -> "Grant":
        return Grant(
            _joined(self.layers, other.layers),
            _joined(self.readable, other.readable),
            _joined(self.writable, other.writable),
            _joined(self.programs, other.programs),
            _joined(self.superseded, other.superseded),
            self.env | other.env,
            self.places | other.places,
            self.home | other.home,
            self.setup + tuple(step for step in other.setup if step not in self.setup),
            _joined(self.builds, other.builds),
            other.shortfall or self.shortfall,
            self.sandbox_env | other.sandbox_env,
            _joined(self.toolchains, other.toolchains),
            _joined(self.off_path, other.off_path),
        )


def _joined(first: tuple[_T, ...], second: tuple[_T, ...]) -> tuple[_T, ...]:
    return tuple(dict.fromkeys(first + second))


def cache_folder(name: str) -> Path:
    folder = Path(os.environ.get("REGREEN_CACHE") or home() / "cache") / name
    folder.mkdir(parents=True, exist_ok=True, mode=0o700)
    return folder.resolve()


def registry_access(variables: str, files: Iterable[str]) -> Grant:
    """The user's settings for one kind of registry: variables, and files under HOME."""
    pattern = re.compile(f"{variables}|{PROXIES}")
    env = {name: value for name, value in os.environ.items() if pattern.fullmatch(name)}
    links = {name: Path.home() / name for name in (".netrc", *files)}
    present = {name: path for name, path in links.items() if path.exists()}
    return with_local_paths(env) | Grant(home=present)


def public_registries(
    variables: str, files: Iterable[str] = (), saved: Mapping[str, str] | None = None
) -> Grant:
    """As `registry_access`, less every login. `saved` are variables for what a file says."""
    access = registry_access(variables, files)
    return without_logins(with_local_paths(dict(saved or {})) | access)


def without_logins(access: Grant) -> Grant:
    """A private registry keeps its address, or its packages would be sought in a public one."""
    names = (name for name in access.env if not SECRET_NAME.search(name))
    env = {name: LOGIN_IN_URL.sub("://", access.env[name]) for name in names}
    links = {n: f for n, f in access.home.items() if n != ".netrc" and not may_hold_a_login(f)}
    return replace(access, env=env, home=links)


def with_local_paths(env: dict[str, str]) -> Grant:
    """The variables, and the registries on this machine that they name."""
    local = re.findall(r"(?:^|[\s,|]|file://)(/[^\s,|]+)", " ".join(env.values()))
    # An index's pages may be in "simple", and the files that they link to are beside it.
    folders = (Path(re.sub(r"/simple/?$", "", unquote(path))) for path in local)
    return Grant(env=env, readable=tuple(folders))


def may_hold_a_login(file: Path) -> bool:
    try:
        text = re.sub(r"(?s)<!--.*?-->", "", file.read_text(errors="replace"))
    except OSError:
        return True
    return bool(_LOGIN_SETTING.search(text) or LOGIN_IN_URL.search(text))
