"""The `setup` part of an ecosystem: what a CI runner gives a job, and what its checks fetch."""

import os
import re
import shlex
import shutil
from collections.abc import Callable, Iterable, Iterator
from dataclasses import field, replace
from functools import cache
from pathlib import Path

from regreen import process
from regreen.ecosystems import offered
from regreen.ecosystems.grants import HOME, Grant
from regreen.ecosystems.install import Source
from regreen.frozen import frozen

Words = tuple[str, ...]

OWN = ".regreen"  # in a job's HOME
SHIMS = f"{OWN}/shims"
DOWNLOADS = ".downloads"  # there too: caches that hold nothing which a patch could outdate
NOTE = "regreen: note: "  # a set-up script's line that is passed on to the user
IN_SETUP = "IN_REGREEN_SETUP"  # during set-up, this variable holds the root of the copy
# Names a file, in which a task runner that only downloads lists the commands that it left out:
# JSON lines of words, directory and variables. Or it adds .sh to the name, and writes a script.
LISTING = "REGREEN_LISTING"
ASKED_ORIGIN = "regreen-asked-origin"  # appears in TMPDIR once git has tried to reach the remote
SYSTEM_INSTALLERS = ("apt", "apt-get", "add-apt-repository", "apk", "dnf", "yum", "brew")
_VERSION = re.compile(r"\d+\.\d+(?:\.\d+)?")


@frozen
class Installation:
    program: Path
    version: str


@frozen
class Runtime:
    name: str  # as jobs and logs call it
    ask: Words  # prints its version
    parts: int  # how many numbers of a version change behaviour
    installed: str = ""  # globs for its program, with a version; from HOME, / or $TOOL_CACHE
    legacy: str = ""  # the same, for versions that run a command but not a job's set-up
    names: tuple[tuple[str, str], ...] = ()  # that jobs may give for a series

    def series(self, text: str) -> str:
        """3.12 of Python 3.12.1, and 22 of Node v22.3.0."""
        found = re.search(r"\d+(?:\.\d+)*", dict(self.names).get(text.lower(), text))
        return ".".join(found[0].split(".")[: self.parts]) if found else ""

    def find(self, wanted: str) -> Installation | None:
        """The one on PATH if it will do, else the newest that a version manager has."""
        return next((i for i in installations(self) if self._fits(i.version, wanted)), None)

    def nearest(self, wanted: str) -> Installation | None:
        """What stands in for a version that is absent."""
        goal = _numbers(self.series(wanted))

        def distance(each: Installation) -> list[int]:
            return [abs(a - b) for a, b in zip(_numbers(each.version), goal, strict=False)]

        return self.find(wanted) or min(installations(self), key=distance, default=None)

    def newest(self, wanted: str) -> str:
        """The series that a range or a word such as `latest` comes to here."""
        fitting = (i.version for i in installations(self) if self._fits(i.version, wanted))
        return self.series(max(fitting, key=_numbers, default="")) or wanted

    def find_to_run(self, wanted: str) -> Installation | None:
        return replace(self, installed=f"{self.installed} {self.legacy}").find(wanted)

    def _fits(self, version: str, wanted: str) -> bool:
        if re.match(r"[a-z]{2,}-?\d|[\d.]+t$", wanted):  # another implementation or build
            return False
        have, least = _numbers(self.series(version)), _numbers(self.series(wanted))
        if (limit := re.search(r"<(=?) *(\d[\d.]*)", wanted)) and not (
            _numbers(version) < [*_numbers(limit[2]), *[999] * len(limit[1])]
        ):
            return False
        if wanted.startswith(("^", "~=")):
            return have[:1] == least[:1] and have >= least
        return have >= least if wanted.startswith(">") else have[: len(least)] == least


def installations(runtime: Runtime) -> tuple[Installation, ...]:
    managed = [
        Installation(program, version[0])
        for pattern in runtime.installed.split()
        for top, rest in [_start_of(pattern)]
        for program in top.glob(rest)
        if (version := _VERSION.search(str(program.relative_to(top))))
    ]
    managed.sort(key=lambda each: _numbers(each.version), reverse=True)
    program = shutil.which(runtime.ask[0])
    default = _asked(program, runtime.ask[1:]) if program else None
    if default and default.program.parent.name == "shims":  # it would choose anew in each folder
        default = next((each for each in managed if each.version == default.version), default)
    return (default, *managed) if default else tuple(managed)


@cache
def _asked(program: str, arguments: Words) -> Installation | None:
    said = process.run([program, *arguments], cwd=Path("/"), timeout=60)
    version = _VERSION.search((said.stdout + said.stderr).decode(errors="replace"))
    return Installation(Path(program), version[0]) if version else None


