"""Finding what a command needs to read: the system, and toolchains wherever they were installed."""

import os
import re
import shutil
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from itertools import filterfalse
from pathlib import Path

from regreen.ecosystems.grants import may_hold_a_login
from regreen.ecosystems.install import toolchains
from regreen.workspace.variables import HARMLESS

_SYSTEM = """/usr /bin /sbin /lib /lib32 /lib64 /libx32 /nix/store /gnu/store /snap
    /sys/devices/system/cpu /sys/fs/cgroup /sys/kernel/mm
    /System/Library /System/Cryptexes /System/Volumes/Preboot/Cryptexes /Library/Apple
    /Library/Developer /Library/Frameworks /Applications/Xcode.app
    /private/var/db/timezone /private/var/db/dyld /private/var/select""".split()  # noqa: SIM905
# The rest of /etc is where machines keep passwords, and registry addresses with logins.
_ETC = """alternatives ca-certificates crypto-policies debian_version fonts gai.conf group host.conf
    hosts ld.so.cache ld-musl* locale.alias localtime mime.types nsswitch.conf os-release passwd
    pki/ca-trust pki/tls/certs pki/tls/cert.pem protocols resolv.conf services ssl/cert.pem
    ssl/certs ssl/openssl.cnf timezone""".split()  # noqa: SIM905
_SYSTEM_PROGRAMS = ("/bin", "/sbin", "/usr/bin", "/usr/sbin")
_TOOLS = toolchains()


def system() -> list[Path]:
    patterns = [*(f"etc/{name}" for name in _ETC), *_TOOLS.system.split()]
    found = [path for pattern in patterns for path in Path("/").glob(pattern)]
    # Tools fail if these are there but shut.
    settings = map(Path, ("/etc/gitconfig", *_TOOLS.settings.split()))
    return [*map(Path, _SYSTEM), *found, *filterfalse(may_hold_a_login, settings)]


def in_home(*, with_packages: bool) -> dict[str, Path]:
    """What tools look for under HOME. A command's own HOME has links to these, and nothing else."""
    names = f"{_TOOLS.in_home} {_TOOLS.packages_in_home * with_packages}".split()
    return {name: Path.home() / name for name in names if os.access(Path.home() / name, os.R_OK)}


def named_by(env: Mapping[str, str]) -> list[Path]:
    """The toolchains, import paths and certificates that variables point at."""
    return [
        Path(part)
        for name, value in env.items()
        if HARMLESS.fullmatch(name)
        for part in value.split(os.pathsep)
        if part.startswith("/")
    ]


def programs_in(words: Iterable[str], search_path: str) -> list[Path]:
    """The programs and scripts that a command names."""
    found = []
    for word in words:
        if word.startswith("/") and word.endswith(tuple(_TOOLS.scripts.split())):
            found.append(Path(word))
        elif (program := shutil.which(word, path=search_path)) and program.startswith("/"):
            found.append(Path(program))
    return [path for path in found if os.path.isfile(path)]  # noqa: PTH113


def linked_programs(search_path: str) -> list[Path]:
    """Links on PATH that lead out of their directory, as those of many installers do."""
    found = []
    for folder in search_path.split(os.pathsep):
        # The many links of these stay within what is readable anyway.
        with suppress(OSError):
            marks = (Path(folder, mark) for mark in _TOOLS.self_contained.split())
            is_closed = folder in _SYSTEM_PROGRAMS or any(map(Path.exists, marks))
            if folder.startswith("/") and not is_closed:
                links = [entry for entry in Path(folder).iterdir() if entry.is_symlink()]
                found += [link for link in links if len(link.readlink().parts) > 1]
    return found


def needed_for(starts: Iterable[Path], known: dict[Path, list[Path]]) -> set[Path]:
    """`starts`, and everything that they lead to. `known` remembers each step between calls."""
    found: set[Path] = set()
    waiting = list(starts)
    while waiting:
        path = Path(os.path.normpath(waiting.pop()))
        with suppress(OSError, ValueError):
            if path not in found and path.exists():
                found.add(path)
                if path not in known:
                    known[path] = list(_leads_to(path))
                waiting += known[path]
    return found


def _leads_to(path: Path) -> Iterator[Path]:
    if path.is_symlink():
        yield path.parent.resolve() / path.readlink()
    for leads_to in _TOOLS.leads_to:
        yield from leads_to(path)
    if not path.is_dir():
        yield from _around_program(path)
    elif path.name in ("bin", "shims"):
        yield from _around_programs(path)


def _around_program(program: Path) -> Iterator[Path]:
    if program.parent.name == "bin":
        yield program.parent
    if program.is_file():
        with program.open("rb") as file:
            if line := re.match(rb"#! ?(/\S+)", file.read(256)):
                yield Path(os.fsdecode(line[1]))


def _around_programs(folder: Path) -> Iterator[Path]:
    prefix = folder.parent
    if prefix in (Path("/"), Path("/usr")):
        return
    shared = prefix in (Path.home(), Path.home() / ".local")
    if not shared and any((prefix / mark).exists() for mark in _TOOLS.installation_marks.split()):
        yield prefix
    else:
        yield from (prefix / name for name in ("lib", "lib64", "libexec"))
