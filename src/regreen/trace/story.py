"""A run as the answers to four questions: its goal, its evidence, its cuts and its gates.

The terminal and the pages both show this, so they cannot tell different stories.
"""

import difflib
from collections import Counter
from collections.abc import Iterable
from typing import Literal

from regreen.errors import InputError
from regreen.evidence import Candidate, source_of_patch
from regreen.frozen import frozen
from regreen.text import first_line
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
from regreen.trace.next_steps import Step, next_steps, steps_after_explain

Tone = Literal["good", "bad", "wait", "plain"]

_SAMPLE_CHARACTERS = 120
_TONES: dict[Tone, tuple[str, ...]] = {
    "good": ("fixed", "passed", "already_green", "green", "proved"),
    "bad": ("not_fixed", "blocked", "failed", "error", "refused", "red", "blocker"),
    "wait": ("needs_person", "retry", "missing", "unverified", "ask"),
}


@frozen
class Sighting:
    """A failure, and where in a kept log it shows."""

    tool: str
    message: str
    tests: tuple[str, ...]
    lines: tuple[int, int]
    excerpt: str
    log: str | None


@frozen
class Admitted:
    id: str
    reason: str
    tokens: int
    section: str
    source: str
    authority: str


@frozen
class LeftOut:
    id: str
    decision: str
    reason: str
    tokens: int | None = None
    sample: str = ""  # how it begins


@frozen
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
    gate_of: str  # which proposal or option met the gate, where that is not plain
    branch: str
    ci_url: str | None
    log: tuple[str, int] | None  # one that shows no known failure: its reference and line count
    next_steps: tuple[Step, ...]  # those that take an option come first
    was_asked: bool  # whether a model or an agent had a part in it

    @property
    def objections(self) -> list[Json]:
        """The findings that stand in the way. What a person has allowed is only a note."""
        return [each for each in self.findings if each.get("severity") != "note"]


def tone(word: str) -> Tone:
    return next((name for name, words in _TONES.items() if word in words), "plain")


def tell(run: StoredRun) -> Story:
    result, package, diff = run.result or {}, run.last(ContextPackage), run.last(Diff)
    collected, failures = run.step("collect") or {}, _failures(run)
    ci_run = (collected.get("remote") or {}).get("run", {})
    message = result.get("message") or result.get("error") or _advice(result)
    waiting = run.summary.outcome == "needs_person"
    gate, findings, gate_of = _judged(run)
    causes = (d for d in run.all(Decision) if d.what in ("culprit", "diagnosis"))
    return Story(
        goal=run.summary.goal,
        answer="" if waiting or run.summary.outcome == "unfinished" else message,
        question=message if waiting else None,
        reason=result.get("reason"),
        failures=failures,
        candidates=tuple(Candidate(f["path"], f["reason"]) for f in _latest(run, "candidates")),
        items=admitted(package) if package else (),
        causes=tuple(dict.fromkeys(causes)),  # a resumed run finds its culprit again
        commands=sum(call.exit_code is not None for call in run.all(ToolCall)),
        cuts=_all_cuts(run, package),
        gate=_gate_to_show(gate, findings),
        findings=findings,
        notes=tuple(result.get("notes", ())),
        patch=result.get("patch", diff.proposed if diff and run.summary.kind == "check" else None),
        options=tuple(result.get("options", ())) if waiting else (),
        gate_of=gate_of,
        branch=run.summary.branch or ci_run.get("branch", ""),
        ci_url=collected.get("url"),
        log=None if failures else _log_of(collected),
        was_asked=any(call.usage or call.name == "agent" for call in run.all(ToolCall)),
        next_steps=tuple(_next_steps(run, collected.get("url"))),
    )


def _judged(run: StoredRun) -> tuple[dict[str, str], tuple[Json, ...], str]:
    """A result that has no proved patch holds a blank gate. The last proposal's is what ran."""
    result, diffs = run.result or {}, run.all(Diff)
    gate, findings = result.get("gate") or {}, tuple(result.get("findings", ()))
    if set(gate.values()) - {"missing"}:
        judged = [each.proposed for each in diffs if each.gate == gate]
        options = enumerate(result.get("options", ()), 1)
        return gate, findings, next((f"option {n}" for n, o in options if o["patch"] in judged), "")
    if not diffs:
        return {}, findings, ""
    last = diffs[-1]
    whose = (
        f"proposal {len(diffs)}, from {source_of_patch(last.proposer)}"
        if run.summary.kind == "fix"
        else ""
    )
    return last.gate, findings or tuple(map(vars, last.findings)), whose


def gate_met_by(diff: Diff) -> dict[str, str]:
    return _gate_to_show(diff.gate, map(vars, diff.findings))