def _start_of(pattern: str) -> tuple[Path, str]:
    if pattern.startswith("$"):
        tools = os.environ.get("RUNNER_TOOL_CACHE") or "/opt/hostedtoolcache"
        return Path(tools), pattern.partition("/")[2]
    return Path("/") if pattern.startswith("/") else Path.home(), pattern.lstrip("/")


def _numbers(version: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", version)]


@frozen
class JobNeeds:
    source: Source  # the tree that set-up runs on
    tools: tuple[tuple[str, str], ...]  # what actions and images provide, with versions, in order
    programs: frozenset[str]  # those that its steps visibly run
    ci_runtimes: dict[str, str]  # the versions that CI's log shows
    ci_packages: dict[str, str]
    ci_date: str  # when CI ran, if that was not today
    paths_vary: bool  # copies are at different paths
    # Programs that no step visibly installs, where an action or the system's packages may have.
    unexplained: frozenset[str] = frozenset()

    def versions(self, tool: str) -> list[str]:
        return [version for name, version in self.tools if name == tool]

    def uses(self, pattern: str) -> bool:
        return any(re.fullmatch(pattern, name) for name in {*self.programs, *dict(self.tools)})

    def wanted(self, runtime: Runtime) -> str:
        """Where the job leaves the version open, it is the log's, or else the newest."""
        named = ["", *filter(None, self.versions(runtime.name))][-1]
        is_exact = re.match(rf"v?\d+(\.\d+){{{runtime.parts - 1}}}|[a-z]{{2,}}-?\d", named)
        logged = runtime.series(self.ci_runtimes.get(runtime.name, ""))
        return named if is_exact else logged or (named and runtime.newest(named))


@frozen
class Provision:
    """What stands in for the runner's image and for set-up actions."""

    grant: Grant = field(default_factory=Grant)
    files: dict[str, str] = field(default_factory=dict)  # to write in HOME
    before: str = ""  # shell, run with the network before the job's steps
    after: str = ""  # likewise after them; it may fail
    online: dict[str, str] = field(default_factory=dict)  # variables for steps with the network
    offline: dict[str, str] = field(default_factory=dict)
    held: dict[str, str] = field(default_factory=dict)  # variables that hold packages as in CI
    is_unlocked: bool = False  # no lock file decides its packages, so a date can
    notes: tuple[str, ...] = ()
    unset: tuple[str, ...] = ()  # variables of the job's that cannot be obeyed here

    def __or__(self, other: "Provision") -> "Provision":
        return Provision(
            self.grant | other.grant,
            self.files | other.files,
            "\n".join(filter(None, [self.before, other.before])),
            "\n".join(filter(None, [self.after, other.after])),
            self.online | other.online,
            self.offline | other.offline,
            self.held | other.held,
            self.is_unlocked or other.is_unlocked,
            self.notes + other.notes,
            self.unset + other.unset,
        )


def _nothing(*_: object) -> tuple[()]:
    return ()


@frozen
class Setup:
    """Each ecosystem's `setup.SETUP`. Callables on words get a launcher's, then the tool's."""

    provide: Callable[[JobNeeds], Provision]
    runtime: Runtime | None = None
    personal: str = ""  # the user's variables that would make a job differ from CI's
    fetch: Callable[[Words, Words], Words] = _nothing  # downloads for a check, and checks nothing
    offline: Callable[[Words, Words], Words] = _nothing  # the check, made to use those downloads
    no_network: str = ""  # a pattern for what its tools say when they cannot download
    no_runtime: str = ""  # when the machine lacks the version of the language that they need
    conflict: str = ""  # and for what they say when CI's versions cannot be had
    unlisted: str = ""  # and when a registry has no such package or version
    unverified: str = ""  # and when it does not give what they verify a package by
    not_installed: str = ""  # and for what a check says when it misses a package
    manifests: re.Pattern[str] | None = None  # paths that decide what is downloaded
    # What a manifest holds besides its dependencies. A patch that leaves this alone runs no code.
    besides_dependencies: Callable[[str, str], object] = lambda _, text: text
    # Given the tree, HOME and directories of packages: the files of copies of the project there.
    installed_copies: Callable[[Source, Path, list[Path]], Iterable[Path]] = _nothing
    package_folder: str = ""  # the name of the directories that it installs into
    packages_in: Callable[[Path], Iterable[tuple[str, str]]] = _nothing  # names and versions there


def setups() -> list[Setup]:
    return list(offered("setup", "SETUP").values())


def runtimes() -> dict[str, Runtime]:
    return {each.runtime.name: each.runtime for each in setups() if each.runtime}


def installed_version(tool: str, wanted: str) -> str:
    """The whole version that a job gets here when it asks for this one."""
    runtime = runtimes().get(tool)
    found = runtime and runtime.find(runtime.newest(wanted) if wanted else "")
    return found.version if found else wanted.removeprefix("v")


def owner_of(path: str) -> Setup | None:
    """The ecosystem that this path is a manifest of."""
    return next((each for each in setups() if each.manifests and each.manifests.search(path)), None)


def lacks_network(output: bytes) -> bool:
    return _says(output, (each.no_network for each in setups()))


def lacking_network(output: bytes) -> str:
    return _last_line(output, (each.no_network for each in setups()))


def lacking_runtime(output: bytes) -> str:
    return _last_line(output, (each.no_runtime for each in setups()))


def _last_line(output: bytes, patterns: Iterator[str]) -> str:
    lines = re.sub(rb"\x1b\[[\d;]*m", b"", output).splitlines()
    found = next(filter(_either(patterns).search, reversed(lines)), b"")
    return found.decode(errors="replace").strip()[:300]


def lacks_package(output: bytes) -> bool:
    return _says(output, (each.not_installed for each in setups()))


def has_conflict(output: bytes) -> bool:
    return _says(output, (each.conflict for each in setups()))


def is_unlisted(output: bytes) -> bool:
    """Some tools say the same when they cannot reach the registry, but then they say more."""
    rest, count = _either(each.unlisted for each in setups()).subn(b"", output)
    return bool(count) and not lacks_network(rest)


def is_unverified(output: bytes) -> bool:
    return _says(output, (each.unverified for each in setups()))


def _says(output: bytes, patterns: Iterator[str]) -> bool:
    return bool(_either(patterns).search(output))


def _either(patterns: Iterator[str]) -> re.Pattern[bytes]:
    either = "|".join(re.sub(r"\s*\n\s*", "", pattern) for pattern in patterns if pattern)
    # Not from the middle of a word: ModuleNotFoundError holds ENOTFOUND.
    return re.compile(rf"(?:(?<![a-z])|(?![a-z])|(?<=\dm))(?:{either})".encode(), re.IGNORECASE)


def on_path(runtime: Runtime, job: JobNeeds) -> Provision:
    """The job's version of a runtime that is only ever read."""
    wanted = job.wanted(runtime)
    notes = (substituted(runtime, wanted),) if wanted and not runtime.find(wanted) else ()
    if (found := runtime.nearest(wanted)) is None:
        return Provision(notes=notes)
    is_default = str(found.program) == shutil.which(runtime.ask[0])
    grant = Grant(programs=() if is_default else (str(found.program.parent),))
    # Packages compiled for one version are of no use to the next, so a layer holds it.
    return Provision(grant, {f"{OWN}/{runtime.name}-version": found.version}, notes=notes)


def without_users_tools(job: JobNeeds, is_package: Callable[[Path], bool], name: str) -> Provision:
    """A runner lacks what the user installed for this runtime, unless a skipped step brought it.

    A directory on PATH with such a tool of the job's gives way to links to its other programs.
    """
    found = filter(None, map(shutil.which, sorted(job.programs - job.unexplained)))
    tools = [p for p in map(Path, found) if p.is_absolute() and p.parent != Path("/usr/bin")]
    folders = sorted({each.parent for each in tools if job.versions(name) and is_package(each)})
    links = f"{OWN}/besides-{name}"
    programs = (each for folder in folders for each in sorted(folder.iterdir()))
    kept = [str(p) for p in programs if shutil.which(p.name) == str(p) and not is_package(p)]
    grant = Grant(off_path=tuple(map(str, folders)), toolchains=(*folders, *map(Path, kept)))
    if not kept:
        return Provision(grant)
    before = f'mkdir -p "$HOME/{links}" && ln -s {shlex.join(kept)} "$HOME/{links}"'
    return Provision(grant | Grant(programs=(f"../home/{links}",)), before=before)


def substituted(runtime: Runtime, wanted: str) -> str:
    used = found.version if (found := runtime.nearest(wanted)) else "none"
    return (
        f"The job asks for {runtime.name} {wanted}, which is not installed. In its place: {used}."
    )


def shims(**scripts: str) -> dict[str, str]:
    """Files for programs that come first on a job's PATH."""
    return {f"{SHIMS}/{name}": f"#!/bin/sh\n{script.strip()}\n" for name, script in scripts.items()}


def downloads(name: str) -> str:
    return in_home(f"{DOWNLOADS}/{name}")


def in_home(name: str) -> str:
    return f"{HOME}/{name}"


def without_keys(data: object, pattern: str, path: str = "") -> object:
    """Nested tables, less the entries whose dotted path matches, and less empty tables."""
    if not isinstance(data, dict):
        return data
    kept = {
        key: without_keys(value, pattern, f"{path}{key}.")
        for key, value in data.items()
        if not re.fullmatch(pattern, f"{path}{key}", re.VERBOSE)
    }
    return {key: value for key, value in kept.items() if value != {}}
