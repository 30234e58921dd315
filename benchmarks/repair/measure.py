"""What a first context holds and costs, beside pasting the log and the files."""

import difflib
import re
from collections.abc import Iterator
from dataclasses import dataclass

from rs_bpe.bpe import openai

from .seed import Seeded


@dataclass(frozen=True)
class ContextFigures:
    tokens: int
    pasted_tokens: int
    missing: tuple[str, ...] | None  # faulty lines that it lacks; None if no line is at fault


def measure(seeded: Seeded, context: str) -> ContextFigures:
    faulty = [] if seeded.case.lock else list(faulty_lines(seeded))
    missing = [f"{path}:{n}" for path, n in faulty if not _shows(context, seeded, path, n)]
    log = seeded.log.read_text()
    named = {path for path in seeded.red if re.search(rf"\b{re.escape(path)}\"?(:|, line)", log)}
    files = [seeded.red[path].decode() for path in named | {path for path, _ in faulty}]
    pasted = sum(map(_tokens, [log, *files]))
    return ContextFigures(_tokens(context), pasted, tuple(missing) if faulty else None)


def faulty_lines(seeded: Seeded) -> Iterator[tuple[str, int]]:
    """The lines that the fault wrote; where it only deleted, the line above the gap."""
    for path in sorted({edit.path for edit in seeded.case.fault}):
        meant, red = (files[path].decode().split("\n") for files in (seeded.meant, seeded.red))
        for action, _, _, start, end in difflib.SequenceMatcher(None, meant, red).get_opcodes():
            if action != "equal":
                yield from ((path, n) for n in range(start + 1, end + 1) or [start])


def _shows(context: str, seeded: Seeded, path: str, number: int) -> bool:
    """A line that has twins in its file counts only under its own number, or as a diff's line."""
    source = seeded.red[path].decode()
    line = source.split("\n")[number - 1].strip()
    if source.count(line) == 1:
        return path in context and line in context
    return bool(re.search(rf"(?m)^(\s*{number}\W|\+)\s*{re.escape(line)}$", context))


def _tokens(text: str) -> int:
    return int(openai.o200k_base().count(text))
