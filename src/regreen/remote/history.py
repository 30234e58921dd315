"""Finding runs: the one that a target means, and those before and after it."""

from collections.abc import Iterable, Iterator
from functools import cached_property

from regreen.evidence import Stop
from regreen.forges import Forge
from regreen.forges.protocol import OWN_BRANCHES, CiRun, Runs, Status, Target
from regreen.frozen import frozen
from regreen.remote.red_run import nothing_red


def resolve_run(forge: Forge, target: Target) -> CiRun:
    if target.job is not None:
        return forge.runs.run_of_job(target.job)
    if target.run is not None:
        return forge.runs.run(target.run, target.attempt)
    seen: dict[int, CiRun] = {}
    for listed in _listed_runs(forge, target):
        seen[listed.id] = listed
        if listed.status != "red" or not listed.is_the_projects:
            continue
        # A list tells less, and may lag behind a rerun.
        run = seen[listed.id] = forge.runs.run(listed.id)
        asked_for = target.pull_request or (target.branch and not target.or_any_branch)
        if run.status != "green" and (asked_for or not run.branch.startswith(OWN_BRANCHES)):
            return run
    place = f"pull request {target.pull_request}" if target.pull_request else target.branch
    where = f"{place} of " if place and not target.or_any_branch else ""
    passed = _has_passed(_merged(run for run in seen.values() if run.is_the_projects))
    state = "" if passed else ", nor one that passed on its latest commit"
    said = f"{where}{forge.project.path} has no recent red run{state}: give a run's URL"
    raise nothing_red(said, passed=passed)


def _has_passed(newest_first: list[CiRun]) -> bool:
    latest = {run.status for run in newest_first if run.head == newest_first[0].head}
    return "green" in latest and "pending" not in latest


def _listed_runs(forge: Forge, target: Target) -> Iterator[CiRun]:
    if target.pull_request is not None:
        yield from forge.runs.of_pull_request(forge.pulls.pull(target.pull_request))
        return
    # A filtered list can be days stale, so an unfiltered page backs it up.
    newest = forge.runs.recent(None, None, None)
    if target.branch:
        listed = [*forge.runs.recent(target.branch, None, None), *newest]
        yield from _merged(r for r in listed if r.branch == target.branch and not r.fork)
        yield from (r for r in forge.runs.recent(target.branch, "red", None) if not r.fork)
    if target.or_any_branch or not target.branch:
        for run in _merged([*forge.runs.recent(None, "red", None), *newest]):
            if not run.branch.startswith(OWN_BRANCHES):
                yield run


def _merged(runs: Iterable[CiRun]) -> list[CiRun]:
    """Newest first. Of a run that is listed twice, the later mention is believed."""
    by_id = {run.id: run for run in runs}
    return sorted(by_id.values(), key=lambda run: -run.id)


@frozen
class History:
    """The other runs of a red run's workflow. Each list is fetched when it is first needed."""

    runs: Runs
    red: CiRun
    base_branch: str = ""

    @cached_property
    def _newest(self) -> list[CiRun]:
        return self.runs.recent(None, None, self.red)

    @cached_property
    def on_branch(self) -> list[CiRun]:
        return self._listed(self.red.branch, self.red.fork, None)

    @cached_property
    def on_base(self) -> list[CiRun]:
        if (self.base_branch, None) == (self.red.branch, self.red.fork):
            return []
        return self._listed(self.base_branch, None, None)

    def _listed(self, branch: str, fork: str | None, status: Status | None) -> list[CiRun]:
        wanted = (self.red.workflow_id, branch, fork)
        listed = [*self.runs.recent(branch, status, self.red), *self._newest]
        return _merged(run for run in listed if (run.workflow_id, run.branch, run.fork) == wanted)

    def recovery(self) -> Stop | None:
        """The end of the work, if a green run is now this workflow's last word on the branch."""
        # A push can be green while its merge is red, so only the same kind of run counts.
        alike = (run for run in self.on_branch if run.event == self.red.event)
        last = next((run for run in alike if run.status in ("green", "red")), None)
        if not (last and last.status == "green" and last.id >= self.red.id):
            return None
        said = f"{self.red.workflow} is no longer red on {self.red.branch}: {last.url}"
        return Stop(None, said, "already_green")

    def last_green(self, ancestors: frozenset[str]) -> CiRun | None:
        """Best is one that the red commit descends from: a force-push leaves others behind."""
        own = self._earlier_greens(self.on_branch)
        if not own and len(self.on_branch) >= 100:  # a full page: red for a long time
            own = self._earlier_greens(self._listed(self.red.branch, self.red.fork, "green"))
        greens = own or self._earlier_greens(self.on_base)
        return next((run for run in greens if run.head in ancestors), greens[0] if greens else None)

    def _earlier_greens(self, runs: Iterable[CiRun]) -> list[CiRun]:
        return [run for run in runs if run.status == "green" and run.id < self.red.id]

    def inherited(self, ancestors: frozenset[str]) -> tuple[CiRun, CiRun | None] | None:
        """The base branch's red run that this branch builds on, and its green one since."""
        ended = [run for run in self.on_base if run.status in ("green", "red")]
        built_on = next((run for run in ended if run.head in ancestors), None)
        if built_on is None or built_on.status == "green":
            return None
        return built_on, ended[0] if ended[0].status == "green" else None
