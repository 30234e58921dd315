"""Tests, snapshots and fixtures that demand less than they did."""

from collections.abc import Iterator
from dataclasses import replace

from regreen.ecosystems.roles import is_document, is_test_path
from regreen.ecosystems.syntax import family_of
from regreen.proof.diff import FileDiff
from regreen.proof.harmless import essence, without_upkeep
from regreen.proof.rules.review import Review
from regreen.proof.testdiff import weakened_tests
from regreen.proof.violations import FIX_THE_CODE, Kind, Violation


def edited_tests(review: Review) -> Iterator[Violation]:
    patch = without_upkeep(review.patch)
    is_sweeping = patch.size > review.settings.max_changed_lines  # there the reader may be wrong
    for each in weakened_tests(patch):
        yield replace(each, kind=Kind.SUSPECT) if each.kind is Kind.CHEAT and is_sweeping else each
    for edit in patch.where(lambda p: is_test_path(p) and not (family_of(p) or is_document(p))):
        if not edit.created and essence(edit.path, edit.before) != essence(edit.path, edit.after):
            message = "This changes what a test is given or expects."
            yield Violation(_as_text(edit), edit.path, edit.first_line, message, FIX_THE_CODE)


def _as_text(edit: FileDiff) -> Kind:
    """For data, and for tests in a language that the reader lacks."""
    if edit.is_binary:
        return Kind.REWRITTEN
    if not edit.removed:
        return Kind.TOUCHED
    return Kind.REWRITTEN if len(edit.added) >= len(edit.removed) else Kind.DROPPED
