"""A run as the answers to four questions: its goal, its evidence, its cuts and its gates.

The terminal and the pages both show this, so they cannot tell different stories.
"""

from dataclasses import dataclass
from typing import Literal

from regreen.evidence import Candidate
from regreen.trace.records import ContextPackage, Decision, Diff, Handover, Json, StoredRun

Tone = Literal["good", "bad", "wait", "plain"]

_TONES: dict[Tone, tuple[str, ...]] = {
    "good": ("fixed", "passed", "already_green", "green", "proved"),
    "bad": ("not_fixed", "blocked", "failed", "error", "red", "blocker"),
    "wait": ("needs_person", "retry", "missing", "unverified", "ask"),
}


@dataclass(frozen=True)
class Sighting:
    """A failure, and where in a kept log it shows."""

    step: str
    tool: str
    message: str
    tests: tuple[str, ...]
    lines: tuple[int, int]
    excerpt: str
    log: str | None


@dataclass(frozen=True)
class Admitted:
    id: str
    reason: str
    tokens: int
    section: str
    source: str
    authority: str


@dataclass(frozen=True)
class Cut:
    id: str
    decision: str
    reason: str
    tokens: int | None = None


@dataclass(frozen=True)
class Story:
    goal: str
    answer: str  # the result in a sentence or two
    question: str | None  # what is waiting for a person
    reason: str | None
    failures: tuple[Sighting, ...]
    candidates: tuple[Candidate, ...]
    items: tuple[Admitted, ...]  # those in the last context
    decisions: tuple[Decision, ...]
    cuts: tuple[Cut, ...]
    gate: dict[str, str]
    findings: tuple[Json, ...]
    patch: str | None


def tone(word: str) -> Tone:
    return next((name for name, words in _TONES.items() if word in words), "plain")


def tell(run: StoredRun) -> Story:
    result, package, diff = run.result or {}, run.last(ContextPackage), run.last(Diff)
    message = result.get("message") or result.get("error") or ""
    waiting = run.summary.outcome == "needs_person"
    excluded = [Cut(f["path"], "excluded", f["reason"]) for f in _latest(run, "excluded")]
    last_findings = [vars(finding) for finding in diff.findings] if diff else []
    return Story(
        goal=run.summary.goal,
        answer="" if waiting or run.summary.outcome == "unfinished" else message,
        question=message if waiting else None,
        reason=result.get("reason"),
        failures=_failures(run),
        candidates=tuple(Candidate(f["path"], f["reason"]) for f in _latest(run, "candidates")),
        items=admitted(package) if package else (),
        decisions=tuple(run.all(Decision)),
        cuts=(*(cuts(package) if package else ()), *excluded),
        gate=result.get("gate") or (diff.gate if diff else {}),
        findings=tuple(result.get("findings", last_findings)),
        patch=result.get("patch", diff.proposed if diff and run.summary.kind == "check" else None),
    )


def admitted(package: ContextPackage) -> tuple[Admitted, ...]:
    items = {item["id"]: item for item in package.items}
    placed = {admission["id"]: admission for admission in package.admissions}
    return tuple(_admitted(n, items.get(n, {}) | placed.get(n, {})) for n in package.admitted)


def cuts(package: ContextPackage) -> tuple[Cut, ...]:
    return tuple(
        Cut(cut["id"], cut["decision"], cut["reason"], cut.get("tokens"))
        for cut in package.trim_log
    )


def _admitted(name: str, known: Json) -> Admitted:
    reason = known.get("origin") or known.get("reason", "")
    described = (known.get(key, "") for key in ("section", "source", "authority"))
    return Admitted(name, reason, known.get("tokens", 0), *described)


def _failures(run: StoredRun) -> tuple[Sighting, ...]:
    """Those of the first step that saw any: what the run set out from."""
    for step in run.all(Handover):
        if failures := (step.data.get("evidence") or {}).get("failures"):
            return tuple(_sighting(step.name, f, step.data.get("log")) for f in failures)
    return ()


def _sighting(step: str, failure: Json, log: str | None) -> Sighting:
    first, last = failure["lines"]
    tests = tuple(failure.get("tests", ()))
    message, excerpt = failure["message"], failure["excerpt"]
    return Sighting(step, failure["tool"], message, tests, (first, last), excerpt, log)


def _latest(run: StoredRun, key: str) -> list[Json]:
    found = (step.data[key] for step in reversed(run.all(Handover)) if key in step.data)
    return list(next(found, ()))