def _gate_to_show(gate: dict[str, str], findings: Iterable[Json]) -> dict[str, str]:
    """A patch that a person's consent would let through is no cheat."""
    held = (f for f in findings if f.get("severity") != "note")
    rules = [f for f in held if f.get("constraint") != "validation"]
    asks = rules and all(f.get("stop") or f.get("severity") == "ask" for f in rules)
    return gate | {"diff_policy": "missing"} if asks and "diff_policy" in gate else gate


def _log_of(collected: Json) -> tuple[str, int] | None:
    lines = (collected.get("evidence") or {}).get("total_lines")
    return (collected["log"], lines) if lines and collected.get("log") else None


def _next_steps(run: StoredRun, ci_url: str | None) -> list[Step]:
    summary, result = run.summary, run.result or {}
    if summary.kind == "fix":
        return next_steps(result | {"run": summary.id, "outcome": summary.outcome})
    if accept := result.get("accept"):
        return [("If that is meant", accept)]
    is_explained = summary.outcome == "explained"
    return steps_after_explain(result | {"run": summary.id}, ci_url) if is_explained else []


def admitted(package: ContextPackage) -> tuple[Admitted, ...]:
    items = {item["id"]: item for item in package.items}
    placed = {admission["id"]: admission for admission in package.admissions}
    return tuple(_admitted(n, items.get(n, {}) | placed.get(n, {})) for n in package.admitted)


def cuts(package: ContextPackage) -> tuple[LeftOut, ...]:
    samples = {item["id"]: _sample(item.get("text", "")) for item in package.items}
    last = {cut["id"]: cut for cut in package.trim_log}  # one may be shortened, then dropped
    return tuple(
        LeftOut(name, cut["decision"], cut["reason"], cut["tokens"], samples.get(name, ""))
        for name, cut in last.items()
        if not (name.startswith("file:") and _is_shown(name.removeprefix("file:"), package))
    )


def _is_shown(path: str, package: ContextPackage | None) -> bool:
    """A file that was ruled out as a suspect may be there as something else, such as a spec."""
    return any(f":{path}:" in name for name in package.admitted) if package else False


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def _advice(result: Json) -> str:
    """What `explain` found, which has no message of its own."""
    if result.get("retry"):
        return "Run the job again: a patch would not help."
    if result.get("passed"):
        return "The log is of a run that passed."
    return "" if result.get("failures", True) else "No failure was recognised in the log."


def _sample(text: str) -> str:
    line = first_line(text)
    return line if len(line) <= _SAMPLE_CHARACTERS else f"{line[:_SAMPLE_CHARACTERS]}…"


def _all_cuts(run: StoredRun, package: ContextPackage | None) -> tuple[LeftOut, ...]:
    """From the log, from the files that were ranked, and from the last context."""
    evidence = step.data["evidence"] if (step := _first_failing(run)) else {}
    noise, dropped = _log_cuts(evidence.get("noise", ()), evidence.get("compression"))
    files = [LeftOut(file["path"], "excluded", file["reason"]) for file in _latest(run, "excluded")]
    # A context logs each excluded file again, under a prefix.
    told = {(cut.id, cut.decision) for cut in files}
    trimmed = cuts(package) if package else ()
    others = [cut for cut in trimmed if (cut.id.partition(":")[2], cut.decision) not in told]
    files = [cut for cut in files if not _is_shown(cut.id, package)]
    return (*noise, *files, *others, *dropped)


def _log_cuts(noise: Iterable[Json], brief: Json | None) -> tuple[list[LeftOut], list[LeftOut]]:
    """Each line counts once: noise is a part of what the brief dropped, where its sample is."""
    stretches = [(*each["lines"], each["reason"]) for each in (brief or {}).get("dropped", ())]
    lines: Counter[str] = Counter()
    for first, last, reason in stretches:
        lines[reason] += last - first + 1
    named = []
    for kind in noise:
        within = next((why for first, last, why in stretches if first <= kind["line"] <= last), "")
        if count := min(kind["count"], lines[within]) if brief else kind["count"]:
            lines[within] -= count
            why, sample = f"{kind['kind']}, not the cause", _sample(kind["sample"])
            named.append(LeftOut(counted(count, "log line"), "noise", why, sample=sample))
    rest = (+lines).most_common()
    return named, [LeftOut(counted(n, "log line"), "dropped", reason) for reason, n in rest]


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


@frozen
class Context:
    package: ContextPackage
    sent: RenderedContext


@frozen
class SectionChange:
    name: str
    tokens: tuple[int, int]
    added: tuple[str, ...]
    removed: tuple[str, ...]
    changed: tuple[str, ...]


@frozen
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
    """The context of that number, or the last. Look-ups give a model's round several."""
    found = [c for c in contexts(run) if round in (None, c.package.round)]
    if not found:
        which = "no context" if round is None else f"no context {round}"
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
