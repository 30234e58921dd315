"""Logs, output and long texts: whole, compressed, stored once, and readable by line.

Each is cut into parts that are compressed alone and know how many newlines precede them, so a
slice unpacks only the parts that it touches.
"""

import hashlib
import io
import json
import sys
from collections.abc import Callable, Iterable, Iterator
from typing import IO, Any

from regreen.errors import InputError
from regreen.frozen import frozen
from regreen.text import count_newlines
from regreen.threads import map_ahead
from regreen.trace.database import Database, Transaction
from regreen.trace.entries import Json

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

__all__ = ["zstd"]

PART_BYTES = 1024 * 1024
# A table that fits the processor's first cache is a tenth faster, for 4% more bytes.
_FAST: dict[int, int] = {
    zstd.CompressionParameter.compression_level: 1,
    zstd.CompressionParameter.hash_log: 12,
}
# For the full parts of a large log: a fifth less time, for a third more bytes.
_FASTER = _FAST | {zstd.CompressionParameter.compression_level: -3}


@frozen
class Raw:
    ref: str  # the SHA-256 of its bytes
    size: int
    lines: int


@frozen
class Packed:
    """Compressed and waiting in `spool`, so that storing it holds the write lock only briefly."""

    raw: Raw
    parts: tuple[tuple[int, int], ...]  # each one's compressed size and its count of newlines
    spool: IO[bytes]


def pack(chunks: Iterable[bytes], spool: IO[bytes]) -> Packed:
    digest, size, parts, unended = hashlib.sha256(), 0, [], False

    def compress(part: bytes) -> tuple[bytes, bytes]:
        return part, zstd.compress(part, options=_FAST if len(part) < PART_BYTES else _FASTER)

    for part, compressed in map_ahead(compress, _parts(chunks), threads=2):
        digest.update(part)
        parts.append((spool.write(compressed), count_newlines(part)))
        size += len(part)
        unended = not part.endswith(b"\n")
    lines = sum(newlines for _, newlines in parts) + unended
    return Packed(Raw(digest.hexdigest(), size, lines), tuple(parts), spool)


def _parts(chunks: Iterable[bytes]) -> Iterator[bytes]:
    """Small chunks are joined and large ones cut. One of about the right size is not copied."""
    held: list[bytes] = []
    size = 0
    for chunk in chunks:
        for start in range(0, len(chunk), 2 * PART_BYTES):
            held.append(chunk[start : start + 2 * PART_BYTES])
            size += len(held[-1])
            if size >= PART_BYTES:
                yield b"".join(held)
                held, size = [], 0
    if held:
        yield b"".join(held)


def attach(tx: Transaction, run_id: str, packed: Packed) -> None:
    raw = packed.raw
    new = "INSERT INTO raws VALUES (?, ?, ?) ON CONFLICT DO NOTHING"
    if tx.change(new, raw.ref, raw.size, raw.lines):
        packed.spool.seek(0)
        before = 0
        for number, (size, newlines) in enumerate(packed.parts):
            row = (raw.ref, number, before, before + newlines, packed.spool.read(size))
            tx.change("INSERT INTO raw_parts VALUES (?, ?, ?, ?, ?)", *row)
            before += newlines
    tx.change("INSERT INTO run_raws VALUES (?, ?) ON CONFLICT DO NOTHING", run_id, raw.ref)


def held_by(tx: Transaction, run_id: str) -> dict[str, Raw]:
    sql = "SELECT ref, size, lines FROM run_raws JOIN raws USING (ref) WHERE run = ? ORDER BY ref"
    return {row[0]: Raw(*row) for row in tx.rows(sql, run_id)}


def whole(tx: Transaction, ref: str) -> bytes:
    rows = tx.rows("SELECT data FROM raw_parts WHERE ref = ? ORDER BY part", ref)
    return b"".join(zstd.decompress(data) for (data,) in rows)


def stream(database: Database, ref: str, first: int, last: int) -> Iterator[bytes]:
    """The bytes of lines `first` to `last`, a part at a time. No transaction spans a `yield`."""
    with database.transaction() as tx:
        touched = tx.rows(
            "SELECT part, newlines_before, newlines_through FROM raw_parts"
            " WHERE ref = ? AND newlines_through >= ? AND newlines_before < ? ORDER BY part",
            *(ref, first - 1, last),
        )
    for part, before, through in touched:
        with database.transaction() as tx:
            row = tx.row("SELECT data FROM raw_parts WHERE ref = ? AND part = ?", ref, part)
        if row is None:
            raise gone(ref)
        data = zstd.decompress(row[0])
        end = _after_newlines(data, last - before) if through >= last else len(data)
        yield data[_after_newlines(data, first - 1 - before) : end]


def _after_newlines(data: bytes, count: int) -> int:
    return len(data) - len(data.split(b"\n", count)[-1]) if count > 0 else 0


def gone(ref: str) -> InputError:
    return InputError(f"the run holds no raw output {ref}: see 'regreen runs show ID --json'")


def drop_unheld(tx: Transaction, refs: Iterable[str]) -> None:
    for ref in refs:
        sql = "DELETE FROM raws WHERE ref = ? AND NOT EXISTS (SELECT 1 FROM run_raws WHERE ref = ?)"
        tx.change(sql, ref, ref)


_LONG = 512
# Every string of a body starts with one of these, so no text can pass for a reference.
_LITERAL, _REFERENCE = "=", "@"


def dump_json(tx: Transaction, run_id: str, values: list[Json]) -> list[str]:
    """Long strings are stored as raws, so an excerpt that a hundred runs share is kept once."""
    packed: dict[str, Packed] = {}

    def shorten(text: str) -> str:
        if len(text) < _LONG:
            return _LITERAL + text
        one = pack([text.encode("utf-8", "surrogatepass")], io.BytesIO())
        packed[one.raw.ref] = one
        return _REFERENCE + one.raw.ref

    dumped = [json.dumps(_map_strings(value, shorten), separators=(",", ":")) for value in values]
    for ref in sorted(packed):  # in one order, so that two writers cannot deadlock
        attach(tx, run_id, packed[ref])
    return dumped


def load_json(tx: Transaction, dumped: list[str]) -> list[Json]:
    texts: dict[str, str] = {}

    def restore(text: str) -> str:
        if text.startswith(_LITERAL):
            return text[1:]
        if text not in texts:
            texts[text] = whole(tx, text[1:]).decode("utf-8", "surrogatepass")
        return texts[text]

    return [_map_strings(json.loads(body), restore) for body in dumped]


def _map_strings(value: Any, convert: Callable[[str], str]) -> Any:
    if isinstance(value, str):
        return convert(value)
    if isinstance(value, dict):
        return {key: _map_strings(inner, convert) for key, inner in value.items()}
    if isinstance(value, list | tuple):
        return [_map_strings(inner, convert) for inner in value]
    return value
