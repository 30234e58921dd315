"""Throwaway Postgres and Redis. They start inside the sandbox, around each command."""

import os
import re
import shlex
import shutil
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from urllib.parse import unquote, urlsplit

from regreen.errors import InputError
from regreen.frozen import frozen
from regreen.scratch import scratch_dir
from regreen.workspace.mounts import duplicate, move
from regreen.workspace.ports import claimed
from regreen.workspace.sandboxes.policy import NOBODY, PYTHON

_AS_NOBODY = (
    f"import os, sys; os.setgroups([]); os.setgid({NOBODY}); os.setuid({NOBODY}); "
    "os.execv(sys.argv[1], sys.argv[1:])"
)
_POSTGRES_PLACES = ("usr/lib/postgresql/*/bin", "usr/pgsql-*/bin", "opt/homebrew/opt/postgres*/bin")
_POSTGRES_OPTIONS = (
    "-c listen_addresses=127.0.0.1 -c unix_socket_directories= -c fsync=off "
    "-c full_page_writes=off -c shared_buffers=32MB -c dynamic_shared_memory_type=mmap"
)


@frozen
class Launch:
    """How one service runs around one command."""

    program: Path
    port: int
    start: str  # shell; returns when the service answers
    stop: str
    env: dict[str, str]


@frozen
class Site:
    """Where services run."""

    folder: Path  # their data, kept from one command to the next in the same copy
    private_network: bool
    switch_user: bool  # the command is really root, which Postgres refuses to be


def kind_of(image: str) -> str | None:
    """The service that stands in for a container's image, if this machine has its programs."""
    name = image.partition(":")[0].rpartition("/")[2]
    if re.fullmatch(r"postgres(ql)?|postgis|pgvector|timescale\S*", name):
        return "postgres" if _postgres_programs() else None
    return "redis" if re.match(r"redis|valkey", name) and _redis_server() else None


def usual_port(name: str) -> int:
    return {"postgres": 5432, "redis": 6379}[name]


def launches(
    ports: Mapping[str, int | None], site: Site, env: Mapping[str, str], held: ExitStack
) -> list[Launch]:
    """`held` keeps their ports from other commands, so it must stay open while they run."""
    starts = {"postgres": _postgres, "redis": _redis}
    wanted = {name: port or usual_port(name) for name, port in ports.items()}
    if not site.private_network:
        wanted = {name: held.enter_context(claimed(port)) for name, port in wanted.items()}
    return [starts[name](site, port, env) for name, port in wanted.items()]


def _postgres(site: Site, port: int, env: Mapping[str, str]) -> Launch:
    if (programs := _postgres_programs()) is None:
        raise InputError("the postgres service needs pg_ctl: install PostgreSQL, or put it on PATH")
    folder = site.folder / "postgres"
    if not os.path.lexists(folder):
        folder.mkdir()
        if site.switch_user:
            os.chown(folder, NOBODY, NOBODY)
    data, log = folder / "data", folder / "log"
    user = [*PYTHON, "-c", _AS_NOBODY] if site.switch_user else []

    def call(name: str, *words: object) -> str:
        return "LC_ALL=C " + shlex.join([*user, str(programs / name), *map(str, words)])

    urls = _redirected(env, r"postgres(ql)?(\+\w+)?|postgis|psql", port)
    roles, databases = _named(env, urls)
    statements = [f"CREATE ROLE {_quoted(role)} SUPERUSER LOGIN" for role in roles]
    statements += [f"CREATE DATABASE {_quoted(database)}" for database in databases]
    create = call("initdb", "-D", data, "-U", "postgres", "-A", "trust", "-E", "UTF8", "--no-sync")
    made = shlex.quote(str(site.folder / "postgres-made"))
    options = f"-p {port} {_POSTGRES_OPTIONS}"
    start = f"{{ test -e {made} || {{ {create} && : >{made}; }}; }} && "
    start += f"{{ {call('pg_ctl', 'start', '-w', '-D', data, '-l', log, '-o', options)}"
    start += f" || {{ {shlex.join(['tail', '-n', '5', str(log)])}; false; }}; }}"
    if statements:  # one that exists already is no failure
        asks = [word for statement in statements for word in ("-c", statement)]
        where = f"host=127.0.0.1 port={port} user=postgres dbname=postgres sslmode=disable"
        start += f" && {{ {call('psql', '-X', where, *asks)} || :; }}"
    database = env.get("POSTGRES_DB") or env.get("PGDATABASE") or "postgres"
    defaults = {
        "PGUSER": "postgres",
        "DATABASE_URL": f"postgresql://postgres:postgres@127.0.0.1:{port}/{database}",
    }
    here = _addresses(env, ("PG", "POSTGRES_"), port) | {"PGHOST": "127.0.0.1", "PGPORT": str(port)}
    stop = call("pg_ctl", "stop", "-m", "fast", "-D", data)
    return Launch(programs / "pg_ctl", port, start, stop, _unset(defaults, env) | urls | here)


