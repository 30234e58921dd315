"""Whether a job that is red on an old commit was green with the packages of that commit's day."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from datetime import UTC, datetime, timedelta

from regreen.evidence import Evidence, Upgrade
from regreen.frozen import frozen
from regreen.locate.drift import listed, ranked_upgrades, upgrades_between
from regreen.proof.runs import RunCache, Trials
from regreen.repair.run import Run
from regreen.repo.trees import Tree
from regreen.workflow import JobPlan
from regreen.workflow.environment import Jobs
from regreen.workspace import open_workspace

_LEAST_AGE = timedelta(days=1)


@frozen
class Drift:
    """New releases have turned the job red, so no commit is to blame."""

    text: str
    upgrades: list[Upgrade]  # the likeliest first
    passes: Callable[[Tree], bool]  # the whole job, with today's packages


def find_drift(
    run: Run, cache: RunCache, red: Tree, whole: JobPlan, failure: Evidence
) -> Drift | None:
    assert whole.command and whole.job
    if not (date := _date_if_old(red)):
        return None
    if not (today := cache.workspace.unpinned_packages(red, whole.command)):
        return None
    with _on(date, run, cache, red) as then:
        upgrades = upgrades_between(then.workspace.unpinned_packages(red, whole.command), today)
        if not (upgrades and _passes(then, whole, red, f"run the job as of {date:.10}")):
            return None
    ranked = [each for _, each in ranked_upgrades(replace(failure, upgraded=upgrades))]
    text = f"{_green_then(whole, date)}, and red with today's: {listed(ranked)}."
    run.step("locate", f"it is green with those, and red with {listed(ranked)}")
    return Drift(text, ranked, lambda tree: _passes(cache, whole, tree, "hold packages back"))


def drift_in_set_up(run: Run, cache: RunCache, red: Tree, whole: JobPlan) -> str:
    """A line for the user, if only today's packages keep the job from being set up."""
    assert whole.command
    if not ((date := _date_if_old(red)) and cache.workspace.fails_to_set_up(red, whole.command)):
        return ""
    with _on(date, run, cache, red) as then:
        if not then.workspace.unpinned_packages(red, whole.command):
            return ""
        if not _passes(then, whole, red, f"run the job as of {date:.10}"):
            return ""
    return f"{_green_then(whole, date)}, but its set-up fails with today's.\n"


@contextmanager
def _on(date: str, run: Run, cache: RunCache, red: Tree) -> Iterator[RunCache]:
    run.step("reproduce", f"trying the packages of {date:.10}, the date of the commit")
    with open_workspace(red.repository, run.settings, run.on_command, Jobs(as_of=date)) as earlier:
        yield replace(cache, workspace=earlier, known={})


def _green_then(whole: JobPlan, date: str) -> str:
    assert whole.job
    title = whole.job.title
    return f"The job {title} is green with the packages of {date:.10}, the date of its commit"


def _date_if_old(tree: Tree) -> str:
    if tree.uncommitted or not tree.commit:
        return ""
    stamp = tree.repository.git("log", "-1", "--no-show-signature", "--format=%ct", tree.commit)
    made = datetime.fromtimestamp(int(stamp), UTC)
    return f"{made:%Y-%m-%dT%H:%M:%SZ}" if datetime.now(UTC) - made > _LEAST_AGE else ""


def _passes(cache: RunCache, whole: JobPlan, tree: Tree, purpose: str) -> bool:
    assert whole.command
    first = Trials(cache, whole.command, whole.later).job(tree, purpose)
    return all(step.is_green for step in (first, *first.others))
