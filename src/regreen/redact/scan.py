"""Find secrets in bytes: Hyperscan picks the lines, and Python reads only those."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator
from functools import cache, partial

from regreen.redact import catalogue, triggers
from regreen.redact.rules import (
    COLOUR,
    DECLARED,
    RULES,
    Rule,
    Span,
    secret_group,
    spellings,
    uncoloured,
)

KEY_HEADER = re.compile(rb"-----BEGIN [A-Z0-9 ]{0,24}PRIVATE KEY(?: BLOCK)?-----")
LONGEST_KEY = 32 << 10
_MOST_KNOWN = 5000

# A full line of PEM or OpenSSH, behind a line number, a diff's mark or a quote; or a block's edge.
_BLOCK_LINE = re.compile(
    rb"""\n(?: *+\d++[:|]|[-+]|@@ [^@\n]++@@)?[ \t"']*+(?:-----(?P<edge>BEGIN|END)"""
    rb"""|(?P<body>[A-Za-z0-9+/]{64}(?:[A-Za-z0-9+/]{6})?)(?:\\n)?["', +\\\r]*+(?=\n))"""
)

Reader = Callable[[bytes], Iterator[Span]]


def scan(data: bytes, hits: triggers.Hits, known: dict[bytes, str]) -> list[Span]:
    """Spans may overlap; those of the more specific rule come first.

    `known` holds the values to mask wherever they stand, with their kinds. It gains those that
    `data` declares secret.
    """
    spans: list[Span] = []
    for trigger, ends in sorted(hits.items()):
        if trigger == triggers.PRIVATE_KEY:
            spans += _private_keys(data)
        elif trigger == triggers.SPLIT_WORD:
            spans += _in_lines(data, ends, partial(_rejoined, known))
        elif trigger < len(RULES):
            spans += _in_lines(data, ends, partial(_by_rule, RULES[trigger]))
    for start, end, kind in spans:
        if kind == DECLARED and len(known) < _MOST_KNOWN:
            known.update(dict.fromkeys(sorted(spellings(data[start:end])), kind))
    explained = {span.end + terminator for span in spans for terminator in range(3)}
    suspects = (end for each, ends in hits.items() if each >= triggers.CATALOGUE for end in ends)
    texts = catalogue.texts_near(data, [end for end in suspects if end not in explained])
    confirmed: dict[bytes, str] = {}
    for text in filter(triggers.suits_a_vendor, texts):
        for secret, kind in catalogue.secrets_in(text):
            confirmed.setdefault(secret, kind)
    return [*spans, *_occurrences(data, dict(known)), *_occurrences(data, confirmed)]


def _rejoined(known: dict[bytes, str], line: bytes) -> Iterator[Span]:
    hits = triggers.rule_hits(line)
    hits.pop(triggers.SPLIT_WORD, None)
    return iter(scan(line, hits, known))


def _occurrences(data: bytes, kinds: dict[bytes, str]) -> Iterator[Span]:
    for value, end in triggers.occurrences(data, tuple(kinds)):
        yield Span(end - len(value), end, kinds[value])


def stray_key_lines(data: bytes) -> Iterator[Span]:
    """An excerpt or a hunk may begin in mid-key, where nothing says what its lines are."""
    is_labelled = False
    for line in _BLOCK_LINE.finditer(b"\n" + data + b"\n"):
        if line["edge"]:
            is_labelled = line["edge"] == b"BEGIN"
        elif not is_labelled and re.search(rb"[g-z].*[G-Z]|[G-Z].*[g-z]", line["body"]):
            yield Span(line.start("body") - 1, line.end("body") - 1, "private-key")


def _in_lines(data: bytes, ends: list[int], read: Reader) -> Iterator[Span]:
    line_end = 0
    for end in ends:
        if end <= line_end:
            continue
        start = data.rfind(b"\n", 0, end - 1) + 1
        line_end = data.find(b"\n", end - 1) + 1 or len(data)
        for span in _through_colour(data[start:line_end], read):
            yield Span(start + span.start, start + span.end, span.kind)


def _through_colour(text: bytes, read: Reader) -> Iterator[Span]:
    """Read the text as a terminal shows it, and give places in the text as it is written."""
    if not (spans := list(read(uncoloured(text)))):
        return
    places, removed = [], [0]
    for code in COLOUR.finditer(text):
        places.append(code.start() - removed[-1])
        removed.append(removed[-1] + len(code[0]))
    for start, end, kind in spans:
        before, within = bisect_right(places, start), bisect_left(places, end)
        yield Span(start + removed[before], end + removed[within], kind)


def _by_rule(rule: Rule, line: bytes) -> Iterator[Span]:
    folded, position = line.lower(), 0
    while match := _search(rule, line, folded, position):
        start, end = match.span(secret_group(match))
        if rule.accepts(match):
            yield Span(start, end, rule.kind)
            position = match.end()
        else:  # what was turned down may hold the next name
            position = max(match.start() + 1, start, end - 256)


def _search(rule: Rule, line: bytes, folded: bytes, position: int) -> re.Match[bytes] | None:
    if not rule.opening:
        return _compiled(rule.pattern).search(line, position)
    while opening := _compiled(rule.opening).search(folded, position):
        if match := _compiled(rule.pattern).match(line, opening.start()):
            return match
        position = opening.start() + 1
    return None


@cache
def _compiled(pattern: str) -> re.Pattern[bytes]:
    return re.compile(pattern.encode())


def _private_keys(data: bytes) -> Iterator[Span]:
    headers = list(KEY_HEADER.finditer(data))
    for header, limit in zip(headers, [*(h.start() for h in headers[1:]), len(data)], strict=False):
        body = data[header.end() : min(limit, header.end() + LONGEST_KEY)]
        for start, end, kind in _through_colour(body, _key_lines):
            yield Span(header.end() + start, header.end() + end, kind)


def _key_lines(text: bytes) -> Iterator[Span]:
    """The Base64 of each line, whatever clock, quote or diff mark stands around it."""
    body, footer, _ = text.partition(b"-----END")
    # Blank out written `\n`s and diff marks, keeping every place.
    body = re.sub(rb"\\[nr]|(?<=\n)\+", lambda mark: b" " * len(mark[0]), body)
    last = 0
    for run in re.finditer(rb"[A-Za-z0-9+/=]{40,}", body):
        if body.count(b"\n", last, run.start()) > 5:
            return
        yield Span(*run.span(), "private-key")
        last = run.end()
    if last and footer and body.count(b"\n", last) <= 3:  # the short lines that end a key
        for run in re.finditer(
            rb"""(?<![^\s"'])[A-Za-z0-9+/=]{4,}(?=[\s"',+\\]*(?:\n|$))""", body[last:]
        ):
            yield Span(last + run.start(), last + run.end(), "private-key")
