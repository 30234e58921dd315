"""Cheats in the product's own code. The tests pass unchanged, so no run can expose them."""

from collections.abc import Iterator
from functools import partial

from regreen.ecosystems.syntax import is_product_code, is_readable
from regreen.proof.rules.review import Review
from regreen.proof.rules.shortcuts.changed_code import ChangedCode
from regreen.proof.rules.shortcuts.copied_values import KnownCases
from regreen.proof.rules.shortcuts.evasions import evasions
from regreen.proof.rules.shortcuts.special_cases import special_cases
from regreen.proof.violations import Kind, Violation, or_unread


def shortcuts(review: Review) -> Iterator[Violation]:
    cases = KnownCases(review.patch)
    for edit in review.patch.where(is_product_code):
        if edit.deleted:
            continue
        if is_readable(edit.before) and is_readable(edit.after):
            yield from or_unread(edit.path, partial(_read, ChangedCode(edit), cases, review))
        else:
            yield Violation(Kind.UPKEEP, edit.path, None, "This file is too large to read.")


def _read(code: ChangedCode, cases: KnownCases, review: Review) -> Iterator[Violation]:
    found = [*evasions(code, review), *special_cases(code, cases, review)]
    if found and not review.patch.restores(code.edit):
        yield from found
