"""The stop rule for a test that contradicts a document.

Only one form of it can be decided by code: to please the test, the patch replaces a number that
a document states about the same thing. A model may notice others, and stops by itself.
"""

import re
from collections.abc import Iterator
from decimal import Decimal
from itertools import islice

from regreen.ecosystems.roles import is_check_path, is_document
from regreen.evidence import Evidence, Finding
from regreen.proof.originals import replaced_lines
from regreen.repo.trees import Tree

_NUMBER = re.compile(r"(?<![\w.])(\d+(?:\.\d+)?)(?!\w|\.\d)(\s*(?:%|percent))?")
_WORD = re.compile(r"[A-Z]?[a-z]{3,}|[A-Z]{3,}\d*")
_KEYWORDS = frozenset({"return", "const", "export", "self", "this", "public", "static", "final"})
_HISTORY = re.compile(r"change|history|news|release|archive|legacy|deprecated|vendor", re.I)
_MAX_DOCUMENTS, _MAX_BYTES = 500, 200_000


def conflicts(red: Tree, patched: Tree, evidence: Evidence) -> list[Finding]:
    edits = list(_changed_numbers(red, patched)) if evidence.category == "test" else []
    current = (p for p in red.entries if is_document(p) and not _HISTORY.search(p))
    documents = red.read_many(islice(current, _MAX_DOCUMENTS), _MAX_BYTES) if edits else {}
    return [
        Finding("spec", document, number, _message(line, path, old, new), "ask", "spec_conflict")
        for document, content in documents.items()
        for number, line in enumerate(content.decode(errors="replace").split("\n"), start=1)
        for path, subject, old, new in edits
        if old in (stated := _numbers(line)) and new not in stated and subject & _words(line)
    ]


def _changed_numbers(red: Tree, patched: Tree) -> Iterator[tuple[str, set[str], Decimal, Decimal]]:
    for path in red.changed_paths(patched):
        if is_check_path(path) or is_document(path):
            continue
        for _, removed, added in replaced_lines(red, patched, path):
            for old, new in zip(removed.split("\n"), added.split("\n"), strict=False):
                gone, come = _numbers(old) - _numbers(new), _numbers(new) - _numbers(old)
                is_only_a_number = _NUMBER.sub("", old) == _NUMBER.sub("", new)
                if is_only_a_number and len(gone) == len(come) == 1 and not gone & {0, 1}:
                    yield path, _words(old) - _KEYWORDS, gone.pop(), come.pop()


def _numbers(line: str) -> set[Decimal]:
    found = _NUMBER.findall(line)
    return {Decimal(n) for n, _ in found} | {Decimal(n) / 100 for n, percent in found if percent}


def _words(line: str) -> set[str]:
    return {word.lower() for word in _WORD.findall(line)}


def _message(line: str, path: str, old: Decimal, new: Decimal) -> str:
    return f'it says "{line.strip()[:160]}", but the test needs {old} changed to {new} in {path}'
