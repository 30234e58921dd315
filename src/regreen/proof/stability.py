"""Repeating the failing tests on one tree. One flip makes the result worthless as proof."""

from collections.abc import Sequence
from dataclasses import dataclass

from regreen.ecosystems.runner import Case
from regreen.evidence import Stop
from regreen.proof.runs import QUICK_SECONDS, Allowance, Trial, Trials
from regreen.proof.verdict import some
from regreen.repo.trees import Tree
from regreen.settings import Settings

_SHARE_OF_TIME = 0.1  # of max_seconds, on each side of the patch


@dataclass(frozen=True)
class Series:
    green: int
    red: int

    @property
    def runs(self) -> int:
        return self.green + self.red

    @property
    def flipped(self) -> bool:
        return bool(self.green and self.red)


def repeat(
    trials: Trials,
    tree: Tree,
    failing: Sequence[Case],
    *,
    was_green: bool,
    seconds: float,
    settings: Settings,
    purpose: str,
) -> Series:
    """Go on from one run that is already made, which took `seconds`."""
    allowance = Allowance(settings.max_seconds * _SHARE_OF_TIME)

    def more(only: Sequence[Case]) -> list[bool]:
        results: list[bool] = []
        cost = 0.0 if only else seconds
        while len(results) < settings.repeats - 1 and allowance.covers(cost):
            trial = trials.run(tree, purpose, only=only, again=True)
            cost = trial.seconds
            results.append(_is_green(trial, failing, was_green, narrowed=bool(only)))
            if len(set(results if only else [was_green, *results])) > 1:
                break
        return results

    only = failing if seconds > QUICK_SECONDS else ()
    results = more(only)
    if only and set(results) == {not was_green}:
        results = more(())  # steady, but different alone: they depend on the other tests
    greens = sum([was_green, *results])
    return Series(greens, len(results) + 1 - greens)


def _is_green(trial: Trial, failing: Sequence[Case], was_green: bool, *, narrowed: bool) -> bool:
    tests = {case.id for case in failing if not case.broken}
    if not was_green and tests & trial.report.ids("passed"):
        return True
    if narrowed and trial.report.cases:  # a part of a suite may miss a coverage limit
        return not trial.report.having("failed")
    return trial.is_green


def unstable(series: Series, failing: Sequence[Case], where: str) -> Stop:
    subject = some([case.id for case in failing]) or "The command"
    return Stop(
        "unstable",
        f"{subject} passed {series.green} and failed {series.red} of {series.runs} runs {where}, "
        "with nothing changed in between, so a green run would prove nothing. Is the test flaky, "
        "or is there a race in the code?",
    )
