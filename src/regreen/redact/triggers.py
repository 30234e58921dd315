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
# Colour inside a word, as `grep --color` leaves it, hides the word from every other trigger.
_LETTER = r"[^\W\dmKB]|-|(?:^|[^\d\[;(])[mKB]"  # and not the end of another colour code
_SPLIT_WORD = rf"(?:{_LETTER})[\w.]?\d*\.?(?:{ESCAPE})+\.?[\w-]|\d(?:{ESCAPE})+(?:\d|\w{{4}})"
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
    return any(all(_need(need).hits(text) for need in needed) for needed in fired)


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


@cache
def _rules() -> tuple[_Database, Sequence[Sequence[str]]]:
    """Every trigger, and what each vendor's rule needs besides."""
    if stored := _load("triggers"):
        return stored
    patterns, needs = zip(*catalogue.triggers(), strict=True)
    return _store("triggers", _compile([*_OWN, *patterns]), needs), needs


@cache
def _need(pattern: str) -> _Database:
    name = "need-" + hashlib.sha256(pattern.encode()).hexdigest()[:32]
    return stored[0] if (stored := _load(name)) else _store(name, _compile([pattern]))


@cache
def _version() -> bytes:
    """Changes with our rules and with either library, without the cost of importing those."""
    specs = map(importlib.util.find_spec, ("hyperscan", "kingfisher_sdk"))
    installed = [Path(spec.origin).stat().st_mtime_ns for spec in specs if spec and spec.origin]
    return hashlib.sha256(ascii((installed, _OWN, catalogue.REWRITES)).encode()).digest()


def _cache_files(name: str) -> Iterator[Path]:
    yield Path(__file__).with_name("__pycache__") / f"{name}.db"
    import platformdirs

    yield platformdirs.user_cache_path("regreen") / f"{name}.db"


def _load(name: str) -> tuple[_Database, Any] | None:
    import hyperscan

    for path in _cache_files(name):
        # It may be absent, damaged, or for another processor.
        with suppress(OSError, ValueError, hyperscan.error):
            if (stored := path.read_bytes()).startswith(_version()):
                notes, dumped = stored.removeprefix(_version()).split(b"\n", 1)
                loaded = hyperscan.loadb(dumped, hyperscan.HS_MODE_BLOCK)
                return _Database(loaded), json.loads(notes)
    return None


def _store(name: str, database: _Database, notes: object = None) -> _Database:
    import hyperscan

    content = _version() + json.dumps(notes).encode() + b"\n" + hyperscan.dumpb(database.compiled)
    for path in _cache_files(name):
        with suppress(OSError):
            path.parent.mkdir(parents=True, exist_ok=True)
            partial = path.with_suffix(f".{os.getpid()}")
            partial.write_bytes(content)
            partial.replace(path)
            break
    return database
