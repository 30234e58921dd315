"""Finding what a command needs to read: the system, and toolchains wherever they were installed."""

import os
import re
import shutil
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from itertools import filterfalse
from pathlib import Path

from regreen.workspace.variables import HARMLESS, may_hold_a_login

_SYSTEM = """/usr /bin /sbin /lib /lib32 /lib64 /libx32 /nix/store /gnu/store /snap
    /sys/devices/system/cpu /sys/fs/cgroup /sys/kernel/mm
    /System/Library /System/Cryptexes /System/Volumes/Preboot/Cryptexes /Library/Apple
    /Library/Developer /Library/Frameworks /Library/Java /Applications/Xcode.app
    /private/var/db/timezone /private/var/db/dyld /private/var/select""".split()  # noqa: SIM905
# The rest of /etc is where machines keep passwords, and registry addresses with logins.
_ETC = """alternatives ca-certificates chromium* clang crypto-policies debian_version fonts gai.conf
    group host.conf hosts java* ld.so.cache ld-musl* locale.alias localtime maven/m2.conf
    maven/logging maven/toolchains.xml
    mime.types nsswitch.conf os-release passwd perl php pki/ca-trust pki/tls/certs
    pki/tls/cert.pem protocols python3* R resolv.conf services ssl/cert.pem ssl/certs
    ssl/openssl.cnf timezone""".split()  # noqa: SIM905
_ETC_WITHOUT_LOGINS = ("gitconfig", "maven/settings.xml")  # tools fail if these are there but shut
# What tools look for under HOME. A command's own HOME has links to these, and nothing else.
_IN_HOME = """.pyenv .nvm .volta .asdf .rbenv .rustup .sdkman/candidates .tool-versions .local/lib
    Library/Python .local/share/mise .local/share/uv/python .local/share/pnpm/.tools
    .cache/node/corepack .cache/ms-playwright Library/Caches/ms-playwright .cache/puppeteer
    .m2/repository .m2/wrapper .nuget/packages""".split()  # noqa: SIM905
# One of these beside `bin` shows that the directory is an installation, not somebody's files.
_INSTALLATION = """pyvenv.cfg conda-meta include/node lib/rustlib pkg/tool lib/modules Cellar
    bin/m2.conf bin/python3-config bin/pg_ctl bin/ruby versions installs""".split()  # noqa: SIM905
_SYSTEM_PROGRAMS = ("/bin", "/sbin", "/usr/bin", "/usr/sbin")
_SCRIPTS = (".py", ".js", ".mjs", ".cjs", ".sh", ".jar")


def system() -> list[Path]:
    etc = [path for pattern in _ETC for path in Path("/etc").glob(pattern)]
    settings = (Path("/etc", name) for name in _ETC_WITHOUT_LOGINS)
    return [*map(Path, _SYSTEM), *etc, *filterfalse(may_hold_a_login, settings)]


def in_home() -> dict[str, Path]:
    return {name: Path.home() / name for name in _IN_HOME if os.access(Path.home() / name, os.R_OK)}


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
        if word.startswith("/") and word.endswith(_SCRIPTS):
            found.append(Path(word))
        elif (program := shutil.which(word, path=search_path)) and program.startswith("/"):
            found.append(Path(program))
    return [path for path in found if os.path.isfile(path)]  # noqa: PTH113


def linked_programs(search_path: str) -> list[Path]:
    """Links on PATH that lead out of their directory, as pipx's and Homebrew's do."""
    found = []
    for folder in search_path.split(os.pathsep):
        # The many links of the system, conda and npm stay within what is readable anyway.
        with suppress(OSError):
            is_closed = folder in _SYSTEM_PROGRAMS or Path(folder, "../conda-meta").exists()
            is_closed |= folder.endswith("/node_modules/.bin")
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


def site_directories(prefix: Path) -> list[Path]:
    return sorted(prefix.glob("lib/python*/site-packages"))


def _leads_to(path: Path) -> Iterator[Path]:
    if path.is_symlink():
        yield path.parent.resolve() / path.readlink()
    if "node_modules" in path.parts[:-1]:
        yield Path(*path.parts[: path.parts.index("node_modules") + 1])
    elif path.name == "node_modules":
        yield from _linked_packages(path)
    elif not path.is_dir():
        yield from _around_program(path)
    elif path.name in ("bin", "shims"):
        yield from _around_programs(path)
    else:
        yield from _python_paths(path)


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
    if not shared and any((prefix / mark).exists() for mark in _INSTALLATION):
        yield prefix
    else:
        yield from (prefix / name for name in ("lib", "lib64", "libexec"))


def _python_paths(prefix: Path) -> Iterator[Path]:
    """A virtual environment's interpreter, and the projects that are installed in it by link."""
    if (prefix / "pyvenv.cfg").exists():
        yield prefix / "bin"
        yield prefix / "bin/python"
        yield from map(Path, re.findall(r"(?m)^home *= *(/.*)", _text(prefix / "pyvenv.cfg")))
    for site in site_directories(prefix):
        for file in site.glob("*.pth"):
            yield from map(Path, re.findall(r"(?m)^/.*", _text(file)))
        for file in site.glob("__editable__*.py"):
            for mapped in re.findall(r"['\"](/[^'\"]+)['\"]", _text(file)):
                yield from (Path(mapped), Path(f"{mapped}.py"))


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


def _text(file: Path) -> str:
    return os.fsdecode(file.read_bytes())