def _redis(site: Site, port: int, env: Mapping[str, str]) -> Launch:
    if (found := _redis_server()) is None:
        raise InputError("the redis service needs redis-server: install it, or put it on PATH")
    client = shlex.join([found.removesuffix("server") + "cli", "-p", str(port)])
    server = [found, "--port", str(port), "--bind", "127.0.0.1", "--dir", str(site.folder)]
    start = (
        f"{shlex.join([*server, '--save', ''])} >/dev/null & "
        f'until [ "$({client} ping)" = PONG ]; do kill -0 $! || exit; sleep 0.02; done'
    )
    urls = _redirected(env, "redis", port)
    variables = _unset({"REDIS_URL": f"redis://127.0.0.1:{port}/0"}, env) | urls
    variables |= _addresses(env, ("REDIS_",), port)
    return Launch(Path(found), port, start, f"{client} shutdown save", variables)


def _redis_server() -> str | None:
    return shutil.which("redis-server") or shutil.which("valkey-server")


def _postgres_programs() -> Path | None:
    if found := shutil.which("pg_ctl"):
        return Path(found).resolve().parent
    for pattern in _POSTGRES_PLACES:
        if installed := sorted(Path("/").glob(f"{pattern}/pg_ctl")):
            return installed[-1].parent
    return None


def _redirected(env: Mapping[str, str], schemes: str, port: int) -> dict[str, str]:
    """Variables that hold such a URL, pointed at the throwaway service."""
    url = re.compile(rf"(?P<start>(?:{schemes})://(?:[^/]*@)?)[^/?@]*(?P<rest>[/?].*|)")
    matches = {name: url.fullmatch(value) for name, value in env.items()}
    return {name: f"{m['start']}127.0.0.1:{port}{m['rest']}" for name, m in matches.items() if m}


def _unset(defaults: Mapping[str, str], env: Mapping[str, str]) -> dict[str, str]:
    return {name: value for name, value in defaults.items() if name not in env}


def _addresses(env: Mapping[str, str], prefixes: tuple[str, ...], port: int) -> dict[str, str]:
    here = {"HOST": "127.0.0.1", "PORT": str(port)}
    return {f"{p}{end}": here[end] for p in prefixes for end in here if f"{p}{end}" in env}


def _named(env: Mapping[str, str], urls: Mapping[str, str]) -> tuple[list[str], list[str]]:
    """The roles and the databases that the variables expect to exist."""
    roles = {env.get(name) for name in ("PGUSER", "POSTGRES_USER", "DB_USER", "DATABASE_USER")}
    databases = {
        env.get(name) for name in ("PGDATABASE", "POSTGRES_DB", "DB_NAME", "DATABASE_NAME")
    }
    for url in urls.values():
        with suppress(ValueError):
            roles.add(unquote(urlsplit(url).username or ""))
            databases.add(unquote(urlsplit(url).path[1:]))
    return _new(roles), _new(databases)


def _new(names: set[str | None]) -> list[str]:
    return sorted(name for name in names if name and name != "postgres")


def _quoted(identifier: str) -> str:
    return '"' + identifier.replace('"', '""') + '"'


class ServiceData:
    """Each copy's services start from the same new database, which is made only once."""

    def __init__(self, start: Callable[[Iterable[str], Path], None], folder: Path) -> None:
        self._start = start
        self._folder = folder

    @contextmanager
    def fresh(self, names: Iterable[str], loaded: Path | None) -> Iterator[Path]:
        """`loaded` is what a job's set-up left in them."""
        template = loaded or self._folder / "-".join(sorted(names))
        if not template.exists():
            with _reachable_folder() as folder:
                (folder / "data").mkdir(mode=0o755)
                self._start(names, folder / "data")
                if not template.exists():
                    move(folder / "data", template)
        with _reachable_folder() as folder:
            duplicate(template, folder / "data")
            yield folder / "data"


@contextmanager
def _reachable_folder() -> Iterator[Path]:
    """Under root, Postgres runs as another user."""
    with scratch_dir() as folder:
        for step in (folder.parent, folder):
            step.chmod(0o711)
        yield folder
