"""One command in one run directory: its variables, its view, its services and its limits."""

import itertools
import os
import re
import shlex
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import ExitStack, nullcontext, suppress
from dataclasses import field, replace
from functools import cache
from pathlib import Path

from regreen.ecosystems.grants import HOME, PROXIES, Grant
from regreen.ecosystems.install import toolchains as known_toolchains
from regreen.ecosystems.setup import lacks_network, setups
from regreen.errors import InputError
from regreen.evidence import Command
from regreen.frozen import frozen
from regreen.scratch import scratch_dir
from regreen.settings import Settings
from regreen.workspace import parallel, services, toolchains, variables
from regreen.workspace.ports import relayed
from regreen.workspace.readable import View, view
from regreen.workspace.records import Execution, Overlay, RunDir
from regreen.workspace.sandboxes.policy import INTERPRETER, Policy, Sandbox, is_root
from regreen.workspace.watch import STARTED, Limits, Recording, watch

_TOOLS = known_toolchains()
_PERSONAL = {name for each in setups() for name in each.personal.split()}
_CERTIFICATES = {"SSL_CERT_FILE", "SSL_CERT_DIR", "CURL_CA_BUNDLE", "REQUESTS_CA_BUNDLE"}
_MISSING = "regreen: no such program"
_ACROSS_MOUNTS = re.compile(rb"\[Errno 18\]|\bEXDEV\b|[Ii]nvalid cross-device link")


