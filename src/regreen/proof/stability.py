"""Repeating the failing tests on one tree. One flip makes the result worthless as proof."""

from collections.abc import Callable, Sequence
from functools import partial

from regreen.ecosystems.runner import Case
from regreen.evidence import Evidence, Stop
from regreen.frozen import frozen
from regreen.proof.narrowing import narrowings, outcome_alone
from regreen.proof.runs import Allowance, Trial, Trials
from regreen.proof.verdict import some
from regreen.repo.trees import Tree
from regreen.settings import Settings

_SHARE_OF_TIME = 0.1  # of max_seconds, on each side of the patch


@frozen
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
    failure: Evidence | None,
    seconds: float,
    settings: Settings,
    purpose: str,
    was_alone: bool = False,
) -> Series:
    """Go on from one run that is already made, which took `seconds` and showed `failure`, if any.

    Each repeat is a new process in a fresh copy. In one process, a test that depends on the hash
    seed or on what a module chose as it loaded would give the same result every time.
    """
    allowance, was_green = Allowance(settings.max_seconds * _SHARE_OF_TIME), failure is None

    def more(only: Sequence[Case]) -> list[bool | None]:
        runs = repeats(trials, tree, only, settings, purpose, first=int(was_alone))
        results: list[bool | None] = []
        cost, width = (0.0, trials.width) if only else (seconds, 1)
        while runs and allowance.covers(cost):
            done, runs = trials.side_by_side(runs[:width]), runs[width:]
            cost = max(trial.seconds for trial in done)
            results += [outcome(trial, only) for trial in done]
            if None in results or len(set(results if only else [was_green, *results])) > 1:
                break
        return results

    def outcome(trial: Trial, only: Sequence[Case]) -> bool | None:
        if failure and {case.id for case in failing} & trial.report.ids("passed"):
            return True
        return outcome_alone(trial, failing, failure) if only else trial.is_green

    for only in (*narrowings(failing), ()):
        results = more(only)
        # If they are steady but different alone, they depend on the other tests.
        if set(results) <= {was_green} or {True, False} <= set(results):
            break
    return Series(results.count(True) + was_green, results.count(False) + (not was_green))


def repeats(
    trials: Trials,
    tree: Tree,
    only: Sequence[Case],
    settings: Settings,
    purpose: str,
    first: int = 0,
) -> list[Callable[[], Trial]]:
    """The first turn of a command may have been run already; of the whole command, it has."""
    start = first if only else 1
    turns = range(start, start + settings.repeats - 1)
    return [partial(trials.run, tree, purpose, only=only, turn=turn) for turn in turns]


def unstable(series: Series, failing: Sequence[Case], where: str) -> Stop:
    subject = some([case.id for case in failing]) or "The command"
    return Stop(
        "unstable",
        f"{subject} passed {series.green} and failed {series.red} of {series.runs} runs {where}, "
        "with nothing changed in between, so a green run would prove nothing. Is the test flaky, "
        "or is there a race in the code?",
    )
