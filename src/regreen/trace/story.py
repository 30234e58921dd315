"""A run as the answers to four questions: its goal, its evidence, its cuts and its gates.

The terminal and the pages both show this, so they cannot tell different stories.
"""

import difflib
from collections import Counter
from dataclasses import dataclass
from typing import Literal

from regreen.errors import InputError
from regreen.evidence import Candidate
from regreen.trace.entries import (
    ContextPackage,
    Decision,
    Diff,
    Handover,
    Json,
    RenderedContext,
    StoredRun,
    ToolCall,
)

Tone = Literal["good", "bad", "wait", "plain"]

_SAMPLE_CHARACTERS = 120
_TONES: dict[Tone, tuple[str, ...]] = {
    "good": ("fixed", "passed", "already_green", "green", "proved"),
    "bad": ("not_fixed", "blocked", "failed", "error", "refused", "red", "blocker"),
    "wait": ("needs_person", "retry", "missing", "unverified", "ask"),
}


@dataclass(frozen=True)
class Sighting:
    """A failure, and where in a kept log it shows."""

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
class LeftOut:
    id: str
    decision: str
    reason: str
    tokens: int | None = None
    sample: str = ""  # how it begins


@dataclass(frozen=True)
class Story:
    goal: str
    answer: str  # the result in a sentence or two
    question: str | None  # what is waiting for a person
    reason: str | None
    failures: tuple[Sighting, ...]
    candidates: tuple[Candidate, ...]
    items: tuple[Admitted, ...]  # those in the last context
    causes: tuple[Decision, ...]  # the culprit, a model's diagnosis
    commands: int  # how many it ran
    cuts: tuple[LeftOut, ...]
    gate: dict[str, str]
    findings: tuple[Json, ...]
    notes: tuple[str, ...]  # such as what was not run
    patch: str | None
    options: tuple[Json, ...]  # the answers to the question, each with a label and a patch


def tone(word: str) -> Tone:
    return next((name for name, words in _TONES.items() if word in words), "plain")


def tell(run: StoredRun) -> Story:
    result, package, diff = run.result or {}, run.last(ContextPackage), run.last(Diff)
    message = result.get("message") or result.get("error") or _retry_advice(result)
    waiting = run.summary.outcome == "needs_person"
    last_findings = [vars(finding) for finding in diff.findings] if diff else []
    return Story(
        goal=run.summary.goal,
        answer="" if waiting or run.summary.outcome == "unfinished" else message,
        question=message if waiting else None,
        reason=result.get("reason"),
        failures=_failures(run),
        candidates=tuple(Candidate(f["path"], f["reason"]) for f in _latest(run, "candidates")),
        items=admitted(package) if package else (),
        causes=tuple(d for d in run.all(Decision) if d.what in ("culprit", "diagnosis")),
        commands=sum(call.exit_code is not None for call in run.all(ToolCall)),
        cuts=_all_cuts(run, package),
        gate=result.get("gate") or (diff.gate if diff else {}),
        findings=tuple(result.get("findings", last_findings)),
        notes=tuple(result.get("notes", ())),
        patch=result.get("patch", diff.proposed if diff and run.summary.kind == "check" else None),
        options=tuple(result.get("options", ())) if waiting else (),
    )


def admitted(package: ContextPackage) -> tuple[Admitted, ...]:
    items = {item["id"]: item for item in package.items}
    placed = {admission["id"]: admission for admission in package.admissions}
    return tuple(_admitted(n, items.get(n, {}) | placed.get(n, {})) for n in package.admitted)


def cuts(package: ContextPackage) -> tuple[LeftOut, ...]:
    samples = {item["id"]: _sample(item.get("text", "")) for item in package.items}
    return tuple(
        LeftOut(
            cut["id"], cut["decision"], cut["reason"], cut["tokens"], samples.get(cut["id"], "")
        )
        for cut in package.trim_log
    )


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def first_line(text: str) -> str:
    return text.strip().partition("\n")[0]


def _retry_advice(result: Json) -> str:
    return "Run the job again: a patch would not help." if result.get("retry") else ""


def _sample(text: str) -> str:
    line = first_line(text)
    return line if len(line) <= _SAMPLE_CHARACTERS else f"{line[:_SAMPLE_CHARACTERS]}…"


