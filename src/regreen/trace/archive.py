"""A whole run as one JSON document, to move it to another store."""

import base64
import io
import json
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import IO, Any

from jinja2 import UndefinedError
from pydantic import TypeAdapter

from regreen.errors import InputError
from regreen.settings import MAX_LOG_BYTES
from regreen.trace import raws
from regreen.trace.entries import RECORD_TYPES, Entry, Handover, Json, StoredRun, Summary
from regreen.trace.pages import standalone_page
from regreen.trace.raws import zstd
from regreen.trace.store import Store
from regreen.trace.story import Story, tell

FORMAT = "regreen-run/1"
MAX_ARCHIVE_BYTES = 512 * 1024**2
MAX_UNPACKED_BYTES = 2 * MAX_LOG_BYTES
_PORTABLE_FLAGS = ("model", "rounds", "repeats", "timeout", "allow")
_YEAR_3000 = 32_503_680_000
_BAD_SHAPE = (LookupError, TypeError, ValueError, AttributeError, ArithmeticError, RecursionError)


def export_run(store: Store, run_id: str) -> Json:
    """The run as `runs show --json` has it, plus each raw as base64 of zstd."""
    kept = {ref: _encoded(store.read(run_id, ref)) for ref in store.raws(run_id)}
    return {"format": FORMAT, **store.load(run_id).as_json(), "raws": kept}


def import_run(store: Store, path: Path) -> str:
    """Store the run in `path`, whole or not at all, and return its id."""
    document = _read(path)
    with ExitStack() as spools:
        try:
            run = _parse(document)
            kept, room = [], MAX_UNPACKED_BYTES
            for ref, encoded in document["raws"].items():
                spool = spools.enter_context(tempfile.SpooledTemporaryFile(raws.PART_BYTES))
                kept.append(_unpack(ref, encoded, spool, room))
                room -= kept[-1].raw.size
            run = _disarmed(run)
            if missing := run.references() - document["raws"].keys():
                raise ValueError(f"it lacks the raw output {min(missing)}")
            # Hand-overs and results are free-form, so showing them is the test of their shape.
            TypeAdapter(Story).validate_python(asdict(tell(run)))
            standalone_page(run, lambda *_: b"")
        except (*_BAD_SHAPE, UndefinedError, EOFError, zstd.ZstdError) as error:
            cause = " ".join(f"{type(error).__name__}: {error}".split())[:200]
            raise InputError(f"{path} is damaged ({cause}): export the run again") from error
        store.restore(run, kept)
    return run.summary.id


def _encoded(pieces: Iterator[bytes]) -> str:
    compressor = zstd.ZstdCompressor()
    packed = b"".join(map(compressor.compress, pieces)) + compressor.flush()
    return base64.b64encode(packed).decode()


def _read(path: Path) -> Json:
    advice = "make one with 'regreen runs export ID --format json'"
    with path.open("rb") as file:
        content = file.read(MAX_ARCHIVE_BYTES + 1)
    if len(content) > MAX_ARCHIVE_BYTES:
        raise InputError(f"{path} is over the limit of 512 MB for an exported run")
    try:
        document = json.loads(content)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not JSON ({error}): {advice}") from error
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise InputError(f"{path} is not a run in the format {FORMAT}: {advice}")
    return document


def _parse(document: Json) -> StoredRun:
    adapters: dict[str, TypeAdapter[Any]] = {n: TypeAdapter(t) for n, t in RECORD_TYPES.items()}
    summary = TypeAdapter(Summary).validate_python({**document, "id": document["run"]})
    entries = tuple(
        Entry(seq, float(fields["at"]), adapters[fields["type"]].validate_python(fields))
        for seq, fields in enumerate(document["records"], start=1)
    )
    numbers = [value for value in asdict(summary).values() if not isinstance(value, str)]
    if not all(abs(n) < _YEAR_3000 for n in [*numbers, *(entry.at for entry in entries)]):
        raise ValueError("a time or a figure is out of range")
    return StoredRun(summary, entries, TypeAdapter(Json | None).validate_python(document["result"]))


def _disarmed(run: StoredRun) -> StoredRun:
    """Resumed, a run takes its flags from its last `collect`. Another machine's must choose no
    program or address, and open no sandbox."""
    collected = run.step("collect") or {}
    flags = collected.get("request", {}).get("flags", {})
    if not any(value for name, value in flags.items() if name not in _PORTABLE_FLAGS):
        return run
    kept = {name: value for name, value in flags.items() if name in _PORTABLE_FLAGS}
    step = Handover("collect", collected | {"request": collected["request"] | {"flags": kept}})
    last = run.entries[-1]
    return replace(run, entries=(*run.entries, Entry(last.seq + 1, last.at, step)))


def _unpack(ref: str, encoded: str, spool: IO[bytes], room: int) -> raws.Packed:
    def pieces(file: io.BufferedIOBase) -> Iterator[bytes]:
        for piece in iter(partial(file.read, raws.PART_BYTES), b""):
            if file.tell() > room:
                raise ValueError("its logs unpack to over 4 GB")
            yield piece

    with zstd.ZstdFile(io.BytesIO(base64.b64decode(encoded, validate=True))) as file:
        packed = raws.pack(pieces(file), spool)
    if packed.raw.ref != ref:
        raise ValueError(f"the raw output {ref} does not match its hash")
    return packed
