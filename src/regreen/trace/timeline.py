"""A run's records as one line each, grouped by step."""

import json
from dataclasses import dataclass, field

from regreen.trace.records import (
    ContextPackage,
    Decision,
    Diff,
    Entry,
    Feedback,
    Progress,
    StoredRun,
    ToolCall,
    Usage,
)
from regreen.trace.story import Tone, tone


@dataclass(frozen=True)
class Moment:
    seq: int
    offset: float  # seconds into the run
    title: str
    detail: str = ""
    tone: Tone = "plain"
    call: ToolCall | None = None


@dataclass
class Stage:
    name: str
    offset: float
    seconds: float = 0.0
    moments: list[Moment] = field(default_factory=list)


def timeline(run: StoredRun) -> list[Stage]:
    stages: list[Stage] = []
    for entry in run.entries:
        offset, record = entry.at - run.summary.started, entry.record
        name = _step_opened(entry) or (stages[-1].name if stages else "start")
        if not stages or stages[-1].name != name:
            stages.append(Stage(name, offset))
        if line := _describe(entry):
            call = record if isinstance(record, ToolCall) else None
            stages[-1].moments.append(Moment(entry.seq, offset, *line, call))
    ends = [stage.offset for stage in stages[1:]] + [run.summary.seconds]
    for stage, end in zip(stages, ends, strict=False):
        stage.seconds = max(min(end, run.summary.seconds) - stage.offset, 0.0)
    return [stage for stage in stages if stage.moments or stage.name != "start"]


def _step_opened(entry: Entry) -> str | None:
    if isinstance(entry.record, Progress):
        return entry.record.step
    return "feedback" if isinstance(entry.record, Feedback) else None


def _describe(entry: Entry) -> tuple[str, str, Tone] | None:
    match entry.record:
        case Progress(message=message) if message:
            return message, "", "plain"
        case ToolCall() as call:
            return _describe_call(call)
        case ContextPackage() as package:
            size = f"{package.tokens:,} of {package.budget:,} tokens"
            counts = f"{len(package.admitted)} admitted, {len(package.trim_log)} cut"
            return f"Context for round {package.round}", f"{size} · {counts}", "plain"
        case Diff(accepted=True) as diff:
            return f"Patch from {diff.proposer}", "passed the gate", "good"
        case Diff() as diff:
            detail = ", ".join(["not accepted", *diff.objections])
            return f"Patch from {diff.proposer}", detail, "bad"
        case Decision() as decision:
            return decision.what, decision.why, "plain"
        case Feedback() as feedback:
            later = ["reopened"] * feedback.reopened + ["reverted"] * feedback.reverted
            ci = f"CI {feedback.ci.replace('_', ' ')}"
            title = ", ".join([f"Pull request {feedback.state}", *later, ci])
            return title, " · ".join(feedback.comments), "bad" if later else tone(feedback.ci)
    return None


def _describe_call(call: ToolCall) -> tuple[str, str, Tone]:
    took = duration(call.seconds)
    if isinstance(usage := call.usage, Usage):
        spent = f"{usage.input_tokens:,} tokens in, {usage.output_tokens:,} out"
        return f"Asked {usage.model}", f"{spent} · {dollars(usage.cost)} · {took}", "plain"
    arguments = json.dumps(call.arguments, ensure_ascii=False) if call.arguments else ""
    title = str(call.arguments.get("command") or f"{call.name} {arguments}".strip())
    if call.policy != "allowed":
        return title, call.policy, "wait"
    ended = None if call.exit_code is None else f"exit {call.exit_code}"
    detail = " · ".join(str(part) for part in (call.arguments.get("purpose"), ended, took) if part)
    return title, detail, "plain" if ended is None else "bad" if call.exit_code else "good"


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