def _all_cuts(run: StoredRun, package: ContextPackage | None) -> tuple[LeftOut, ...]:
    """From the log, from the files that were ranked, and from the last context."""
    evidence = step.data["evidence"] if (step := _first_failing(run)) else {}
    noise = [_noise(kind) for kind in evidence.get("noise", ())]
    files = [LeftOut(file["path"], "excluded", file["reason"]) for file in _latest(run, "excluded")]
    # A context logs each excluded file again, under a prefix.
    told = {(cut.id, cut.decision) for cut in files}
    trimmed = cuts(package) if package else ()
    others = [cut for cut in trimmed if (cut.id.partition(":")[2], cut.decision) not in told]
    return (*noise, *files, *others, *_dropped(evidence.get("compression") or {}))


def _dropped(compression: Json) -> list[LeftOut]:
    lines: Counter[str] = Counter()
    for stretch in compression.get("dropped", ()):
        first, last = stretch["lines"]
        lines[stretch["reason"]] += last - first + 1
    return [LeftOut(counted(n, "log line"), "dropped", reason) for reason, n in lines.most_common()]


def _noise(noise: Json) -> LeftOut:
    name = counted(noise["count"], "log line")
    return LeftOut(
        name, "noise", f"{noise['kind']}, not the cause", sample=_sample(noise["sample"])
    )


def _admitted(name: str, known: Json) -> Admitted:
    reason = known.get("origin") or known.get("reason", "")
    described = (known.get(key, "") for key in ("section", "source", "authority"))
    return Admitted(name, reason, known.get("tokens", 0), *described)


def _first_failing(run: StoredRun) -> Handover | None:
    """What the run set out from."""
    steps = run.all(Handover)
    return next((s for s in steps if (s.data.get("evidence") or {}).get("failures")), None)


def _failures(run: StoredRun) -> tuple[Sighting, ...]:
    if (step := _first_failing(run)) is None:
        return ()
    return tuple(_sighting(f, step.data.get("log")) for f in step.data["evidence"]["failures"])


def _sighting(failure: Json, log: str | None) -> Sighting:
    first, last = failure["lines"]
    tests = tuple(failure.get("tests", ()))
    message, excerpt = failure["message"], failure["excerpt"]
    return Sighting(failure["tool"], message, tests, (first, last), excerpt, log)


def _latest(run: StoredRun, key: str) -> list[Json]:
    found = (step.data[key] for step in reversed(run.all(Handover)) if key in step.data)
    return list(next(found, ()))


@dataclass(frozen=True)
class Context:
    package: ContextPackage
    sent: RenderedContext


@dataclass(frozen=True)
class SectionChange:
    name: str
    tokens: tuple[int, int]
    added: tuple[str, ...]
    removed: tuple[str, ...]
    changed: tuple[str, ...]


@dataclass(frozen=True)
class Comparison:
    identical: bool
    sections: tuple[SectionChange, ...]
    diff: str


def contexts(run: StoredRun) -> list[Context]:
    """Each package with the text that was sent for it. A killed run's last may have none."""
    found, package = [], None
    for entry in run.entries:
        if isinstance(entry.record, ContextPackage):
            package = entry.record
        elif isinstance(entry.record, RenderedContext) and package:
            found.append(Context(package, entry.record))
            package = None
    return found


def context_of(run: StoredRun, round: int | None) -> Context:
    """The last context of that round, or of the run."""
    found = [c for c in contexts(run) if round in (None, c.package.round)]
    if not found:
        which = "no context" if round is None else f"no context in round {round}"
        raise InputError(f"run {run.summary.id} built {which}: see 'regreen runs show'")
    return found[-1]


def compare(before: Context, after: Context, labels: tuple[str, str]) -> Comparison:
    names = dict.fromkeys([*before.package.sections, *after.package.sections])
    sections = tuple(_section(name, before.package, after.package) for name in names)
    old, new = before.sent.text, after.sent.text
    lines = difflib.unified_diff(old.split("\n"), new.split("\n"), *labels, lineterm="")
    return Comparison(old == new, sections, "\n".join(lines))


def _section(name: str, before: ContextPackage, after: ContextPackage) -> SectionChange:
    old, new = _texts(before, name), _texts(after, name)
    return SectionChange(
        name,
        (before.sections.get(name, 0), after.sections.get(name, 0)),
        added=tuple(item for item in new if item not in old),
        removed=tuple(item for item in old if item not in new),
        changed=tuple(item for item in new if old.get(item, new[item]) != new[item]),
    )


def _texts(package: ContextPackage, section: str) -> dict[str, object]:
    """Each item's size counts too: the same text may have been shortened differently."""
    texts = {item["id"]: item.get("text") for item in package.items}
    return {a.id: (texts.get(a.id), a.tokens) for a in admitted(package) if a.section == section}
