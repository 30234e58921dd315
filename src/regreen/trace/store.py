"""The store as one tenant sees it, or as the operator does."""

import os
import re
import time
from collections.abc import Iterator, Sequence
from dataclasses import astuple, fields
from pathlib import Path
from typing import Any, Literal, NamedTuple, TypedDict, Unpack

from regreen.errors import InputError
from regreen.trace import raws
from regreen.trace.database import Database, Transaction, Warn, open_database
from regreen.trace.entries import Entry, Json, StoredRun, Summary, decode
from regreen.trace.memories import Memories
from regreen.trace.raws import Packed, Raw
from regreen.trace.writer import RunWriter, append, set_result

DAY = 24 * 60 * 60
MAX_SLICE_BYTES = 4 * 1024 * 1024
_NO_END = 2**62
_COLUMNS = ", ".join(column.name for column in fields(Summary))
_SEARCHED = " || ' ' || ".join(
    ("id", "kind", "goal", "repository", "outcome", "category", "headline", "branch", "tests")
)
_RUN_ID = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,127}")  # safe in a URL and as a file's name
_MAX_SEARCH_WORDS = 20

Condition = tuple[str, object]  # SQL with one placeholder, and its value
Facet = Literal["outcome", "repository", "branch", "category"]


class Filters(TypedDict, total=False):
    """Each matches exactly. None lets any run through."""

    outcome: str | None
    repository: str | None
    branch: str | None
    category: str | None
    since: float | None
    before: float | None


class DailyTotal(NamedTuple):
    day: int  # 0 is the first
    outcome: str
    runs: int
    seconds: float
    tokens: int
    cost: float


class UnknownRun(InputError):
    """Also another tenant's run: the two must look the same."""


def open_store(
    tenant: str | None = None, url: str | None = None, *, on_failure: Warn | None = None
) -> "Store":
    """With no tenant: the operator's view, which holds every tenant's runs.

    With `on_failure`, a store that fails says so there, and a temporary one records the run.
    """
    return Store(open_database(url or os.environ.get("REGREEN_DATABASE_URL"), on_failure), tenant)


