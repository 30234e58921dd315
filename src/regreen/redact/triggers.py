"""One Hyperscan database of every rule, which picks the few lines that are worth reading.

Compiling it takes seconds, so it is cached on disk, beside the bytecode where that is writable.
"""

import hashlib
import importlib.util
import json
import os
import threading
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

from regreen.redact import catalogue
from regreen.redact.rules import ESCAPE, RULES

# Below these, a trigger's number is an index into RULES; from CATALOGUE on, it is a vendor's.
PRIVATE_KEY, MASK, SPLIT_WORD, CATALOGUE = range(len(RULES), len(RULES) + 4)
# Colour inside a word, as `grep --color` leaves it, hides the word from every other trigger. The
# letter before it is not the end of another colour code.
_SPLIT_WORD = rf"(?:^|[^\d\[;(])[A-Za-z_-](?:{ESCAPE})+[\w-]"
_OWN = (*(rule.trigger for rule in RULES), "PRIVATE KEY", r"\[REDACTED:", _SPLIT_WORD)

Hits = dict[int, list[int]]  # for each pattern that matched, where its matches end


class _Database:
    def __init__(self, compiled: Any) -> None:
        self.compiled = compiled
        self._own = threading.local()  # each thread needs its own scratch space

    def hits(self, data: bytes) -> Hits:
        import hyperscan

        hits: Hits = {}

        def note(number: int, _start: int, end: int, _flags: int, _context: object) -> None:
            hits.setdefault(number, []).append(end)

        if not hasattr(self._own, "scratch"):
            self._own.scratch = hyperscan.Scratch(self.compiled)
        self.compiled.scan(data, match_event_handler=note, scratch=self._own.scratch)
        return hits


def rule_hits(data: bytes) -> Hits:
    return _rules()[0].hits(data)


def suits_a_vendor(text: bytes) -> bool:
    """If not, the catalogue would find nothing: and it takes longer to load than a log to read."""
    database, needs = _rules()
    fired = (needs[each - CATALOGUE] for each in database.hits(text) if each >= CATALOGUE)
    return any(all(_compiled((need,)).hits(text) for need in needed) for needed in fired)


def occurrences(data: bytes, values: tuple[bytes, ...]) -> Iterator[tuple[bytes, int]]:
    """Each value that occurs, with where it ends."""
    hits = _literals(values).hits(data) if values else {}
    return ((values[number], end) for number, ends in hits.items() for end in ends)


@lru_cache(maxsize=8)
def _literals(values: tuple[bytes, ...]) -> _Database:
    return _compile(["".join(f"\\x{byte:02x}" for byte in value) for value in values])


def _compile(patterns: Sequence[str]) -> _Database:
    import hyperscan

    database = hyperscan.Database()
    expressions = [pattern.encode() for pattern in patterns]
    database.compile(expressions=expressions, ids=list(range(len(patterns))))
    return _Database(database)


_compiled = cache(_compile)


@cache
def _rules() -> tuple[_Database, Sequence[Sequence[str]]]:
    """Every trigger, and what each vendor's rule needs besides."""
    import hyperscan

    key = _version()
    for path in _cache_files():
        # It may be absent, damaged, or for another processor.
        with suppress(OSError, ValueError, hyperscan.error):
            if (stored := path.read_bytes()).startswith(key):
                needs, dumped = stored.removeprefix(key).split(b"\n", 1)
                loaded = hyperscan.loadb(dumped, hyperscan.HS_MODE_BLOCK)
                return _Database(loaded), json.loads(needs)
    patterns, needed = zip(*catalogue.triggers(), strict=True)
    database = _compile([*_OWN, *patterns])
    _store(key + json.dumps(needed).encode() + b"\n" + hyperscan.dumpb(database.compiled))
    return database, needed


def _version() -> bytes:
    """Changes with our rules and with either library, without the cost of importing those."""
    specs = map(importlib.util.find_spec, ("hyperscan", "kingfisher_sdk"))
    installed = [Path(spec.origin).stat().st_mtime_ns for spec in specs if spec and spec.origin]
    return hashlib.sha256(ascii((installed, _OWN, catalogue.REWRITES)).encode()).digest()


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
