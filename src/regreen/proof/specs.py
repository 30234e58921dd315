"""A test that contradicts a document is for a person to settle.

Code can see two forms: the document gives the value that the code gave, or the patch replaces a
number that the document states. A model may notice others, and stops by itself.
"""

import re
from collections.abc import Iterator
from decimal import Decimal
from itertools import islice

from regreen.ecosystems.roles import is_check_path, is_document
from regreen.evidence import Evidence, Finding
from regreen.frozen import frozen
from regreen.locate.documents import find_specs
from regreen.locate.excerpts import read_range
from regreen.locate.located import Located
from regreen.proof.originals import replaced_lines
from regreen.repo.trees import Tree

_NUMBER = re.compile(r"(?<![\w.])(\d+(?:\.\d+)?)(?!\w|\.\d)(\s*(?:%|percent))?")
_WORD = re.compile(r"[A-Z]?[a-z]{3,}|[A-Z]{3,}\d*")
_KEYWORDS = frozenset({"return", "const", "export", "self", "this", "public", "static", "final"})
_HISTORY = re.compile(r"change|history|news|release|archive|legacy|deprecated|vendor", re.I)
_MAX_DOCUMENTS, _MAX_BYTES = 500, 200_000
# Shorter values, such as 0 or 42, turn up in prose by chance.
_DISTINCT = re.compile(r"""["']?(?P<value>(?=.*\d)[\w.,%$/-]{3,40})["']?""")


@frozen
class Dispute:
    subject: str
    claims: dict[str, str]  # by source


def spec_dispute(tree: Tree, evidence: Evidence, located: Located) -> Dispute | None:
    """A section about the failing case gives the value that the code gave, and not the test's."""
    failure = evidence.failures[0] if evidence.failures else None
    actual = failure and failure.expected and _DISTINCT.fullmatch(failure.actual or "")
    if not failure or not actual:
        return None
    tests = [read_range(tree, unit.path, unit.lines) for unit in located.units if not unit.depth]
    if any(_line_with(actual["value"], test.text) for test in tests):
        return None  # it is one of the inputs, which a spec's example would name as well
    sections = find_specs(tree, evidence)
    if any(_line_with(failure.expected or "", each.text) for each in sections):
        return None
    for section in sections:
        if line := _line_with(actual["value"], section.text):
            test = failure.tests[0] if failure.tests else "the test"
            claims = {test: f"expect {failure.expected}", section.path: line}
            return Dispute(f"what {test} should get (the code gives {failure.actual})", claims)
    return None


def _line_with(value: str, numbered: str) -> str | None:
    pattern = re.compile(rf"(?<![\w.,]){re.escape(value.strip(chr(34) + chr(39)))}(?![\w]|[.,]\d)")
    lines = (re.sub(r"^ *\d+[:|]? ", "", line) for line in numbered.split("\n"))
    return next((line.strip() for line in lines if pattern.search(line)), None)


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