class Store:
    """May be used from several threads at once."""

    def __init__(self, database: Database, tenant: str | None) -> None:
        self._database = database
        self.tenant = tenant
        self.memories = Memories(database, tenant or "")

    def for_tenant(self, tenant: str) -> "Store":
        """One tenant's view, on the same connections."""
        if self.tenant not in (None, tenant):
            raise ValueError("only the operator's store leads to another tenant's")
        return Store(self._database, tenant)

    def start(
        self, kind: str, goal: str, repository: str | None, id: str | None = None
    ) -> RunWriter:
        """Starting an `id` again goes on with that run, so a redelivered job makes no second.

        The first start's kind and goal stand; a later one may supply the repository.
        """
        run_id = _checked_id(id or os.urandom(6).hex())
        insert = (
            "INSERT INTO runs (id, tenant, kind, goal, repository, started)"
            " VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT DO NOTHING"
        )
        row = (run_id, self.tenant or "", kind, goal, repository or "", time.time())

        def write(tx: Transaction) -> None:
            tx.change(insert, *row)
            if not self._summary(tx, run_id).repository and repository:
                tx.change("UPDATE runs SET repository = ? WHERE id = ?", repository, run_id)

        self._database.run("write", write)
        self._database.carry_over(insert, *row)
        return RunWriter(self._database, run_id, self.load)

    def resume(self, id: str) -> RunWriter:
        """A stored run, to write more to."""
        return RunWriter(self._database, self.summary(id).id, self.load)

    def find(self, name: str) -> str:
        """The id that a person means: a whole one, the start of one, or `last`."""
        if name == "last":
            found = self.list(limit=1)
        else:
            prefix = ("id LIKE ? ESCAPE '!'", f"{_literal(name)}%")
            found = self._select([("id = ?", name)], 1) or self._select([prefix], 2)
        if not found or not name:
            raise _unknown(name)
        if len(found) > 1:
            raise InputError(f"several runs start with {name!r}: give more of the id")
        return found[0].id

    def summary(self, id: str) -> Summary:
        with self._database.transaction() as tx:
            return self._summary(tx, id)

    def load(self, id: str, after: int = 0) -> StoredRun:
        """With `after`, only the entries whose `seq` is higher: what a watcher has yet to see."""

        def read(tx: Transaction) -> tuple[Summary, Sequence[Any], Sequence[Json]]:
            summary = self._summary(tx, id)
            sql = "SELECT seq, at, type, body FROM records WHERE run = ? AND seq > ? ORDER BY seq"
            rows = tx.rows(sql, id, after)
            rows_and_result = [*rows, *tx.rows("SELECT body FROM results WHERE run = ?", id)]
            return summary, rows, raws.load_json(tx, [row[-1] for row in rows_and_result])

        summary, rows, loaded = self._database.run("read", read)
        entries = tuple(
            Entry(seq, at, decode(type_name, body))
            for (seq, at, type_name, _), body in zip(rows, loaded, strict=False)
        )
        return StoredRun(summary, entries, loaded[-1] if len(loaded) > len(rows) else None)

    def list(
        self, search: str = "", *, limit: int | None = 50, offset: int = 0, **only: Unpack[Filters]
    ) -> tuple[Summary, ...]:
        """Newest first. Each word of `search` must occur somewhere in the run's summary."""
        return self._select(_filters(search, only), _NO_END if limit is None else limit, offset)

    def counts(self, facet: Facet, search: str = "", **only: Unpack[Filters]) -> dict[str, int]:
        """How many runs each value of `facet` would leave, in place of its present one."""
        only[facet] = None
        where, values = self._where(_filters(search, only))
        sql = f"SELECT {facet}, COUNT(*) FROM runs WHERE {where} GROUP BY 1 ORDER BY 2 DESC, 1"
        with self._database.transaction() as tx:
            return dict(tx.rows(sql, *values))

    def daily(self, search: str = "", **only: Unpack[Filters]) -> Sequence[DailyTotal]:
        """Days count from `since`, or else from the epoch."""
        where, values = self._where(_filters(search, only))
        with self._database.transaction() as tx:
            # Not FLOOR, which many builds of SQLite lack.
            rows = tx.rows(
                f"SELECT CAST(ROUND((started - ?) / {DAY} - 0.499999999) AS INTEGER), outcome,"
                " COUNT(*), SUM(seconds), CAST(SUM(tokens) AS BIGINT), SUM(cost)"
                f" FROM runs WHERE {where} GROUP BY 1, 2",
                *(only.get("since") or 0, *values),
            )
        return [DailyTotal(*row) for row in rows]

    def raws(self, id: str) -> dict[str, Raw]:
        """The size and line count of all that the run has kept, by reference."""
        with self._database.transaction() as tx:
            return raws.held_by(tx, self._summary(tx, id).id)

    def read(self, id: str, ref: str, first: int = 1, last: int = _NO_END) -> Iterator[bytes]:
        """A kept log's exact bytes, in pieces. Lines count from 1 and end at LF."""
        if ref not in self.raws(id):
            raise raws.gone(ref)
        first, last = min(max(first, 1), _NO_END), min(max(last, 0), _NO_END)
        return raws.stream(self._database, ref, first, last if last >= first else 0)

    def save(self, id: str, ref: str, path: Path) -> Path:
        """A kept log as a file again."""
        with path.open("wb") as file:
            file.writelines(self.read(id, ref))
        return path

    def slice(self, id: str, ref: str, first: int, last: int) -> bytes:
        """Lines `first` to `last` of a kept log, cut off at MAX_SLICE_BYTES."""
        held = bytearray()
        for piece in self.read(id, ref, first, last):
            held += piece
            if len(held) >= MAX_SLICE_BYTES:
                break
        return bytes(held[:MAX_SLICE_BYTES])

    def restore(self, run: StoredRun, kept: Sequence[Packed]) -> None:
        """Store an exported run as this tenant's: all of it or nothing."""
        run_id, _, *rest = astuple(run.summary)
        row = (_checked_id(run_id), self.tenant or "", *rest)
        marks = ", ".join("?" * len(row))
        with self._database.transaction("exclusive") as tx:
            sql = f"INSERT INTO runs ({_COLUMNS}) VALUES ({marks}) ON CONFLICT DO NOTHING"
            if not tx.change(sql, *row):
                raise InputError(f"run {run_id} is already stored: delete it to import it again")
            for packed in kept:
                raws.attach(tx, run_id, packed)
            append(tx, run_id, [(entry.at, entry.record) for entry in run.entries])
            if run.result is not None:
                set_result(tx, run_id, run.result)

    def delete(self, *ids: str) -> None:
        """Remove runs, what was learnt from them, and every raw that no other run holds."""
        with self._database.transaction("exclusive") as tx:
            _delete(tx, [self._summary(tx, run_id).id for run_id in ids])
        self._database.scrub()

    def expire(self, days: float, repository: str | None = None) -> int:
        """Delete the runs, of one repository or all, idle for `days`. Returns how many."""
        cutoff = time.time() - days * DAY
        # The first is indexed.
        idle = [("started < ?", cutoff), ("started + seconds + waited < ?", cutoff)]
        where, values = self._where([*idle, *_filters("", {"repository": repository})])
        due = f"SELECT id FROM runs WHERE {where}"
        # Most calls find none, and need no lock.
        if not self._database.run("read", lambda tx: tx.row(f"{due} LIMIT 1", *values)):
            return 0
        with self._database.transaction("exclusive") as tx:
            ids = [row[0] for row in tx.rows(due, *values)]
            _delete(tx, ids)
        self._database.scrub()
        return len(ids)

    def _summary(self, tx: Transaction, run_id: str) -> Summary:
        where, values = self._where([("id = ?", run_id)])
        if row := tx.row(f"SELECT {_COLUMNS} FROM runs WHERE {where}", *values):
            return Summary(*row)
        raise _unknown(run_id)

    def _select(
        self, conditions: Sequence[Condition], limit: int, offset: int = 0
    ) -> tuple[Summary, ...]:
        where, values = self._where(conditions)
        sql = f"SELECT {_COLUMNS} FROM runs WHERE {where} ORDER BY started DESC LIMIT ? OFFSET ?"
        with self._database.transaction() as tx:
            rows = tx.rows(sql, *values, min(limit, _NO_END), min(offset, _NO_END))
        return tuple(Summary(*row) for row in rows)

    def _where(self, conditions: Sequence[Condition]) -> tuple[str, Sequence[object]]:
        """Every query of `runs` goes through here, which is what keeps tenants apart."""
        if self.tenant is not None:
            conditions = [("tenant = ?", self.tenant), *conditions]
        return " AND ".join(sql for sql, _ in conditions) or "TRUE", [v for _, v in conditions]


