"""The answers to a question, each a patch that has turned the command green."""

import re
from contextlib import suppress

from regreen.evidence import Evidence
from regreen.proof.runs import Bench
from regreen.proposers.expectations import update_expectations
from regreen.repair.judge import Judge, Judged, showable_patch
from regreen.repair.meter import Stopped
from regreen.repair.result import Option
from regreen.repo.trees import Tree
from regreen.source.intent import commits_since

_WORD = re.compile(r"[a-z]{4,}|\d{2,}")


def both_answers(judge: Judge, held: Judged) -> tuple[Option, ...]:
    """Take the change back, or have the tests follow it. The likelier comes first."""
    red, found, recorder = judge.red, judge.reproduction, judge.case.recorder
    paths = red.changed_paths(held.tree)
    label = f"Take the change back in {', '.join(paths[:3])}"
    back = Option(label, held.patch, held.proposals[-1].proposer, "undoes_change")
    bench = Bench(judge.workspace, found.command, recorder.redactor)

    def failing(tree: Tree) -> Evidence | None:
        trial = bench.run(tree, "with the new expectation")
        return None if trial.is_green else trial.evidence

    with suppress(Stopped):  # out of budget, the one answer still stands
        if update := update_expectations(red, found.evidence, failing):
            patch = showable_patch(red, red.apply(update.patch), recorder.redactor)
            label = f"Keep the change. {update.summary}"
            follow = Option(label, patch, update.proposer, "test_change")
            return (follow, back) if _is_announced(judge, held, paths) else (back, follow)
    return (back,)


def _is_announced(judge: Judge, held: Judged, paths: list[str]) -> bool:
    """Whether the author's words are about the failing test or the lines in question."""
    tests = (test for failure in judge.reproduction.evidence.failures for test in failure.tests)
    lines = (line for line in held.patch.split("\n") if line[:1] in "+-" and line[1:2] not in "+-")
    about = set(_WORD.findall(" ".join([*tests, *lines]).lower())) - {"test", "tests"}
    commits = commits_since(judge.green, judge.red, paths) if judge.green else ()
    return any(about.intersection(_WORD.findall(c.statement.lower())) for c in commits)
