"""One command in one cell: its variables, its view, its services and its limits."""

import itertools
import os
import re
import shlex
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path

from regreen.errors import InputError
from regreen.evidence import Command
from regreen.scratch import scratch_dir
from regreen.settings import Settings
from regreen.workspace import services, toolchains, variables
from regreen.workspace.ports import relayed
from regreen.workspace.readable import View, view
from regreen.workspace.records import Execution, Grant, Overlay, RunDir
from regreen.workspace.redirect import redirected
from regreen.workspace.sandboxes.policy import INTERPRETER, Policy, Sandbox, is_root
from regreen.workspace.watch import STARTED, Limits, Recording, watch

_MISSING = "regreen: no such program"


@dataclass(frozen=True)
class Job:
    command: Command
    purpose: str
    tree: str
    grant: Grant = field(default_factory=Grant)
    overlays: tuple[Overlay, ...] = ()
    timeout: float | None = None
    fetching: bool = False  # it has the network, and so its cell holds no code of the project's
    service_data: Path | None = None


class Runner:
    def __init__(
        self,
        sandbox: Sandbox,
        settings: Settings,
        checkout: Path,
        outputs: Path,
        on_run: Callable[[Execution], None],
    ) -> None:
        self.sandbox = sandbox
        self.settings = settings
        self.checkout = checkout
        self._outputs = outputs
        self._on_run = on_run
        self._numbers = itertools.count(1)
        self._system = toolchains.system()
        self._in_home = toolchains.in_home()
        self._leads: dict[Path, list[Path]] = {}
        self._linked_programs = cache(toolchains.linked_programs)
        self._view = cache(self._find_view)

    def root(self, cell: RunDir) -> Path:
        """Where commands see the cell's tree."""
        return self.checkout if self.sandbox.mounts else cell.tree

    def _environment(self, cell: RunDir, job: Job) -> dict[str, str]:
        """Paths in it name the checkout, wherever the copy is."""
        own = variables.private(cell)
        return variables.merged(
            {"PATH": os.defpath} | variables.inherited(),
            own,
            {} if job.fetching or self.settings.network else variables.OFFLINE,
            granted_variables(cell, job.grant, self.checkout),
            self.settings.env,
            job.command.env,
            {"HOME": own["HOME"], "TMPDIR": own["TMPDIR"]},
            variables.NO_STALE_RESULTS,
        )

    def run(self, cell: RunDir, job: Job) -> Execution:
        execution = self._launch(cell, job)
        self._on_run(execution)
        return execution

    def ask(
        self, command: Command, files: dict[str, bytes], service_data: Path | None = None
    ) -> str | None:
        """A question of regreen's own for a tool, in a cell that holds only `files`."""
        with scratch_dir() as folder:
            (cell := RunDir(folder)).create(files)
            execution = self._launch(cell, Job(command, "", "", service_data=service_data))
        return None if execution.exit_code else os.fsdecode(execution.output.read_bytes())

    def _launch(self, cell: RunDir, job: Job) -> Execution:
        settings, root = self.settings, self.root(cell)
        network = job.fetching or settings.network
        private = self.sandbox.private_network and not network
        env, launches = self._environment(cell, job), []
        if job.service_data:
            site = services.Site(
                job.service_data, private, is_root() and not self.sandbox.maps_user
            )
            launches = services.launches(settings.services, site, env)
        for launch in launches:
            env |= launch.env
        policy = replace(self._policy(cell, job, env, launches), network=network)
        env = {name: variables.relocated(text, self.checkout, root) for name, text in env.items()}
        cell.launch.mkdir(exist_ok=True)
        if root != self.checkout and not job.fetching:
            env = redirected(env, cell.launch, self.checkout, root)
        _furnish(cell.home, self._in_home | job.grant.home)
        # In a file, because any user can list a process's arguments.
        script = cell.launch / "start.sh"
        script.write_bytes(os.fsencode(_script(root / job.command.directory, env, launches)))
        argv = [variables.relocated(word, self.checkout, root) for word in job.command.argv]
        for folder in job.grant.superseded:
            argv = [word.replace(folder, "") for word in argv]
        inside = ["/usr/bin/env", "-i", "/bin/sh", str(script), *argv]
        served = {launch.port for launch in launches}
        with relayed(sorted(set(settings.host_ports) - served) if private else ()) as (relay, fds):
            return self._watch([*self.sandbox.wrap(policy), *relay, *inside], fds, cell, job)

    def _watch(self, argv: list[str], fds: list[int], cell: RunDir, job: Job) -> Execution:
        limits = Limits(job.timeout or self.settings.timeout, self.settings.memory_mb)
        output = self._outputs / f"{next(self._numbers)}.log"
        start = time.monotonic()
        with output.open("wb") as file:
            recording = Recording(file, cell.tree, self.checkout)
            code, limit = watch(argv, limits, recording, fds)
        if not recording.started and not limit:
            self._refuse(job.command, recording.held.decode(errors="replace"))
        seconds = time.monotonic() - start
        timed_out = limit == "time"
        return Execution(
            job.command, job.purpose, job.tree, code, seconds, timed_out, output, limit
        )

    def _refuse(self, command: Command, said: str) -> None:
        """A command that never started is not a red command."""
        if _MISSING in said:
            raise InputError(
                f"cannot run {command.argv[0]}: no such program. Install it or correct the command"
            )
        cause = " ".join(" ".join(said.strip().splitlines()[-3:]).split())
        raise InputError(f"cannot start a command in the sandbox ({self.sandbox.name}): {cause}")

    def _policy(
        self, cell: RunDir, job: Job, env: dict[str, str], launches: Sequence[services.Launch]
    ) -> Policy:
        words = re.findall(r"[\w./+@-]+", job.command.text)[:200]
        starts = [
            INTERPRETER,
            *toolchains.named_by(env),
            *toolchains.programs_in({*words, *job.command.argv[:50]}, env["PATH"]),
            *self._linked_programs(env["PATH"]),
            *self._in_home.values(),
            *(layer.source for layer in job.grant.layers if layer.source.is_dir()),
            *(launch.program for launch in launches),
        ]
        asked = [self.checkout / Path(path).expanduser() for path in self.settings.readable]
        granted = [path for path in asked if not path.resolve().is_relative_to(self.checkout)]
        granted += [*job.grant.readable, *job.grant.home.values()]
        outside = frozenset(path for path in starts if not path.is_relative_to(cell.folder))
        seen = self._view(outside, frozenset(granted))
        writable = [*cell.parts[1:], *job.grant.writable, *filter(None, [job.service_data])]
        is_postgres = bool(launches) and "postgres" in self.settings.services
        return Policy(
            readable=(*seen.readable, cell.launch, *self._history(cell)),
            links=seen.links,
            writable={self.root(cell): cell.tree} | {path: path for path in writable},
            overlays=job.overlays,
            ports=(*self.settings.host_ports, *(launch.port for launch in launches)),
            leaves_root=is_postgres and is_root(),
        )

    def _history(self, cell: RunDir) -> list[Path]:
        """Links to git's objects, which a sandbox that mounts shows as directories."""
        links = sorted((cell.folder / "history").glob("*"))
        stores = (link.resolve() for link in links)  # they name each other by these paths
        return [*links, *(store for store in stores if not store.is_relative_to(self.checkout))]

    def _find_view(self, starts: frozenset[Path], granted: frozenset[Path]) -> View:
        needed = toolchains.needed_for(starts, self._leads)
        return view([*self._system, *needed], granted, self.checkout)


