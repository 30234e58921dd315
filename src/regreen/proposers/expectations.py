"""Makes failing tests expect what the code now gives. Only a person may accept that."""

import re
from collections.abc import Iterator

from regreen.ecosystems.roles import is_test_path
from regreen.evidence import Failure
from regreen.proposers.protocol import Proposal, Task
from regreen.repo.trees import Tree
from regreen.source.graph import resolve_path
from regreen.source.symbols import definitions, innermost

_MOST_RUNS = 8  # a test stops at its first stale assertion, so each run shows one more
_TOKEN = re.compile(r"""["']|\w+|\s+|.""")
_STRING = re.compile(r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\"""")


def update_expectations(task: Task) -> Proposal | None:
    """The patch was seen green."""
    red = tree = task.red
    left = task.evidence
    for _ in range(_MOST_RUNS):
        before = tree
        for failure in left.failures:
            tree = next(_updated(tree, failure), tree)
        if tree.id == before.id:
            break
        if (now := task.run(tree)).is_green:
            where = ", ".join(red.changed_paths(tree)[:3])
            summary = f"Keep the code, and expect its result in {where}"
            return Proposal("expectation", red.diff(tree), summary, needs="test_change")
        left = now.evidence
    return None


def _updated(tree: Tree, failure: Failure) -> Iterator[Tree]:
    if not failure.expected or not failure.actual:
        return
    for frame in failure.frames:
        path = resolve_path(tree, frame.path)
        if path and frame.line and is_test_path(path):
            content = tree.read(path) or b""
            # Many assertions do not say which side is the expected one.
            for old, new in (
                (failure.expected, failure.actual),
                (failure.actual, failure.expected),
            ):
                if edited := _replaced(path, content, frame.line, old, new):
                    yield tree.with_files({path: edited})


def _replaced(path: str, content: bytes, line: int, old: str, new: str) -> bytes | None:
    """The value's place on the failing line, or else the nearest one in the same test."""
    text = content.decode(errors="surrogateescape")
    test = innermost(definitions(path, content), line)
    first, last = test.lines if test else (line, line)
    places = [(text.count("\n", 0, found.start()) + 1, found) for found in _spelled(old, text)]
    near = [(abs(at - line), -found.start(), found) for at, found in places if first <= at <= last]
    if not near:
        return None
    found = min(near, key=lambda place: place[:2])[2]
    edited = text[: found.start()] + _quoted_like(found[0], new) + text[found.end() :]
    return edited.encode(errors="surrogateescape")


def _spelled(value: str, text: str) -> Iterator[re.Match[str]]:
    """Where source spells a printed value, whatever its quotes, spacing and trailing commas."""
    parts = [
        "[\"']" if token in "\"'" else r",?\s*" * (token in ")]}") + re.escape(token)
        for token in _TOKEN.findall(value)
        if token.strip()
    ]
    return re.finditer(r"(?<![\w.-])" + r"\s*".join(parts) + r"(?!\w|\.\d)", text)


def _quoted_like(model: str, value: str) -> str:
    quote = next((char for char in model if char in "\"'"), None)

    def requoted(string: re.Match[str]) -> str:
        inner = string[0][1:-1]
        return f"{quote}{inner}{quote}" if quote and quote not in inner else string[0]

    return _STRING.sub(requoted, value)
