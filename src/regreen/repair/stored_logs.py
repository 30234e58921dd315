"""Logs into the store, and their lines out again."""

from typing import BinaryIO

from regreen.logs import clean_lines, unpacked
from regreen.redact import Redactor
from regreen.trace import RunWriter, Store


def keep_upload(store: Store, upload: BinaryIO, redactor: Redactor) -> tuple[RunWriter, str]:
    """A run that holds the log, and the log's reference. What is no log starts no run."""
    with unpacked(upload) as path, path.open("rb") as log:
        run = store.start("explain", "Explain the failure in an uploaded log", None)
        return run, run.keep(redactor.redact_stream(log))


def stored_lines(store: Store, run_id: str, log: str, first: int, last: int) -> list[str]:
    """Without clocks and colour."""
    return clean_lines(store.slice(run_id, log, first, last))
