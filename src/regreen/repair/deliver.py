"""Publish: a proved patch goes to the checkout or to a pull request, if that was asked for."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from regreen.errors import InputError
from regreen.proof.prover import Prover
from regreen.proof.verdict import Reproduction
from regreen.repair.attempt import Attempt
from regreen.repair.result import FixResult
from regreen.repair.run import Run
from regreen.repo.apply import apply_to_checkout
from regreen.repo.trees import Tree


def delivery(
    run: Run, prover: Prover, red: Tree, found: Reproduction
) -> Callable[[Attempt, FixResult], FixResult]:
    """Chosen before any patch is sought, so that a missing token wastes no work."""
    if run.request.then == "pr":
        from regreen.repair.pull_request import destination_of, open_request

        return partial(open_request, run, prover, destination=destination_of(run, red, found))
    return partial(_apply, run) if run.request.then == "apply" else lambda _, result: result


def _apply(run: Run, best: Attempt, result: FixResult) -> FixResult:
    run.step("publish", "applying the patch to the checkout")
    red = best.base.tree
    is_what_was_proved = red.repository.working_tree().id == red.id
    try:
        apply_to_checkout(red, best.tree)
    except InputError as error:
        raise InputError(f"{error}. The patch is kept: regreen runs show {run.id}") from error
    differs = f"Other files in the checkout differ from {run.source}, on which it was proved."
    return replace(
        result, applied=True, notes=(*result.notes, *[differs] * (not is_what_was_proved))
    )