def granted_variables(cell: RunDir, grant: Grant, checkout: Path) -> dict[str, str]:
    places = {name: str(cell.locate(target, checkout)) for name, target in grant.places.items()}
    programs = (cell.locate(target, checkout) for target in grant.programs)
    return grant.env | places | variables.searching("PATH", programs)


def _script(directory: Path, env: dict[str, str], launches: Sequence[services.Launch]) -> str:
    names = (name for name in env if name.isascii() and name.isidentifier())
    lines = [f"export {name}={shlex.quote(env[name])}" for name in names]
    lines += [f"{{ {launch.start}; }} || exit" for launch in launches]
    place = shlex.quote(str(directory))
    lines += [
        # A program or directory of the project's may be absent from one tree: that is a failure.
        'case $1 in /*) test -e "$1";; */*) ;; *) command -v "$1" >/dev/null;; esac'
        f" || {{ echo {_MISSING}; exit 127; }}",
        f"echo {STARTED}",
    ]
    if not launches:
        return "\n".join([*lines, f'cd {place} && exec "$@"'])
    stops = [f"{launch.stop} >/dev/null 2>&1" for launch in launches]
    return "\n".join([*lines, f'(cd {place} && exec "$@")', "code=$?", *stops, "exit $code"])


def _furnish(home: Path, links: dict[str, Path]) -> None:
    for name, target in links.items():
        link = home / name
        # An earlier command may have left a link of its own on the way.
        if link.parent.resolve() == link.parent:
            with suppress(OSError):
                link.parent.mkdir(parents=True, exist_ok=True)
                link.symlink_to(target)