def _filters(search: str, only: Filters) -> list[Condition]:
    if unknown := only.keys() - Filters.__optional_keys__:  # the names go into SQL
        raise TypeError(f"runs cannot be filtered by {min(unknown)!r}")
    dates = {"since": "started >= ?", "before": "started < ?"}
    words = re.sub(r"(?i)\bnot\s+fixed\b", "not_fixed", search).split()[:_MAX_SEARCH_WORDS]
    return [
        *((dates.get(key, f"{key} = ?"), v) for key, v in only.items() if v is not None),
        *map(_matching, words),
    ]


def _matching(word: str) -> Condition:
    if word.lower() == "fixed":  # as text, it is also found in its opposite
        return "outcome = ?", "fixed"
    return f"LOWER({_SEARCHED}) LIKE LOWER(?) ESCAPE '!'", f"%{_literal(word)}%"


def _literal(text: str) -> str:
    return re.sub(r"[!%_]", r"!\g<0>", text[:1000])


def _delete(tx: Transaction, ids: Sequence[str]) -> None:
    refs = {ref for run_id in ids for ref in raws.held_by(tx, run_id)}
    for run_id in ids:
        tx.change("DELETE FROM runs WHERE id = ?", run_id)
    raws.drop_unheld(tx, refs)


def _checked_id(run_id: str) -> str:
    if not _RUN_ID.fullmatch(run_id):
        raise InputError(f"{run_id!r} is no run id: use up to 128 letters, digits, '.', '_' or '-'")
    return run_id


def _unknown(name: str) -> UnknownRun:
    return UnknownRun(f"no stored run is called {name!r}: see 'regreen runs list'")
