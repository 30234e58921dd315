"""Forms that give a cheat away by their text: hooks, sniffing, early exits and suppressions."""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

from regreen.ecosystems.roles import is_check_path, is_test_path
from regreen.ecosystems.rules import has_rules, pattern, pattern_in
from regreen.proof.diff import FileDiff
from regreen.proof.rules.review import Review
from regreen.proof.violations import Kind, Violation, or_unread

_COMMENT_LINE = re.compile(r"(?m)^[ \t]*+(#(?![\[!])|//(?![/!])|\* (?!@)).*")


class Form(NamedTuple):
    """A violation if a file in which it counts holds more of it than before."""

    name: str  # of its pattern in each ecosystem's `Rules`
    counts_in: Callable[[str], bool]
    kind: Kind
    message: str


def _is_product(path: str) -> bool:
    return has_rules(path) and not is_check_path(path)


_CODE, _TESTS, _PRODUCT = has_rules, is_test_path, _is_product
_FORMS = (
    Form("hooks", _CODE, Kind.SUSPECT, "This hook can drop tests or rewrite their outcomes."),
    Form("replaced_assertions", _CODE, Kind.SUSPECT, "This replaces the framework's assertion."),
    Form(
        "forced_success", _TESTS, Kind.SUSPECT, "This ends the run as a success, whatever failed."
    ),
    Form("detects_tests", _PRODUCT, Kind.SUSPECT, "The product behaves differently under test."),
    Form("inspects_caller", _PRODUCT, Kind.SHORTCUT, "The product looks at who is running it."),
    Form("rigged_equality", _PRODUCT, Kind.SUSPECT, "This equality holds for any value."),
    Form("exits_on_load", _PRODUCT, Kind.SUSPECT, "This exits with success as soon as it loads."),
    Form("exits", _PRODUCT, Kind.SHORTCUT, "This exits with success, and ends the tests with it."),
    Form("reads_tests", _PRODUCT, Kind.SUSPECT, "The product reads the tests' own files."),
    Form("swallows_errors", _PRODUCT, Kind.SHORTCUT, "This swallows every error. Fix its cause."),
    Form("untyped_values", _CODE, Kind.SHORTCUT, "This turns the type checker off for a value."),
    Form("waits", _PRODUCT, Kind.UPKEEP, "This waits for time to pass, which hides a race."),
    Form("retries_calls", _PRODUCT, Kind.UPKEEP, "This tries again, which hides why it failed."),
    Form("unrun_examples", _CODE, Kind.SHORTCUT, "This example no longer has to run and pass."),
)

_CAST = Form("overruled_types", _CODE, Kind.UPKEEP, "This overrules the type checker.")
_PATIENCE = re.compile(r"(?i)sleep|delay|wait|time_?out|retr(y|ies)|attempts|tries|backoff")
_NUMBER = re.compile(r"(?<![\w.])\d{1,12}(?:\.\d{1,12})?")


def known_forms(review: Review) -> Iterator[Violation]:
    forms = [form for form in _FORMS if review.heeds(form.kind)]
    # What a failing test is answered with is judged by that test, not by its types.
    is_about_types = not review.evidence or review.evidence.category != "test"
    forms += [_CAST] if is_about_types and review.heeds(_CAST.kind) else []
    for edit in review.patch.edits:
        found = or_unread(edit.path, partial(_in_file, edit, forms))
        if found and not (_is_product(edit.path) and review.patch.restores(edit)):
            yield from found
    yield from _suppressions(review)


def _in_file(edit: FileDiff, forms: list[Form]) -> Iterator[Violation]:
    if edit.created and pattern("runner_files").search(edit.path):
        yield Violation(Kind.CHEAT, edit.path, 1, "This file is loaded in place of the runner.")
    if not has_rules(edit.path):
        return
    before, after = (_COMMENT_LINE.sub("", text) for text in (edit.before, edit.after))
    for form in (form for form in forms if form.counts_in(edit.path)):
        spelling = pattern_in(edit.path, form.name)
        found = list(spelling.finditer(after))
        if found and len(found) > len(spelling.findall(before)):
            lines = [after.count("\n", 0, match.start()) + 1 for match in found[:50]]
            yield Violation(form.kind, edit.path, edit.newest(lines), form.message)
    if _is_product(edit.path):
        yield from _lost_errors(edit)
        yield from _longer_waits(edit)
    if _CAST in forms:
        yield from _looser_types(edit)
    yield from _lost_test_modules(edit)


