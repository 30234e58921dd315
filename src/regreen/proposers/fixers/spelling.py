"""A spelling fix is safe in prose. In a name or a string it would change what the program does."""

import ast
import re
from contextlib import suppress
from itertools import zip_longest

_PROSE = re.compile(r"(?i)(\.(md|mdx|rst|adoc|txt)|(^|/)(readme|changelog|contributing|notice))$")
_NOT_PROSE = re.compile(r"(?i)requirements|constraints|cmakelists|fixture|testdata|snapshot")
_HASH_COMMENTS = (".py", ".pyi", ".sh", ".rb", ".yml", ".yaml", ".toml", ".cfg", "Makefile")
_CODE = rb"""(?:[^"'`\\]|\\.|"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*')*?"""
_AFTER_HASH = re.compile(_CODE + rb"(?:^|\s)#")
_AFTER_SLASHES = re.compile(rb"\s*\* |" + _CODE + rb"(?:^|\s)(?://|/\*(?!.*\*/))")


def prose_only(path: str, before: bytes, after: bytes) -> bytes:
    """`after`, with every change outside documents, comments and docstrings undone."""
    if _PROSE.search(path) and not _NOT_PROSE.search(path):
        return after
    old, new = before.splitlines(keepends=True), after.splitlines(keepends=True)
    if len(old) != len(new):
        return before
    comment = _AFTER_HASH if path.endswith(_HASH_COMMENTS) else _AFTER_SLASHES
    docstrings, other_strings = _string_lines(before) if path.endswith(".py") else (set(), set())

    def is_prose(number: int, was: bytes, now: bytes) -> bool:
        unchanged = was[
            : next(n for n, pair in enumerate(zip_longest(was, now)) if pair[0] != pair[1])
        ]
        return number in docstrings or (
            number not in other_strings and bool(comment.match(unchanged))
        )

    pairs = enumerate(zip(old, new, strict=True), start=1)
    return b"".join(now if now != was and is_prose(n, was, now) else was for n, (was, now) in pairs)


def _string_lines(source: bytes) -> tuple[set[int], set[int]]:
    """The lines of docstrings, and those inside other strings that span lines."""
    docstrings: set[int] = set()
    others: set[int] = set()
    lines = source.splitlines()
    with suppress(SyntaxError, ValueError):
        for node in ast.walk(ast.parse(source)):
            if isinstance(node, ast.Constant | ast.JoinedStr):
                others.update(range(node.lineno + 1, (node.end_lineno or 0) + 1))
            elif isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant):
                shares_a_line = bool(lines[node.lineno - 1][: node.col_offset].strip())
                docstrings.update(range(node.lineno + shares_a_line, (node.end_lineno or 0) + 1))
    return docstrings, others
