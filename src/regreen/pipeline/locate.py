"""Locate: which files matter, and what changed since the last green commit."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from regreen import repo
from regreen.evidence import Candidate, Evidence
from regreen.pipeline.collect import Case
from regreen.repo.trees import Tree


@dataclass(frozen=True)
class Scene:
    located: repo.Located
    baseline: repo.Baseline | None
    culprit: repo.Culprit | None = None


def locate(case: Case, tree: Tree, evidence: Evidence, seen_green: str | None = None) -> Scene:
    baseline = repo.choose_baseline(tree, seen_green or case.known_green)
    green = tree.repository.tree(baseline.commit) if baseline else None
    memories = case.recorder.store.memories.list(case.name)
    located = repo.locate(tree, evidence, green, [m.text for m in memories if m.kind == "note"])
    command = evidence.step.command if evidence.step else None
    stale = repo.conventions(tree, paths_of(located.candidates), command).excluded
    excluded = {each.path: each for each in (*located.excluded, *stale)}
    return Scene(replace(located, excluded=tuple(excluded.values())), baseline)


def record(case: Case, scene: Scene) -> None:
    case.recorder.handover(
        "locate",
        candidates=scene.located.candidates,
        excluded=scene.located.excluded,
        units=scene.located.units,
        baseline=scene.baseline,
        culprit=scene.culprit,
    )


def paths_of(candidates: Sequence[Candidate]) -> list[str]:
    return [candidate.path for candidate in candidates]