@frozen
class Invocation:
    command: Command
    purpose: str
    tree: str
    grant: Grant = field(default_factory=Grant)
    overlays: tuple[Overlay, ...] = ()
    timeout: float | None = None
    fetching: bool = False  # it has the network, and so no proposed code
    in_job: bool = False  # it is a step of a job that is replayed
    services: Mapping[str, int | None] = field(default_factory=dict)  # with their ports
    service_data: Path | None = None
    is_main: bool = False  # it prepares nothing that other copies share, so they need not wait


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
        # Tools look for a project above TMPDIR, so it is in the copy only once a rename needs that.
        self.has_tmp_in_copy = False
        self.chores: list[Callable[[], object]] = []
        self._outputs = outputs
        self._on_run = on_run
        self._numbers = itertools.count(1)
        self._system = toolchains.system()
        self._in_home = cache(toolchains.in_home)
        self._leads: dict[Path, list[Path]] = {}
        self._linked_programs = cache(toolchains.linked_programs)
        self._view = cache(self._find_view)

    def root(self, run_dir: RunDir) -> Path:
        """Where commands see the run directory's tree."""
        return self.checkout if self.sandbox.mounts else run_dir.tree

    def home(self, run_dir: RunDir) -> Path:
        return HOME if self.sandbox.mounts else run_dir.home

    def _given(self, run_dir: RunDir, call: Invocation) -> dict[str, str]:
        """The variables before the command's own. Paths name the checkout and HOME."""
        is_online = call.fetching or self.settings.network
        # Offline, the user's certificates could only override those that a test brings.
        hidden = _PERSONAL | (set() if is_online else _CERTIFICATES) if call.in_job else set()
        users = {k: v for k, v in variables.inherited().items() if k not in hidden}
        folders = users.get("PATH", os.defpath).split(os.pathsep)
        granted = granted_variables(run_dir, call.grant, self.checkout)
        return variables.merged(
            users | {"PATH": os.pathsep.join(f for f in folders if f not in call.grant.off_path)},
            variables.private(HOME, run_dir.tmp),
            call.grant.sandbox_env,
            # Offline, a proxy is out of reach, and would cut a test off from its own server.
            {k: v for k, v in granted.items() if is_online or not re.fullmatch(PROXIES, k)},
            {} if is_online else _TOOLS.offline,
            self.settings.env,
        )

    def run(self, run_dir: RunDir, call: Invocation) -> Execution:
        with ExitStack() as held:
            execution = self._launch(run_dir, call, held)
        self._on_run(execution)
        return execution

    def ask(self, command: Command, files: dict[str, bytes]) -> str | None:
        """A question of regreen's own for a tool, in a run directory that holds only `files`."""
        execution = self._alone(Invocation(command, "", ""), files)
        return None if execution.exit_code else os.fsdecode(execution.output.read_bytes())

    def start_services(self, names: Iterable[str], data: Path) -> None:
        """Start and stop them, which creates their data."""
        call = Invocation(
            Command(("true",)), "", "", services=dict.fromkeys(names), service_data=data
        )
        self._alone(call, {})

    def _alone(self, call: Invocation, files: dict[str, bytes]) -> Execution:
        with scratch_dir() as folder, ExitStack() as held:
            (run_dir := RunDir(folder)).create(files)
            return self._launch(run_dir, call, held)

    def _launch(self, run_dir: RunDir, call: Invocation, held: ExitStack) -> Execution:
        settings, root, home = self.settings, self.root(run_dir), self.home(run_dir)
        network = call.fetching or settings.network
        private = self.sandbox.private_network and not network
        given, launches = self._given(run_dir, call), []
        fixed = {"HOME": given["HOME"], "TMPDIR": given["TMPDIR"]}
        if tmp_in_copy := self.has_tmp_in_copy and (run_dir.tree / ".git").is_dir():
            above = f"{root}/.git/regreen"
            fixed |= {"TMPDIR": f"{above}/tmp", "GIT_CEILING_DIRECTORIES": above}
        env = variables.merged(given, call.command.env, fixed, _TOOLS.no_stale_results)
        if call.service_data:
            site = services.Site(
                call.service_data, private, is_root() and not self.sandbox.maps_user
            )
            launches = services.launches(call.services, site, env, held)
        for launch in launches:
            env |= launch.env
        # What a job's steps put into variables opens none of this machine's files to them.
        policy = self._policy(run_dir, call, given if call.in_job else env, launches)
        policy = replace(policy, network=network)
        env = {name: variables.placed(env[name], self.checkout, root, home) for name in env}
        run_dir.launch.mkdir(exist_ok=True)
        if root != self.checkout and not call.fetching:
            env = variables.redirected(env, run_dir.launch, self.checkout, root)
        _link_into(run_dir.home, self._in_home(with_packages=not call.in_job) | call.grant.home)
        # In a file, because any user can list a process's arguments.
        script = run_dir.launch / "start.sh"
        first = f"mkdir -p {shlex.quote(env['TMPDIR'])}\n" if tmp_in_copy else ""
        script.write_bytes(
            os.fsencode(first + _script(root / call.command.directory, env, launches))
        )
        argv = [variables.placed(word, self.checkout, root, home) for word in call.command.argv]
        for folder in call.grant.superseded:
            argv = [word.replace(folder, "") for word in argv]
        inside = ["/usr/bin/env", "-i", "/bin/sh", str(script), *argv]
        served = {launch.port for launch in launches}
        granted = sorted(set(settings.host_ports) - served) if private else []
        relay, fds = held.enter_context(relayed(granted))
        return self._watch([*self.sandbox.wrap(policy), *relay, *inside], fds, run_dir, call)

    def _watch(
        self, argv: list[str], fds: list[int], run_dir: RunDir, call: Invocation
    ) -> Execution:
        limits = Limits(call.timeout or self.settings.timeout, self.settings.memory_mb)
        output = self._outputs / f"{next(self._numbers)}.log"
        chore = self.chores.pop(0) if self.chores else None
        start = time.monotonic()
        with output.open("wb") as file, parallel.waiting() if call.is_main else nullcontext():
            recording = Recording(file, run_dir.tree, self.checkout)
            code, limit = watch(argv, limits, recording, fds, chore)
            seconds = time.monotonic() - start
        if not recording.started and not limit:
            self._refuse(call.command, recording.held.decode(errors="replace"))
        timed_out = limit == "time"
        done = Execution(
            call.command, call.purpose, call.tree, code, seconds, timed_out, output, limit
        )
        if not code:
            return done
        tail = done.tail()
        if self.sandbox.mounts and _ACROSS_MOUNTS.search(tail):
            self.has_tmp_in_copy = True
        is_offline = not (call.fetching or self.settings.network)
        return replace(done, wants_network=is_offline and lacks_network(tail))

    def _refuse(self, command: Command, said: str) -> None:
        """A command that never started is not a red command."""
        if _MISSING in said:
            raise InputError(
                f"cannot run {command.argv[0]}: no such program. Install it or correct the command"
            )
        cause = " ".join(" ".join(said.strip().splitlines()[-5:]).split())
        raise InputError(f"cannot start a command in the sandbox ({self.sandbox.name}): {cause}")

    def _policy(
        self,
        run_dir: RunDir,
        call: Invocation,
        env: dict[str, str],
        launches: Sequence[services.Launch],
    ) -> Policy:
        words = re.findall(r"[\w./+@-]+", call.command.text)[:200]
        starts = [
            INTERPRETER,
            *toolchains.named_by(env),
            *toolchains.programs_in({*words, *call.command.argv[:50]}, env["PATH"]),
            *self._linked_programs(env["PATH"]),
            *self._in_home(with_packages=not call.in_job).values(),
            *call.grant.toolchains,
            *(
                layer.source
                for layer in call.grant.layers
                if not call.in_job and layer.source.is_dir()
            ),
            *(launch.program for launch in launches),
        ]
        asked = [self.checkout / Path(path).expanduser() for path in self.settings.readable]
        granted = [path for path in asked if not path.resolve().is_relative_to(self.checkout)]
        granted += [*call.grant.readable, *call.grant.home.values()]
        outside = frozenset(path for path in starts if not path.is_relative_to(run_dir.folder))
        seen = self._view(outside, frozenset(granted))
        writable = [*run_dir.parts[2:], *call.grant.writable, *filter(None, [call.service_data])]
        is_postgres = bool(launches) and "postgres" in call.services
        return Policy(
            readable=(*seen.readable, run_dir.launch, *self._history(run_dir)),
            links=seen.links,
            writable={self.root(run_dir): run_dir.tree, self.home(run_dir): run_dir.home}
            | {path: path for path in writable},
            overlays=call.overlays,
            ports=(*self.settings.host_ports, *(launch.port for launch in launches)),
            leaves_root=is_postgres and is_root(),
        )

    def _history(self, run_dir: RunDir) -> list[Path]:
        listed = run_dir.history.read_bytes() if run_dir.history.exists() else b""
        return [Path(os.fsdecode(line)) for line in listed.splitlines()]

    def _find_view(self, starts: frozenset[Path], granted: frozenset[Path]) -> View:
        needed = toolchains.needed_for(starts, self._leads)
        return view([*self._system, *needed], granted, self.checkout)


def granted_variables(run_dir: RunDir, grant: Grant, checkout: Path) -> dict[str, str]:
    places = {
        name: str(run_dir.locate(target, checkout, HOME)) for name, target in grant.places.items()
    }
    programs = (run_dir.locate(target, checkout, HOME) for target in grant.programs)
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


def _link_into(home: Path, links: dict[str, Path]) -> None:
    for name, target in links.items():
        link = home / name
        # An earlier command may have left a link of its own on the way.
        if link.parent.resolve() == link.parent:
            with suppress(OSError):
                link.parent.mkdir(parents=True, exist_ok=True)
                link.symlink_to(target)
