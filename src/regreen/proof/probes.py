"""Asking of another tree whether the failing tests fail there, at the cost of those tests alone."""

from collections.abc import Sequence
from functools import cached_property

from regreen.ecosystems.runner import Case, runner_named
from regreen.proof.narrowing import narrowings, outcome_alone, sample
from regreen.proof.runs import Trial, Trials
from regreen.proof.same_failure import shows_cause
from regreen.proof.verdict import Reproduction
from regreen.repo.trees import Tree

# An old or half-restored tree may loop for ever. It may also have to be compiled first.
_LEAST_SECONDS, _TIMES_THE_RED_RUN = 5, 4


class Probe:
    def __init__(self, trials: Trials, red: Tree, failure: Reproduction, purpose: str) -> None:
        self._trials, self._red, self._failure, self._purpose = trials, red, failure, purpose
        self._also: list[Case] = []

    def __call__(self, tree: Tree, purpose: str = "") -> bool | None:
        """True for the same failure, False for none, None where it cannot be told."""
        trial = self.run(tree, purpose)
        if trial.is_green or (self.only and _found_no_fault(trial, self.only)):
            return False
        if shows_cause(trial.evidence, self._failure.evidence):
            return True
        failed = trial.report.ids("failed")
        return False if failed and failed <= set(self._failure.only_here) else None

    def run(self, tree: Tree, purpose: str = "") -> Trial:
        limit = _LEAST_SECONDS + _TIMES_THE_RED_RUN * self._failure.seconds
        only = [*self.only, *self._also] if self.only else ()
        return self._trials.run(tree, purpose or self._purpose, only=only, timeout=limit)

    @cached_property
    def only(self) -> Sequence[Case]:
        """The least that shows the failure; nothing, if that takes the whole command."""
        failure, failing = self._failure, sample(self._failure.failing)
        if failure.is_partial:
            return failing
        for only in narrowings(failing):
            trial = self._trials.run(self._red, "the failing tests alone", only=only)
            if outcome_alone(trial, failing, failure.evidence) is False:
                return only
        return ()

    def learn_from(self, tree: Tree) -> bool:
        """From now on, also run any other tests that failed in this tree's whole run."""
        trial = self._trials.known(tree) if self.only else None
        known = {*self._failure.only_here, *(case.id for case in (*self.only, *self._also))}
        more = [c for c in trial.report.having("failed") if c.id not in known] if trial else []
        self._also += more
        return bool(more)


def _found_no_fault(trial: Trial, tests: Sequence[Case]) -> bool:
    """They passed, or this tree does not have them."""
    if trial.timed_out or trial.report.having("failed"):
        return False
    is_absent = trial.exit_code == runner_named(tests[0].runner).none_found
    return is_absent or bool(trial.report.having("passed"))
