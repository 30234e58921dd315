"""Transactions on SQLite or Postgres, in the SQL that both speak.

The drivers are used directly: importing SQLAlchemy takes longer than the rest of an `explain`.
"""

import fcntl
import os
import re
import sqlite3
import weakref
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, Literal, Protocol, TypeVar

from regreen.errors import InputError, RegreenError, ServiceError, require_extra
from regreen.frozen import frozen
from regreen.scratch import scratch_dir
from regreen.settings import home

# Writers may run side by side. An exclusive transaction runs with no other writer.
Mode = Literal["read", "write", "exclusive"]
Warn = Callable[[str], None]
T = TypeVar("T")

MIGRATIONS = Path(__file__).with_name("migrations")
_IDLE_CONNECTIONS = 8
_UNSTORABLE = re.compile("[\0\ud800-\udfff]")  # neither database takes these in a text column


class StoreFailure(InputError):
    """The store is damaged, full, out of reach or too new."""


class DatabaseDown(ServiceError):
    pass


class Backend(Protocol):
    error: type[Exception]
    placeholder: str
    has_version: str

    def connect(self) -> Any: ...
    def is_open(self, connection: Any) -> bool: ...
    def begin(self, mode: Mode) -> str: ...
    def scrub(self, connection: Any) -> None: ...
    def explain(self, error: Exception) -> RegreenError | None: ...


class Sqlite:
    error: type[Exception] = sqlite3.DatabaseError
    placeholder = "?"
    has_version = "SELECT 1 FROM sqlite_master WHERE name = 'schema_version'"

    def __init__(self, path: Path) -> None:
        self.path = path

    def connect(self) -> sqlite3.Connection:
        with self._created():
            connection = sqlite3.connect(
                self.path, timeout=120, isolation_level=None, check_same_thread=False
            )
            connection.executescript(
                "PRAGMA page_size = 8192;"  # in a new store: large logs need half the writes
                "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;"
                "PRAGMA foreign_keys = ON; PRAGMA secure_delete = ON;"
            )
        return connection

    @contextmanager
    def _created(self) -> Iterator[None]:
        """A private file, and a lock: SQLite does not wait its turn to switch to WAL."""
        try:
            self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        except (FileExistsError, NotADirectoryError) as error:
            raise StoreFailure(
                f"{self.path.parent} is not a directory: point REGREEN_HOME at one"
            ) from error
        folder = os.open(self.path.parent, os.O_RDONLY)
        try:
            fcntl.flock(folder, fcntl.LOCK_EX)
            if not self.path.exists():
                self.path.touch(mode=0o600)
            yield
        finally:
            os.close(folder)

    def is_open(self, connection: sqlite3.Connection) -> bool:
        return True

    def begin(self, mode: Mode) -> str:
        return "BEGIN" if mode == "read" else "BEGIN IMMEDIATE"

    def scrub(self, connection: sqlite3.Connection) -> None:
        # secure_delete misses the copies that a page keeps of rows that have moved out of it.
        connection.executescript("VACUUM; PRAGMA wal_checkpoint(TRUNCATE);")

    def explain(self, error: Exception) -> RegreenError | None:
        if type(error) not in (sqlite3.OperationalError, sqlite3.DatabaseError):
            return None
        return StoreFailure(
            f"cannot use the store {self.path} ({error}): check the file and its disk, "
            "or point REGREEN_HOME elsewhere"
        )


class Postgres:
    placeholder = "%s"
    has_version = (
        "SELECT 1 FROM pg_tables"
        " WHERE tablename = 'schema_version' AND schemaname = current_schema()"
    )

    def __init__(self, url: str) -> None:
        require_extra("service", "psycopg")
        import psycopg

        self._driver = psycopg
        self.error: type[Exception] = psycopg.Error
        try:
            given = psycopg.conninfo.conninfo_to_dict(url)
        except psycopg.Error:  # its message would quote the password
            raise _bad_url() from None
        self._options: dict[str, Any] = {"connect_timeout": 10, **given}

    def connect(self) -> Any:
        return self._driver.connect(autocommit=True, **self._options)

    def is_open(self, connection: Any) -> bool:
        with suppress(self.error):  # the server may have restarted since its last use
            connection.execute("")
        return not connection.closed

    def begin(self, mode: Mode) -> str:
        lock = "hashtext('regreen.trace')"
        return {
            "read": "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY",
            "write": f"BEGIN; SELECT pg_advisory_xact_lock_shared({lock})",
            "exclusive": f"BEGIN; SELECT pg_advisory_xact_lock({lock})",
        }[mode]

    def scrub(self, connection: Any) -> None:
        connection.execute("VACUUM runs, results, records, raws, raw_parts, run_raws, memories")

    def explain(self, error: Exception) -> RegreenError | None:
        errors = self._driver.errors
        if not isinstance(error, errors.OperationalError | errors.InsufficientPrivilege):
            return None
        cause = str(error).partition("\n")[0]
        return DatabaseDown(f"the database failed ({cause}): check REGREEN_DATABASE_URL")


