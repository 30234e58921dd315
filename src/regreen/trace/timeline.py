"""A run's records as one line each, grouped by step."""

import json
from dataclasses import dataclass, field

from regreen.trace.entries import (
    ContextPackage,
    Decision,
    Diff,
    Feedback,
    Handover,
    Progress,
    Record,
    StoredRun,
    ToolCall,
    Usage,
)
from regreen.trace.story import Tone, counted, first_line, tone


@dataclass
class Moment:
    title: str
    detail: str = ""
    tone: Tone = "plain"
    command: str = ""
    calls: list[ToolCall] = field(default_factory=list)  # several, if a command was repeated
    cited: tuple[str, ...] = ()


@dataclass
class Stage:
    name: str
    offset: float  # seconds into the run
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
    stages = [Stage("collect" if run.step("collect") else run.summary.kind, 0.0)]
    previous = run.summary.started
    for entry in run.entries:
        if (name := _step_of(entry.record)) and name != stages[-1].name:
            # A hand-over is written when its step ends.
            began = previous if isinstance(entry.record, Handover) else entry.at
            stages.append(Stage(name, began - run.summary.started))
        previous = entry.at
        if moment := _describe(entry.record):
            stages[-1].add(moment)
    ends = [stage.offset for stage in stages[1:]] + [run.summary.seconds]
    for stage, end in zip(stages, ends, strict=True):
        stage.seconds = max(min(end, run.summary.seconds) - stage.offset, 0.0)
    return stages if stages[0].moments or len(stages) == 1 else stages[1:]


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
            counts = f"{counted(len(record.admitted), 'item')} admitted, {len(record.trim_log)} cut"
            return Moment(f"context for round {record.round}", counts)
        case Diff():
            said = "passed the gate" if record.accepted else "not accepted"
            detail = ", ".join([said, *record.objections])
            return Moment(
                f"patch from {record.proposer}", detail, "good" if record.accepted else "bad"
            )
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


def _describe_call(call: ToolCall) -> Moment:
    took = duration(call.seconds)
    if isinstance(usage := call.usage, Usage):
        spent = f"{usage.input_tokens:,} tokens in, {usage.output_tokens:,} out"
        detail = f"{spent} · {dollars(usage.cost)} · {took}"
        return Moment(f"asked {usage.model}", detail, calls=[call])
    allowed = call.policy == "allowed"
    if allowed and (command := call.arguments.get("command")):
        purpose = str(call.arguments.get("purpose", call.name))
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
