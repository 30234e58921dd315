"""Writing one run. Every call commits, so a run that is killed stays readable."""

import tempfile
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict

from regreen.errors import InputError
from regreen.trace import raws, telemetry
from regreen.trace.database import Database, Transaction
from regreen.trace.entries import Feedback, Handover, Json, Record, StoredRun, ToolCall

UNFINISHED = "unfinished"
_HEADLINE_CHARACTERS = 300
_TESTS_CHARACTERS = 8000


class RunWriter:
    """May be used from several threads at once."""

    def __init__(
        self, database: Database, run_id: str, load: Callable[[str, int], StoredRun]
    ) -> None:
        self._database = database
        self._load = load
        self.id = run_id

    def add(self, *records: Record) -> None:
        """Several records given together cost one transaction."""
        now = time.time()

        def write(tx: Transaction) -> None:
            append(tx, self.id, [(now, record) for record in records])
            for record in records:
                _summarise(tx, self.id, record, now)

        self._database.run("write", write)

    def keep(self, chunks: Iterable[bytes]) -> str:
        """Store a log or an output of any size, and return its raw reference."""
        with tempfile.SpooledTemporaryFile(4 * raws.PART_BYTES) as spool:
            packed = raws.pack(chunks, spool)

            def write(tx: Transaction) -> None:
                _advance(tx, self.id, 0)
                raws.attach(tx, self.id, packed)

            self._database.run("write", write)
        return packed.raw.ref

    def finish(self, result: Json) -> None:
        """`result` is the command's JSON, or `{"error": message}`."""
        outcome = result.get("outcome") or ("error" if "error" in result else "done")
        if outcome == "done" and "brief" in result:
            outcome = "retry" if result.get("retry") else "explained"

        def write(tx: Transaction) -> int:
            earlier = tx.row("SELECT last_seq FROM results WHERE run = ?", self.id)
            set_result(tx, self.id, result)
            _set_outcome(tx, self.id, outcome)
            _describe(tx, self.id, result)
            return int(earlier[0]) if earlier else 0

        already_sent = self._database.run("write", write)
        if telemetry.is_configured():
            # A resumed run has already sent what came before its first result.
            telemetry.export(self._load(self.id, already_sent))

    def load(self) -> StoredRun:
        """All that it holds so far."""
        return self._load(self.id, 0)

    def reopen(self) -> None:
        """Mark a stopped run as going on. Its result stays readable until `finish` replaces it."""
        with self._database.transaction("write") as tx:
            _set_outcome(tx, self.id, UNFINISHED)


def append(tx: Transaction, run_id: str, timed: Sequence[tuple[float, Record]]) -> None:
    first = _advance(tx, run_id, len(timed))
    dumped = raws.dump_json(tx, run_id, [asdict(record) for _, record in timed])
    for seq, ((at, record), body) in enumerate(zip(timed, dumped, strict=True), start=first):
        tx.change("INSERT INTO records VALUES (?, ?, ?, ?, ?)", run_id, seq, at, record.type, body)


def set_result(tx: Transaction, run_id: str, result: Json) -> None:
    last_seq = _advance(tx, run_id, 0) - 1
    tx.change("DELETE FROM results WHERE run = ?", run_id)
    (body,) = raws.dump_json(tx, run_id, [result])
    tx.change("INSERT INTO results VALUES (?, ?, ?)", run_id, last_seq, body)


def _set_outcome(tx: Transaction, run_id: str, outcome: str) -> None:
    """A run's clock stands still for as long as it has a result."""
    now = time.time()
    sql = "UPDATE runs SET waited = ? - started - seconds WHERE id = ? AND outcome <> ?"
    tx.change(sql, now, run_id, UNFINISHED)
    sql = "UPDATE runs SET outcome = ?, seconds = ? - started - waited WHERE id = ?"
    tx.change(sql, outcome, now, run_id)


def _advance(tx: Transaction, run_id: str, count: int) -> int:
    """Lock the run, and reserve `count` record numbers starting at the one returned."""
    if not tx.change("UPDATE runs SET last_seq = last_seq + ? WHERE id = ?", count, run_id):
        raise InputError(f"run {run_id} was deleted while it ran: start it again")
    return int(tx.row("SELECT last_seq FROM runs WHERE id = ?", run_id)[0]) - count + 1


def _summarise(tx: Transaction, run_id: str, record: Record, now: float) -> None:
    """Keep the run's line in the history current, so that listing never reads records."""
    if not isinstance(record, Feedback):
        sql = "UPDATE runs SET seconds = ? - started - waited WHERE id = ? AND outcome = ?"
        tx.change(sql, now, run_id, UNFINISHED)
    if isinstance(record, ToolCall) and (usage := record.usage):
        sql = "UPDATE runs SET tokens = tokens + ?, cost = cost + ? WHERE id = ?"
        tx.change(sql, usage.input_tokens + usage.output_tokens, usage.cost or 0.0, run_id)
    if isinstance(record, Handover) and isinstance(evidence := record.data.get("evidence"), dict):
        _describe(tx, run_id, evidence)
    if isinstance(record, Handover) and (branch := record.data.get("branch")):
        tx.change("UPDATE runs SET branch = ? WHERE id = ? AND branch = ''", branch, run_id)


def _describe(tx: Transaction, run_id: str, evidence: Json) -> None:
    """The first failure that a run meets names it."""
    if failures := evidence.get("failures"):
        headline = " ".join(failures[0].get("message", "").split())[:_HEADLINE_CHARACTERS]
        names = dict.fromkeys(name for failure in failures for name in failure.get("tests", ()))
        tests = "\n".join(names)[:_TESTS_CHARACTERS]
        sql = "UPDATE runs SET category = ?, headline = ?, tests = ? WHERE id = ? AND category = ''"
        tx.change(sql, evidence.get("category") or "", headline, tests, run_id)
