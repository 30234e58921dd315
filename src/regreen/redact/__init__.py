"""Mask secrets, and leave every other byte and every line number as it was."""

import copy
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import count
from typing import IO, NamedTuple

from regreen.errors import InputError
from regreen.frozen import frozen
from regreen.redact import triggers
from regreen.redact.rules import DECLARATION, Span, secret_values, uncoloured
from regreen.redact.scan import KEY_HEADER, LONGEST_KEY, scan, stray_key_lines
from regreen.threads import map_ahead

__all__ = ["DECLARATION", "MASK", "Redactor", "Secret", "last_words"]

MASK = re.compile(r"\[REDACTED:[a-z0-9-]+:\d+#(\d{1,9})\]")
_MASK = re.compile(MASK.pattern.encode())
_BLOCK = 1 << 20
_LONGEST_LINE = 16 << 20


@frozen
class Secret:
    """Where a secret is. It never holds the value."""

    kind: str
    line: int
    length: int
    mask: str


class _Searched(NamedTuple):
    """What can be found out about a text without a redactor, and so on another core."""

    data: bytes
    starred: bytes  # masks already in the text are no material for a rule
    masks: list[re.Match[bytes]]
    hits: triggers.Hits


class Redactor:
    """Turns each secret into `[REDACTED:kind:length#number]`, the same one every time.

    The number counts secrets as they are met. A digest would let a reader confirm a guessed
    password. A pattern's group named `secret`, if it has one, is the part to mask.
    Every pass uses every rule, so `thorough` makes no difference.
    """

    def __init__(
        self,
        patterns: Sequence[str] = (),
        environ: Mapping[str, str] = os.environ,
        *,
        thorough: bool = False,
    ) -> None:
        self._patterns = [_compiled(pattern) for pattern in patterns]
        self._known = dict.fromkeys(secret_values(environ), "environment")
        self._masks: dict[bytes, bytes] = {}
        self._numbers: set[int] = set()

    def including(self, patterns: Sequence[str]) -> "Redactor":
        """A redactor with more patterns, which gives each secret the same mask as this one."""
        wider = copy.copy(self)
        wider._patterns = [*self._patterns, *map(_compiled, patterns)]
        return wider

    def redact(self, text: str, *, thorough: bool = False) -> str:
        masked = self._masked(_searched(text.encode(errors="surrogatepass")), is_excerpt=True)
        return masked.decode(errors="surrogatepass")

    def redact_stream(self, source: IO[bytes]) -> Iterator[bytes]:
        return map(self._masked, map_ahead(_searched, _blocks(source), threads=2))

    def find(self, text: str) -> list[Secret]:
        """What `redact` masks, but for stray lines that may as well be a certificate's."""
        data = text.encode(errors="surrogatepass")
        found, line, position = [], 1, 0
        for start, end, kind in self._spans(_searched(data), is_excerpt=False):
            line += data.count(b"\n", position, start)
            position = start
            found.append(
                Secret(kind, line, end - start, self._mask(kind, data[start:end]).decode())
            )
        return found

    def _masked(self, searched: _Searched, is_excerpt: bool = False) -> bytes:
        data, pieces, position = searched.data, [], 0
        for start, end, kind in self._spans(searched, is_excerpt):
            pieces += [data[position:start], self._mask(kind, data[start:end])]
            position = end
        return b"".join([*pieces, data[position:]])

    def _spans(self, searched: _Searched, is_excerpt: bool) -> list[Span]:
        _, data, masks, hits = searched
        self._numbers.update(int(mask[1]) for mask in masks)
        spans = scan(data, hits, self._known)
        if is_excerpt:
            spans += stray_key_lines(data)
        for pattern in self._patterns:
            spans += _matches(pattern, data)
        return list(_outside(_merged(spans), masks)) if spans else []

    def _mask(self, kind: str, written: bytes) -> bytes:
        secret = uncoloured(written)
        if secret not in self._masks:
            number = next(n for n in count(len(self._numbers) + 1) if n not in self._numbers)
            self._numbers.add(number)
            self._masks[secret] = f"[REDACTED:{kind}:{len(secret)}#{number}]".encode()
        return self._masks[secret]


def last_words(said: str, length: int = 300) -> str:
    """The end of a program's complaint, on one line. Masked first: no rule knows half a secret."""
    return " ".join(Redactor().redact(said).split())[-length:]


def _searched(data: bytes) -> _Searched:
    hits = triggers.rule_hits(data)
    if not (masks := list(_MASK.finditer(data)) if triggers.MASK in hits else []):
        return _Searched(data, data, masks, hits)
    starred = _MASK.sub(lambda mask: b"*" * len(mask[0]), data)
    return _Searched(data, starred, masks, triggers.rule_hits(starred))


def _compiled(pattern: str) -> re.Pattern[str]:
    try:
        return re.compile(pattern, re.MULTILINE)
    except re.error as error:
        raise InputError(
            f"the redact pattern {pattern!r} is not a regular expression ({error}): correct it"
        ) from error


def _matches(pattern: re.Pattern[str], data: bytes) -> Iterator[Span]:
    """A user's pattern reads characters, and gives one span of bytes for each line it covers."""
    text = data.decode(errors="surrogateescape")
    group = "secret" if "secret" in pattern.groupindex else 0
    characters = offset = 0
    for match in pattern.finditer(text):
        if not match[group]:
            continue
        offset += len(text[characters : match.start(group)].encode(errors="surrogateescape"))
        characters = match.start(group)
        for line in re.finditer(rb"[^\r\n]+", match[group].encode(errors="surrogateescape")):
            yield Span(offset + line.start(), offset + line.end(), "custom")


def _merged(spans: list[Span]) -> list[Span]:
    """Overlapping spans become one; of those that start together, the first found names it."""
    merged: list[Span] = []
    for span in sorted(spans, key=lambda span: span.start):
        if merged and span.start < merged[-1].end:
            merged[-1] = merged[-1]._replace(end=max(span.end, merged[-1].end))
        else:
            merged.append(span)
    return merged


def _outside(spans: list[Span], masks: list[re.Match[bytes]]) -> Iterator[Span]:
    """What is left of each span once the masks already in the text are taken out."""
    index = 0
    for start, end, kind in spans:
        while index < len(masks) and masks[index].start() < end:
            mask = masks[index]
            if start < mask.start():
                yield Span(start, mask.start(), kind)
            start = max(start, mask.end())
            if mask.end() > end:
                break
            index += 1
        if start < end:
            yield Span(start, end, kind)


def _blocks(source: IO[bytes]) -> Iterator[bytes]:
    pending = b""
    while block := source.read(_BLOCK):
        pending += block + source.readline(_BLOCK)  # most blocks then need no cut
        if cut := _safe_cut(pending):
            yield pending[:cut]
            pending = pending[cut:]
    if pending:
        yield pending


def _safe_cut(data: bytes) -> int:
    """The latest place that splits neither a line nor a private key; 0 to read on."""
    cut = data.rfind(b"\n") + 1
    if len(data) - cut > _LONGEST_LINE:
        return max(data.rfind(b" ") + 1, len(data) - _BLOCK)
    headers = list(KEY_HEADER.finditer(data, max(cut - LONGEST_KEY, 0), cut))
    if headers and data.find(b"-----END", headers[-1].end(), cut) < 0:
        return data.rfind(b"\n", 0, headers[-1].start()) + 1
    return cut