@frozen
class Transaction:
    connection: Any
    placeholder: str

    def change(self, sql: str, *values: object) -> int:
        """Returns how many rows it touched."""
        return int(self._execute(sql, values).rowcount)

    def rows(self, sql: str, *values: object) -> list[Any]:
        return list(self._execute(sql, values).fetchall())

    def row(self, sql: str, *values: object) -> Any:
        return next(iter(self.rows(sql, *values)), None)

    def _execute(self, sql: str, values: Sequence[object]) -> Any:
        storable = [_UNSTORABLE.sub("\ufffd", v) if isinstance(v, str) else v for v in values]
        return self.connection.execute(sql.replace("?", self.placeholder), storable)


class Database:
    """Safe to share between threads: each transaction has a connection to itself."""

    def __init__(self, backend: Backend, on_failure: Warn | None = None) -> None:
        """With `on_failure`, a database that fails gives way to a temporary one."""
        self._backend = backend
        self._on_failure = on_failure
        self._idle: list[Any] = []
        self._essential: list[tuple[str, tuple[object, ...]]] = []
        weakref.finalize(self, _close_all, self._idle)
        self._surviving(self._migrate)

    def run(self, mode: Mode, work: Callable[[Transaction], T]) -> T:
        """One transaction, which is repeated if the temporary database takes over."""

        def attempt() -> T:
            with self.transaction(mode) as tx:
                return work(tx)

        return self._surviving(attempt)

    def carry_over(self, sql: str, *values: object) -> None:
        """A row that the temporary database would need, such as that of a run under way."""
        if self._on_failure:
            self._essential.append((sql, values))

    def _surviving(self, attempt: Callable[[], T]) -> T:
        try:
            return attempt()
        except (StoreFailure, DatabaseDown, OSError) as error:
            warn, self._on_failure = self._on_failure, None
            if warn is None:
                raise
            warn(f"this run is not stored: {error}")
        _close_all(self._idle)
        held = ExitStack()
        weakref.finalize(self, held.close)
        self._backend = Sqlite(held.enter_context(scratch_dir()) / "runs.db")
        self._migrate()
        with self.transaction("write") as tx:
            for sql, values in self._essential:
                tx.change(sql, *values)
        return attempt()

    @contextmanager
    def transaction(self, mode: Mode = "read") -> Iterator[Transaction]:
        with self._connection() as connection:
            connection.execute(self._backend.begin(mode))
            yield Transaction(connection, self._backend.placeholder)
            connection.execute("COMMIT")

    def scrub(self) -> None:
        """Clear what deleted rows left in free pages and the journal."""
        with self._connection() as connection:
            self._backend.scrub(connection)

    @contextmanager
    def _connection(self) -> Iterator[Any]:
        connection = None
        try:
            connection = self._take_idle() or self._backend.connect()
            yield connection
            if len(self._idle) < _IDLE_CONNECTIONS:
                self._idle.append(connection)
                connection = None
        except self._backend.error as error:
            if explained := self._backend.explain(error):
                raise explained from error
            raise
        finally:
            if connection:
                connection.close()  # which rolls back whatever it had begun

    def _take_idle(self) -> Any:
        with suppress(IndexError):
            while not self._backend.is_open(connection := self._idle.pop()):
                connection.close()
            return connection
        return None

    def _migrate(self) -> None:
        scripts = sorted(MIGRATIONS.glob("*.sql"))
        with self.transaction() as tx:
            version = self._version(tx)
        if version > len(scripts):
            raise StoreFailure(
                f"the store has schema {version}, and this regreen knows {len(scripts)}: upgrade it"
            )
        if version == len(scripts):
            return
        with self.transaction("exclusive") as tx:
            tx.change("CREATE TABLE IF NOT EXISTS schema_version (version INTEGER PRIMARY KEY)")
            done = self._version(tx)  # again: another process may have been first
            for number, script in enumerate(scripts[done:], start=done + 1):
                for statement in script.read_text(encoding="utf-8").split(";\n"):
                    tx.change(statement)
                tx.change("INSERT INTO schema_version VALUES (?)", number)

    def _version(self, tx: Transaction) -> int:
        if not tx.row(self._backend.has_version):
            return 0
        return int(tx.row("SELECT COALESCE(MAX(version), 0) FROM schema_version")[0])


def open_database(url: str | None, on_failure: Warn | None = None) -> Database:
    if not url:
        return Database(Sqlite(home() / "runs.db"), on_failure)
    scheme, _, rest = url.partition("://")
    if scheme == "sqlite" and rest.startswith("/") and rest != "/":
        return Database(Sqlite(Path(rest[1:]).absolute()), on_failure)
    if scheme in ("postgres", "postgresql", "postgresql+psycopg"):
        return Database(Postgres(f"postgresql://{rest}"), on_failure)
    raise _bad_url()


def _bad_url() -> InputError:
    return InputError(
        "REGREEN_DATABASE_URL is not understood: "
        "write postgresql://USER:PASSWORD@HOST/NAME or sqlite:///PATH"
    )


def _close_all(connections: list[Any]) -> None:
    while connections:
        connections.pop().close()
