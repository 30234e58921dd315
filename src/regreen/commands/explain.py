"""`explain`: collect and locate. None of the project's code runs."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

from regreen.evidence import (
    Candidate,
    Category,
    Compression,
    Counts,
    Failure,
    Noise,
    Step,
    Upgrade,
)
from regreen.frozen import frozen
from regreen.locate.drift import describe_upgrades
from regreen.repair.collect import collect
from regreen.repair.request import Caller, Request
from regreen.repair.run import Run

if TYPE_CHECKING:
    from regreen.commands.diagnose import Diagnosis


@frozen
class Explanation:
    run: str
    brief: str
    category: Category
    retry: bool
    failures: tuple[Failure, ...]
    passed: bool
    retry_reason: str | None
    step: Step | None
    counts: Counts | None
    noise: tuple[Noise, ...]
    compression: Compression | None
    source: str
    notes: tuple[str, ...]
    candidates: tuple[Candidate, ...] = ()
    excluded: tuple[Candidate, ...] = ()
    commit: str | None = None
    baseline: str | None = None
    changes: str | None = None  # since the baseline
    diagnosis: Diagnosis | None = None
    comment: str | None = None  # its address
    upgraded: tuple[Upgrade, ...] = ()  # since the green run


def explain(request: Request, caller: Caller, *, comment: bool = False) -> Explanation:
    with collect("explain", request, caller) as run:
        assert run.seen, "explain takes no command, so there is a log"
        seen = run.seen
        result = Explanation(
            run.id,
            seen.brief,
            seen.category,
            seen.retry,
            seen.failures,
            seen.passed,
            seen.retry_reason,
            seen.step,
            seen.counts,
            seen.noise,
            seen.compression,
            run.source,
            run.remote.notes if run.remote else (),
            commit=run.remote.commit if run.remote else None,
        )
        if not seen.passed and (upgrades := describe_upgrades(seen)):
            result = replace(result, notes=(*result.notes, upgrades), upgraded=seen.upgraded)
        if not seen.passed and (run.tree or run.settings.model):
            result = _with_source_and_model(run, result)
        if comment:
            result = replace(result, comment=_comment(run, result))
        return run.finish(result)


def _with_source_and_model(run: Run, result: Explanation) -> Explanation:
    # Imported here: a log outside any repository needs no parser of source code.
    from regreen.locate.changes import summarize_changes
    from regreen.repair.locate import locate, record

    assert run.seen
    suspects = None
    if tree := run.tree:
        suspects = locate(run, tree, run.seen)
        record(run, suspects)
        found = suspects.located
        result = replace(result, candidates=found.candidates, excluded=found.excluded)
        result = replace(result, commit=tree.commit)
        if baseline := suspects.baseline:
            summary = summarize_changes(tree.repository.tree(baseline.commit), tree)
            doubt = ", which may have been red too (--baseline names a green one)"
            since = f"{baseline.commit[:12]} ({baseline.why}){doubt * baseline.assumed}"
            changes = f"Since {since}:\n{summary.text}"
            result = replace(result, baseline=baseline.commit, changes=changes)
    if run.settings.model:
        from regreen.commands.diagnose import diagnose

        result = replace(result, diagnosis=diagnose(run, run.seen, suspects))
    return result


def _comment(run: Run, result: Explanation) -> str:
    from regreen.errors import InputError
    from regreen.forges import inert
    from regreen.remote.comment import comment

    if run.remote is None:
        raise InputError("--comment needs a run on a forge: give its URL instead of a log")
    found = result.diagnosis
    said = f"A model's reading: {inert.text(found.root_cause)}" if found and found.evidence else ""
    return comment(run.remote, outcome=said, access=run.caller.access)
