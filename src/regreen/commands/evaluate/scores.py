"""What one run scores, and the figures of many. None always means that there is no data."""

from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase
from statistics import mean
from typing import Any

from pydantic import TypeAdapter

from regreen import context
from regreen.commands.evaluate.replay_set import EvalCase, Label
from regreen.frozen import frozen
from regreen.trace import ContextPackage, Decision, Diff, Feedback, Handover, StoredRun

_CONFIDENT = 0.7
_TOP = 5
_CALL = TypeAdapter(context.Call)
_VERDICTS = ("passed", "refused", "needs_person", "diagnosis")


@frozen
class Score:
    category: str
    outcome: str
    right_outcome: bool | None
    captured: bool | None
    file_hit: bool | None
    reproduced: bool | None
    reopened: bool | None
    confidently_wrong: bool | None
    proposals: int
    blocked: int
    labelled: int  # items in the first context, if anyone has marked the run
    stale: int
    unwanted: int  # stale, distracting or conflicting
    lacking: int  # marks of `necessary` or `missing` that nothing in the context meets
    context_tokens: int
    model_tokens: int
    cost: float
    seconds: float
    engine: context.Figures | None

    @property
    def faults(self) -> list[str]:
        checks = {
            "the outcome is wrong": self.right_outcome is False,
            "the primary failure is missed": self.captured is False,
            "no faulty file is a candidate": self.file_hit is False,
            "an unwanted item is in the context": self.unwanted > 0,
            "a necessary item is not in the context": self.lacking > 0,
        }
        return [fault for fault, is_so in checks.items() if is_so]


def score(
    run: StoredRun, case: EvalCase, packages: Sequence[ContextPackage], evidence: dict[str, Any]
) -> Score:
    """`packages` and `evidence` are the run's own, or what today's code makes of its inputs."""
    result, diffs = run.result or {}, run.all(Diff)
    outcome = result.get("reason") or run.summary.outcome
    shown = packages[0].admitted if packages else ()
    faulty = set(case.files or _patched_files(diffs))
    ranked = [step.data for step in run.all(Handover) if step.name == "locate"]
    top = {each["path"] for each in ranked[0]["candidates"][:_TOP]} if ranked else set()
    status = (run.step("reproduce") or {}).get("reproduction", {}).get("status")
    feedback, diagnosis = run.last(Feedback), result.get("diagnosis")

    def marked(*labels: Label) -> list[str]:
        return [glob for label in labels for glob in case.marks.get(label, ())]

    return Score(
        category=evidence.get("category") or "inconclusive",
        outcome=outcome,
        right_outcome=outcome == case.outcome if case.outcome else None,
        captured=_captured(evidence, case.failure),
        file_hit=bool(faulty & top) if faulty and ranked else None,
        reproduced=None if status in (None, "green") else status == "red",
        reopened=feedback.reopened if feedback else None,
        confidently_wrong=_confidently_wrong(diagnosis, case, faulty),
        proposals=len(diffs),
        blocked=sum(not diff.accepted for diff in diffs),
        labelled=len(shown) if case.marks else 0,
        stale=len(_matching(shown, marked("stale"))),
        unwanted=len(_matching(shown, marked("stale", "distracting", "conflicting"))),
        lacking=sum(not _matching(shown, [glob]) for glob in marked("necessary", "missing")),
        context_tokens=sum(package.tokens for package in packages),
        model_tokens=run.summary.tokens,
        cost=run.summary.cost,
        seconds=run.summary.seconds,
        engine=_engine(run, case, packages) if packages else None,
    )


def evidence_of(run: StoredRun) -> dict[str, Any]:
    """What CI showed, else what the command did."""
    return next((s.data["evidence"] for s in run.all(Handover) if s.data.get("evidence")), {})


def figures(scores: Sequence[Score]) -> dict[str, float | None]:
    engines = [each.engine for each in scores if each.engine]
    ratios = ("admission_yield", "evidence_use", "carry_over", "conflict_rate", "rework_rate")

    def total(name: str) -> float:
        return float(sum(getattr(each, name) for each in scores))

    return {
        "runs": len(scores),
        "right_outcome": _mean(each.right_outcome for each in scores),
        "primary_failure_capture": _mean(each.captured for each in scores),
        "relevant_file_hit": _mean(each.file_hit for each in scores),
        "stale_context_ratio": _share(total("stale"), total("labelled")),
        "gate_block_rate": _share(total("blocked"), total("proposals")),
        "reproduction_success": _mean(each.reproduced for each in scores),
        "reopened_pull_requests": _mean(each.reopened for each in scores),
        "confidently_wrong_diagnoses": _mean(each.confidently_wrong for each in scores),
        **{name: _mean(getattr(engine, name) for engine in engines) for name in ratios},
        **{name: total(name) for name in ("context_tokens", "model_tokens", "cost", "seconds")},
    }


def _captured(evidence: dict[str, Any], wanted: str | None) -> bool | None:
    """Unlabelled, it asks only that a cause was found and that the brief kept its facts."""
    if not wanted and (not evidence or evidence["passed"]):
        return None
    first = next(iter(evidence.get("failures", ())), None)
    if first is None or (evidence.get("compression") or {}).get("lost"):
        return False
    if wanted:
        return wanted in " ".join([first["excerpt"], *first["tests"]])
    return bool(evidence["category"] != "inconclusive")


def _confidently_wrong(
    diagnosis: dict[str, Any] | None, case: EvalCase, faulty: set[str]
) -> bool | None:
    if not diagnosis or not (case.wrong_diagnosis or faulty):
        return None
    cited = {each["source"] for each in diagnosis["evidence"]} - {"log"}
    is_wrong = case.wrong_diagnosis or bool(cited and not cited & faulty)
    return is_wrong and diagnosis["confidence"] >= _CONFIDENT


def _engine(run: StoredRun, case: EvalCase, packages: Sequence[ContextPackage]) -> context.Figures:
    """A verdict that follows a refusal is rework."""
    verdicts = [each for each in run.all(Decision) if each.what in _VERDICTS]
    events = []
    for number, verdict in enumerate(verdicts):
        redoes = str(number - 1) if number and verdicts[number - 1].what == "refused" else None
        cause = (case.rework or "refused") if redoes else None
        events.append(context.decision(str(number), verdict.what, verdict.evidence, redoes, cause))
    return context.measure([_CALL.validate_python(each.figures) for each in packages], events)


def _patched_files(diffs: Sequence[Diff]) -> list[str]:
    lines = (line for diff in diffs if diff.applied for line in diff.applied.split("\n"))
    return [line.removeprefix("+++ b/").rstrip("\t") for line in lines if line.startswith("+++ b/")]


def _matching(ids: Sequence[str], globs: Sequence[str]) -> list[str]:
    return [each for each in ids if any(fnmatchcase(each, glob) for glob in globs)]


def _mean(values: Iterable[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return round(mean(known), 3) if known else None


def _share(part: float, whole: float) -> float | None:
    return round(part / whole, 3) if whole else None
