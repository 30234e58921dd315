"""Locate: which files matter, and what changed since the last green commit."""

from collections.abc import Sequence
from dataclasses import replace

from regreen.ecosystems.roles import is_test_path
from regreen.evidence import Candidate, Evidence
from regreen.frozen import frozen
from regreen.locate.baseline import Baseline, choose_baseline
from regreen.locate.culprit import Culprit
from regreen.locate.documents import conventions
from regreen.locate.located import Located
from regreen.locate.rank import rank_files
from regreen.repair.run import Run
from regreen.repo.trees import Tree


@frozen
class Suspects:
    located: Located
    baseline: Baseline | None
    culprit: Culprit | None = None

    @property
    def is_pinned_down(self) -> bool:
        """Whether running found lines of source at fault. A new test may only reveal the fault."""
        hunks = self.culprit.hunks if self.culprit else ()
        return not all(is_test_path(hunk.path) for hunk in hunks)


def locate(run: Run, tree: Tree, evidence: Evidence, seen_green: str | None = None) -> Suspects:
    baseline = choose_baseline(tree, seen_green or run.known_green, evidence)
    green = tree.repository.tree(baseline.commit) if baseline else None
    memories = run.store.memories.list(run.repository)
    located = rank_files(tree, evidence, green, [m.text for m in memories if m.kind == "note"])
    command = evidence.failures[0].command if evidence.failures else None
    stale = conventions(tree, paths_of(located.candidates), command).excluded
    excluded = {each.path: each for each in (*located.excluded, *stale)}
    return Suspects(replace(located, excluded=tuple(excluded.values())), baseline)


def narrowed(suspects: Suspects, culprit: Culprit) -> Suspects:
    """Once running has shown which lines are at fault, other changes are no longer suspects."""
    suspects, located = replace(suspects, culprit=culprit), suspects.located
    if not suspects.is_pinned_down:
        return suspects
    guilty = {hunk.path: hunk.lines for hunk in culprit.hunks}
    found = [
        Candidate(path, "holds the change that broke it", 1, at) for path, at in guilty.items()
    ]
    on_path = {unit.path for unit in located.units} or set(paths_of(located.candidates[:3]))
    others = [each for each in located.candidates if each.path not in guilty]
    cleared = [
        replace(each, reason=f"{each.reason}, but off the failing path")
        for each in others
        if each.path not in on_path
    ]
    candidates = (*found, *(each for each in others if each.path in on_path))
    located = replace(located, candidates=candidates, excluded=(*cleared, *located.excluded))
    return replace(suspects, located=located)


def record(run: Run, suspects: Suspects) -> None:
    run.handover(
        "locate",
        candidates=suspects.located.candidates,
        excluded=suspects.located.excluded,
        units=suspects.located.units,
        baseline=suspects.baseline,
        culprit=suspects.culprit,
    )


def paths_of(candidates: Sequence[Candidate]) -> list[str]:
    return [candidate.path for candidate in candidates]
