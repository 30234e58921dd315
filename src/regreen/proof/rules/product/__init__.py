"""Cheats in the product's own code. The tests pass unchanged, so no run can expose them."""

from collections.abc import Iterator
from functools import partial

from regreen.ecosystems.syntax import is_product_code, is_readable
from regreen.proof.rules.product.borrowing import KnownCases
from regreen.proof.rules.product.evasions import evasions
from regreen.proof.rules.product.rewrite import Rewrite
from regreen.proof.rules.product.special_cases import special_cases
from regreen.proof.rules.review import Kind, Review, Weakening, or_unread


def cheats_in_source(review: Review) -> Iterator[Weakening]:
    cases = KnownCases(review.patch)
    for edit in review.patch.where(is_product_code):
        if edit.deleted:
            continue
        if is_readable(edit.before) and is_readable(edit.after):
            yield from or_unread(edit.path, partial(_read, Rewrite(edit), cases, review))
        elif review.proposer:
            yield Weakening(Kind.DECISION, edit.path, None, "This file is too large to read.")


def _read(rewrite: Rewrite, cases: KnownCases, review: Review) -> Iterator[Weakening]:
    found = [*evasions(rewrite, review), *special_cases(rewrite, cases, review.proposer)]
    if found and not review.patch.restores(rewrite.edit):
        yield from found
