"""A run's records as one line each, grouped by step."""

import json
from collections.abc import Container
from dataclasses import dataclass, field, replace
from itertools import takewhile
from typing import get_args

from regreen.evidence import CHECKS, Outcome, StopReason, purpose_in_words, source_of_patch
from regreen.text import first_line
from regreen.trace.entries import (
    TESTS_PASSED,
    ContextPackage,
    Decision,
    Diff,
    Feedback,
    Handover,
    Json,
    Progress,
    Record,
    StoredRun,
    ToolCall,
    Usage,
)
from regreen.trace.story import Tone, counted, cuts, gate_met_by, tone

_ENDINGS = (*get_args(Outcome), *get_args(StopReason))


@dataclass
class Moment:
    title: str
    detail: str = ""
    tone: Tone = "plain"
    command: str = ""
    calls: list[ToolCall] = field(default_factory=list)  # several, if a command was repeated
    cited: tuple[str, ...] = ()
    is_answer: bool = False  # a person's
    passed: Container[str | None] = ()  # the outputs whose tests passed, whatever the exit code

    def ending(self, call: ToolCall) -> tuple[str, Tone]:
        if call.exit_code is None:
            return "output", "plain"
        if call.exit_code and call.raw in self.passed:
            return f"tests passed, exit {call.exit_code}", "good"
        return f"exit {call.exit_code}", "bad" if call.exit_code else "good"


@dataclass
class Stage:
    name: str
    seconds: float = 0.0
    moments: list[Moment] = field(default_factory=list)

    def add(self, moment: Moment) -> None:
        last = self.moments[-1] if self.moments else Moment("")
        if moment.command and (moment.title, moment.command) == (last.title, last.command):
            last.calls += moment.calls
            seconds = sum(call.seconds for call in last.calls)
            last.detail = f"{len(last.calls)} runs, {duration(seconds)}"
        else:
            self.moments.append(moment)


def timeline(run: StoredRun) -> list[Stage]:
    """The wait for a person, between a run's ending and its next record, belongs to no stage."""
    stages = [Stage("collect" if run.step("collect") else run.summary.kind)]
    previous, is_ending, is_waiting = run.summary.started, False, False
    answers = _answers(run)
    passed = {each.data["raw"] for each in run.all(Handover) if each.name == TESTS_PASSED}
    for entry in run.entries:
        record = entry.record
        gap = 0.0 if is_waiting else max(min(entry.at, run.summary.ended) - previous, 0.0)
        name = _step_of(record) or ("answer" if is_waiting else stages[-1].name)
        before = stages[-1]
        if name != before.name:
            stages.append(Stage(name))
        # A hand-over is written when its step ends, and all else when it begins.
        (stages[-1] if isinstance(record, Handover) else before).seconds += gap
        stages[-1].moments += answers.get(entry.seq, ())
        if moment := _describe(record):
            stages[-1].add(replace(moment, passed=passed))
        previous = entry.at
        is_waiting = is_ending and isinstance(record, Decision) and record.what in _ENDINGS
        is_ending = _is_step(record, "handoff") or (is_ending and not is_waiting)
    stages[-1].seconds += 0.0 if is_waiting else max(run.summary.ended - previous, 0.0)
    return stages if stages[0].moments or len(stages) == 1 else stages[1:]


def _answers(run: StoredRun) -> dict[int, list[Moment]]:
    """What a person added at each start of the run, by the record that holds the request."""
    found: dict[int, list[Moment]] = {}
    earlier: Json = {}
    for index, entry in enumerate(run.entries):
        if not (isinstance(entry.record, Handover) and entry.record.name == "collect"):
            continue
        request, later = entry.record.data.get("request", {}), run.entries[index + 1 :]
        work = list(takewhile(lambda each: not _is_step(each.record, "collect"), later))
        is_over = len(work) < len(later) or run.summary.outcome != "unfinished"
        notes = request.get("notes", [])[len(earlier.get("notes", ())) :]
        moments = [Moment("a person wrote", note) for note in notes]
        if notes and is_over and not any(_asks_an_author(each.record) for each in work):
            unread = "only a model or an agent reads a note, and none was asked"
            moments.append(Moment("nothing used it", unread, "wait"))
        if request.get("choose"):
            moments.append(Moment("chosen", f"option {request['choose']}"))
        if earlier and (allowed := _allowed(request) - _allowed(earlier)):
            moments.append(Moment("a person allowed", ", ".join(sorted(allowed))))
        found[entry.seq], earlier = [replace(each, is_answer=True) for each in moments], request
    return found


