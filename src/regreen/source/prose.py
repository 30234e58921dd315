"""The parts of a file that are written for people: documents, comments and docstrings."""

import re
from itertools import zip_longest

from regreen.ecosystems.language import language_of
from regreen.ecosystems.roles import is_document, is_manifest, is_script, is_test_path
from regreen.source.symbols import syntax_tree

_NOT_PROSE = re.compile(r"(?i)lists\.txt$|fixture|testdata|snapshot")
_HASH_COMMENTS = (".sh", ".yml", ".yaml", ".toml", ".cfg")
_CODE = r"""(?m)^(?:[^"'`\\\n]|\\.|"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*')*?(?<!\S)"""
# A sentence that is handed over as a reason, as help or to a log. Nothing computes with it.
_MESSAGE = re.compile(
    r"""(?:(?:reason|help|description|help_text)\s*[=:]|\b(?:log\w*|LOG\w*|console)\.\w+\()\s*"""
    r"""(["'])(?P<text>(?:[^"'{}%$\s]+ ){3}[^"'{}%$\n]*)\1"""
)
_AFTER_HASH = re.compile(_CODE + r"(#.*)")
_AFTER_SLASHES = re.compile(_CODE + r"((?://|/\*(?!.*\*/)).*)|^[ \t]*(\* .*)")


def prose_spans(path: str, text: str) -> list[range]:
    """Offsets in `text`, in order. A comment's markers and a docstring's quotes are inside."""
    language, root = language_of(path), syntax_tree(path, text)
    if language and root:
        rules = [{"kind": kind} for kind in language.comments] + list(language.docstrings)
        spans = (node.range() for node in root.find_all({"rule": {"any": rules}}))  # type: ignore[call-overload]
        return [range(span.start.index, span.end.index) for span in spans]
    if is_document(path) or (path.endswith(".txt") and not is_test_path(path)):
        return [] if _NOT_PROSE.search(path) or is_manifest(path) else [range(len(text))]
    comment = _AFTER_HASH if path.endswith(_HASH_COMMENTS) or is_script(path) else _AFTER_SLASHES
    return [range(*found.span(found.lastindex or 0)) for found in comment.finditer(text)]


def prose_only(path: str, before: bytes, after: bytes) -> bytes:
    """`after`, less each changed line that changes anything but prose or a message."""
    old, new = (side.decode(errors="surrogateescape").split("\n") for side in (before, after))
    if len(old) != len(new):
        return before
    text, kept, start = "\n".join(old), [], 0
    spans = [*prose_spans(path, text), *(range(*m.span("text")) for m in _MESSAGE.finditer(text))]
    for was, now in zip(old, new, strict=True):
        kept.append(now if now == was or _within(spans, start, was, now) else was)
        start += len(was) + 1
    return "\n".join(kept).encode(errors="surrogateescape")


def _within(spans: list[range], start: int, was: str, now: str) -> bool:
    def same(one: str, other: str) -> int:
        return next(n for n, (a, b) in enumerate(zip_longest(one, other)) if a != b)

    first, end = start + same(was, now), start + len(was) - same(was[::-1], now[::-1])
    return any(span.start <= first <= span.stop and end <= span.stop for span in spans)