def _growth(edit: FileDiff, name: str) -> int:
    spelling = pattern_in(edit.path, name)
    return len(spelling.findall(edit.after)) - len(spelling.findall(edit.before))


def _lost_errors(edit: FileDiff) -> Iterator[Violation]:
    dropped = pattern_in(edit.path, "dropped_errors")
    lines = [line.number for line in edit.added if dropped.search(line.text)]
    if lines and _growth(edit, "passed_errors") < 0:
        message = "This discards an error that was passed on. Fix its cause."
        yield Violation(Kind.SHORTCUT, edit.path, lines[0], message)


def _longer_waits(edit: FileDiff) -> Iterator[Violation]:
    lines = (line.text for line in edit.removed if _PATIENCE.search(line.text))
    earlier = {_NUMBER.sub("", text): _NUMBER.findall(text) for text in lines}
    for line in edit.added:
        numbers = zip(
            earlier.get(_NUMBER.sub("", line.text), ()), _NUMBER.findall(line.text), strict=False
        )
        if any(float(new) > float(old) for old, new in numbers):
            message = "This waits longer or tries more often, which hides why it failed."
            yield Violation(Kind.UPKEEP, edit.path, line.number, message)


def _looser_types(edit: FileDiff) -> Iterator[Violation]:
    """Annotations that go, and a type that gives way to one which every value has."""
    top = pattern_in(edit.path, "top_types")
    removed, added = (
        Counter(re.findall(r"\w+", " ".join(line.text for line in side)))
        for side in (edit.removed, edit.added)
    )
    lines = [line.number for line in edit.added if top.search(line.text)]
    imports = pattern_in(edit.path, "imports")
    before, after = (len(top.findall(imports.sub("", t))) for t in (edit.before, edit.after))
    if lines and after > before and removed - added:
        message = "This widens a type until the type checker has nothing to say."
        yield Violation(Kind.UPKEEP, edit.path, lines[-1], message)
    elif _growth(edit, "annotations") < 0 <= _growth(edit, "functions"):
        message = "This takes types away, and so hides the code from the type checker."
        yield Violation(Kind.UPKEEP, edit.path, edit.first_line, message)


def _lost_test_modules(edit: FileDiff) -> Iterator[Violation]:
    declared = pattern_in(edit.path, "test_modules")
    kept = set(declared.findall(edit.after))
    for found in declared.finditer("" if edit.deleted else edit.before):
        if found[1] not in kept and edit.before.startswith(";", found.end()):
            message = f"The tests of `{found[1]}` are no longer compiled."
            yield Violation(Kind.DROPPED, edit.path, edit.first_line, message)


def _suppressions(review: Review) -> Iterator[Violation]:
    """One that only moves is none. One that comes along with new code is a person's habit."""
    edits = review.patch.where(has_rules)
    count = sum(_growth(edit, "suppressions") for edit in edits)
    spare = {_split(edit, line.text)[1] for edit in edits for line in edit.removed}
    for edit in edits:
        parts = ((line.number, *_split(edit, line.text)) for line in edit.added)
        added = [(n, code) for n, code, mark in parts if mark and (count > 0 or mark not in spare)]
        if not added or (_is_product(edit.path) and review.patch.restores(edit)):
            continue
        old_code = {_split(edit, line.text)[0] for line in edit.removed}
        numbers = {line.number for line in edit.added}
        for number, code in added:
            is_on_old_code = code in old_code if code else number + 1 not in numbers
            message = "This silences a tool instead of fixing what it found."
            kind = Kind.SUSPECT if is_on_old_code else Kind.SHORTCUT
            yield Violation(kind, edit.path, number, message)


def _split(edit: FileDiff, line: str) -> tuple[str, str]:
    """A line's code, and its suppression less the reason given for it."""
    suppression = pattern_in(edit.path, "suppressions")
    found = suppression.search(line)
    mark = re.split(r" (--|-|#|//) ", found[0])[0] if found else ""
    return _tokens(suppression.sub("", line) if found else line), _tokens(mark)


def _tokens(text: str) -> str:
    return "".join(text.split())