def _allowed(request: Json) -> set[str]:
    return set(request.get("flags", {}).get("allow") or ())


def _asks_an_author(record: Record) -> bool:
    if isinstance(record, Progress):
        return record.message.startswith("round ")
    return isinstance(record, ToolCall) and record.name in ("model", "agent")


def _is_step(record: Record, name: str) -> bool:
    return isinstance(record, Handover) and record.name == name


def _step_of(record: Record) -> str | None:
    match record:
        case Progress(step=name) | Handover(name="locate" as name):
            return name
    return "feedback" if isinstance(record, Feedback) else None


def _describe(record: Record) -> Moment | None:
    match record:
        case Progress(message=message) if message:
            return Moment("", message)
        case Handover(data={"evidence": {"total_lines": lines, "failures": failures}}):
            found = f"{counted(lines, 'line')}, {counted(len(failures), 'failure')}"
            return Moment("read the log", found)
        case Handover(data={"candidates": files}):
            return Moment("ranked the files", counted(len(files), "candidate"))
        case ToolCall():
            return _describe_call(record)
        case ContextPackage():
            counts = f"{counted(len(record.admitted), 'item')} admitted, {len(cuts(record))} cut"
            return Moment(f"context {record.round}", counts)
        case Diff():
            return _describe_diff(record)
        case Decision():
            title = record.what.replace("_", " ")
            return Moment(title, first_line(record.why), tone(record.what), cited=record.evidence)
        case Feedback():
            return _describe_feedback(record)
    return None


def _describe_feedback(feedback: Feedback) -> Moment:
    later = ["reopened"] * feedback.reopened
    ci = f"CI {feedback.ci.replace('_', ' ')}"
    title = ", ".join([f"pull request {feedback.state}", *later, ci])
    return Moment(title, "", "bad" if later else tone(feedback.ci))


def _describe_diff(diff: Diff) -> Moment:
    title = f"patch from {source_of_patch(diff.proposer)}"
    if diff.accepted:
        return Moment(title, "passed the gate", "good")
    shut = {name: state for name, state in gate_met_by(diff).items() if name in diff.objections}
    if shut == {"diff_policy": "missing"}:
        return Moment(title, "held for a person", "wait")
    held = [CHECKS.get(each, each) for each in diff.objections]
    return Moment(title, ", ".join(["not accepted", *held]), "bad")


def _describe_call(call: ToolCall) -> Moment:
    took = duration(call.seconds)
    if isinstance(usage := call.usage, Usage):
        spent = f"{usage.input_tokens:,} tokens in, {usage.output_tokens:,} out"
        detail = f"{spent} · {dollars(usage.cost)} · {took}"
        return Moment(f"asked {usage.model}", detail, calls=[call])
    allowed = call.policy == "allowed"
    if allowed and (command := call.arguments.get("command")):
        purpose = purpose_in_words(str(call.arguments.get("purpose", call.name)))
        return Moment(purpose, took, command=str(command), calls=[call])
    given = {name: value for name, value in call.arguments.items() if value}
    detail = f"{json.dumps(given, ensure_ascii=False)} · {call.policy}"
    return Moment(call.name, detail, "plain" if allowed else "wait", calls=[call])


def duration(seconds: float) -> str:
    if seconds < 1:
        return f"{seconds * 1000:.0f} ms"
    if seconds < 60:
        return f"{seconds:.1f} s"
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes} min {rest} s" if minutes < 60 else f"{minutes // 60} h {minutes % 60} min"


def dollars(cost: float | None) -> str:
    if cost is None:
        return "price unknown"
    return f"${cost:,.4f}" if 0 < cost < 0.1 else f"${cost:,.2f}"
