"""One Hyperscan database of every rule, which picks the few lines that are worth reading.

Compiling it takes seconds, so it is cached on disk, beside the bytecode where that is writable.
"""

import hashlib
import importlib.util
import os
import threading
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

from regreen.redact import catalogue
from regreen.redact.rules import RULES

PRIVATE_KEY, CATALOGUE = len(RULES), len(RULES) + 1  # below these, an index into RULES
_OWN = (*(rule.trigger for rule in RULES), "PRIVATE KEY")
_SCANNING = threading.Lock()  # a database has one scratch space


def rule_hits(data: bytes) -> dict[int, list[int]]:
    """For each trigger that fired, where its matches end."""
    with _SCANNING:
        return _hits(_rules(), data)


def occurrences(data: bytes, values: tuple[bytes, ...]) -> Iterator[tuple[bytes, int]]:
    """Each value that occurs, with where it ends."""
    with _SCANNING:
        hits = _hits(_literals(values), data) if values else {}
    return ((values[number], end) for number, ends in hits.items() for end in ends)


def _hits(database: Any, data: bytes) -> dict[int, list[int]]:
    hits: dict[int, list[int]] = {}

    def note(trigger: int, _start: int, end: int, _flags: int, _context: object) -> None:
        hits.setdefault(trigger, []).append(end)

    database.scan(data, match_event_handler=note)
    return hits


@lru_cache(maxsize=8)
def _literals(values: tuple[bytes, ...]) -> Any:
    patterns = ["".join(f"\\x{byte:02x}" for byte in value) for value in values]
    return _compiled(patterns, range(len(values)))


def _compiled(patterns: Sequence[str], ids: Sequence[int]) -> Any:
    import hyperscan

    database = hyperscan.Database()
    database.compile(expressions=[pattern.encode() for pattern in patterns], ids=list(ids))
    return database


@cache
def _rules() -> Any:
    import hyperscan

    key = _version()
    for path in _cache_files():
        with suppress(OSError, hyperscan.error):  # absent, damaged, or for another processor
            if (stored := path.read_bytes()).startswith(key):
                database = hyperscan.loadb(stored.removeprefix(key), hyperscan.HS_MODE_BLOCK)
                database.scratch = hyperscan.Scratch(database)
                return database
    vendors = catalogue.triggers()
    database = _compiled([*_OWN, *vendors], [*range(len(_OWN)), *[CATALOGUE] * len(vendors)])
    _store(key + hyperscan.dumpb(database))
    return database


def _version() -> bytes:
    """Changes with our rules and with either library, without the cost of importing those."""
    specs = map(importlib.util.find_spec, ("hyperscan", "kingfisher_sdk"))
    installed = [Path(spec.origin).stat().st_mtime_ns for spec in specs if spec and spec.origin]
    parts = (installed, _OWN, catalogue.TOKEN_START, catalogue.TOKEN_END)
    return hashlib.sha256(ascii(parts).encode()).digest()


def _cache_files() -> Iterator[Path]:
    yield Path(__file__).with_name("__pycache__") / "triggers.db"
    import platformdirs

    yield platformdirs.user_cache_path("regreen") / "triggers.db"


def _store(content: bytes) -> None:
    for path in _cache_files():
        with suppress(OSError):
            path.parent.mkdir(parents=True, exist_ok=True)
            partial = path.with_suffix(f".{os.getpid()}")
            partial.write_bytes(content)
            partial.replace(path)
            return
