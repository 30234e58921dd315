"""`explain`: collect and locate. None of the project's code runs."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from regreen.evidence import Candidate, Category, Compression, Counts, Failure, Noise, Step
from regreen.repair.collect import Case, collect
from regreen.repair.request import Caller, Request

if TYPE_CHECKING:
    from regreen.commands.diagnose import Diagnosis


@dataclass(frozen=True)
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


def explain(request: Request, caller: Caller, *, comment: bool = False) -> Explanation:
    with collect("explain", request, caller) as case:
        assert case.seen, "explain takes no command, so there is a log"
        seen = case.seen
        result = Explanation(
            case.recorder.run.id,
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
            case.source,
            case.remote.notes if case.remote else (),
            commit=case.remote.commit if case.remote else None,
        )
        if not seen.passed and (case.tree or case.settings.model):
            result = _with_source_and_model(case, result)
        if comment:
            result = replace(result, comment=_comment(case, result))
        return case.recorder.finish(result)


def _with_source_and_model(case: Case, result: Explanation) -> Explanation:
    # Imported here: a log outside any repository needs no parser of source code.
    from regreen.locate.changes import summarize_changes
    from regreen.repair.locate import locate, record

    assert case.seen
    suspects = None
    if tree := case.tree:
        suspects = locate(case, tree, case.seen)
        record(case, suspects)
        found = suspects.located
        result = replace(result, candidates=found.candidates, excluded=found.excluded)
        result = replace(result, commit=tree.commit)
        if baseline := suspects.baseline:
            summary = summarize_changes(tree.repository.tree(baseline.commit), tree)
            changes = f"Since {baseline.commit[:12]} ({baseline.why}):\n{summary.text}"
            result = replace(result, baseline=baseline.commit, changes=changes)
    if case.settings.model:
        from regreen.commands.diagnose import diagnose

        result = replace(result, diagnosis=diagnose(case, case.seen, suspects))
    return result


def _comment(case: Case, result: Explanation) -> str:
    from regreen.errors import InputError
    from regreen.forges import inert
    from regreen.remote.comment import comment

    if case.remote is None:
        raise InputError("--comment needs a run on a forge: give its URL instead of a log")
    found = result.diagnosis
    said = f"A model's reading: {inert.text(found.root_cause)}" if found and found.evidence else ""
    return comment(case.remote, outcome=said, access=case.caller.access)
