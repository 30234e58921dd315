"""A finished run as OpenTelemetry spans, named by the GenAI conventions.

Spans are made from the stored records, so the two cannot disagree. They carry names and figures;
goals, commands, prompts and output go out only by opt-in.
"""

import json
import os
from dataclasses import field
from itertools import pairwise
from typing import Any

from regreen import __version__
from regreen.frozen import frozen
from regreen.trace.entries import (
    ContextPackage,
    Decision,
    Diff,
    Entry,
    Json,
    Progress,
    RenderedContext,
    StoredRun,
    ToolCall,
    Usage,
)

CAPTURE_TEXT = "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT"
_ENDPOINTS = ("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT", "OTEL_EXPORTER_OTLP_ENDPOINT")
_TIMEOUTS = ("OTEL_EXPORTER_OTLP_TRACES_TIMEOUT", "OTEL_EXPORTER_OTLP_TIMEOUT")
_PROVIDERS = {"google": "gcp.gemini", "gemini": "gcp.gemini"}


@frozen
class Span:
    name: str
    start: float
    end: float
    attributes: Json
    text: Json = field(default_factory=dict)  # attributes that need the opt-in
    children: tuple["Span", ...] = ()
    error: str | None = None


def is_configured() -> bool:
    disabled = os.environ.get("OTEL_SDK_DISABLED", "").lower() == "true"
    silenced = os.environ.get("OTEL_TRACES_EXPORTER") == "none"
    return any(map(os.environ.get, _ENDPOINTS)) and not disabled and not silenced


def export(run: StoredRun) -> None:
    """A collector that is down, or a missing library, is logged and never fails the run."""
    import logging

    warn = logging.getLogger(__name__).warning
    try:
        _send(run_span(run))
    except ImportError:
        warn("regreen: no spans were sent: run pip install '.[otel]' in regreen's checkout")
    except ValueError as error:
        warn("regreen: no spans were sent: check the OTEL_* variables (%s)", error)


def run_span(run: StoredRun) -> Span:
    summary, entries = run.summary, run.entries
    end = summary.started + summary.seconds
    starts = _step_starts(entries)
    children = list(_leaves(run, entries[: starts[0]] if starts else entries))
    for first, after in pairwise([*starts, len(entries)]):
        opening = entries[first]
        assert isinstance(opening.record, Progress)
        until = entries[after].at if after < len(entries) else end
        leaves = _leaves(run, entries[first:after])
        step = opening.record.step
        children.append(Span(step, opening.at, until, {"regreen.step": step}, children=leaves))
    attributes = {
        "gen_ai.operation.name": "invoke_agent",
        "gen_ai.agent.name": "regreen",
        "gen_ai.conversation.id": summary.id,
        "regreen.command": summary.kind,
        "regreen.outcome": summary.outcome,
        "regreen.reason": (run.result or {}).get("reason"),
        "regreen.category": summary.category or None,
        "regreen.tenant": summary.tenant or None,
    }
    start = entries[0].at if entries and entries[0].seq > 1 else summary.started
    text = {"regreen.goal": summary.goal, "regreen.repository": summary.repository}
    error = "error" if summary.outcome == "error" else None
    return Span("invoke_agent regreen", start, end, attributes, text, tuple(children), error)


def _step_starts(entries: tuple[Entry, ...]) -> list[int]:
    steps = [(n, e.record.step) for n, e in enumerate(entries) if isinstance(e.record, Progress)]
    return [n for (_, before), (n, step) in pairwise([(0, None), *steps]) if step != before]


def _leaves(run: StoredRun, entries: tuple[Entry, ...]) -> tuple[Span, ...]:
    return tuple(span for entry in entries if (span := _leaf(run, entry)))


def _leaf(run: StoredRun, entry: Entry) -> Span | None:
    at = entry.at
    match entry.record:
        case ToolCall(usage=Usage() as usage) as call:
            before = (
                earlier.record for earlier in reversed(run.entries) if earlier.seq < entry.seq
            )
            sent = next((r.text for r in before if isinstance(r, RenderedContext)), None)
            return _chat(call, usage, at, sent)
        case ToolCall() as call:
            return _tool(call, at)
        case ContextPackage() as package:
            figures = {
                "round": package.round,
                "tokens": package.tokens,
                "budget": package.budget,
                "admitted": len(package.admitted),
                "cut": len(package.trim_log),
            }
            return Span("build_context", at, at, _prefixed("regreen.context", figures))
        case Diff() as diff:
            gate = _prefixed("regreen.gate", diff.gate)
            attributes = {"regreen.proposer": diff.proposer, **gate}
            return Span("judge_patch", at, at, attributes, {"regreen.patch": diff.proposed})
        case Decision() as decision:
            text = _prefixed("regreen.decision", {"what": decision.what, "why": decision.why})
            return Span("decide", at, at, {"regreen.decision.cited": len(decision.evidence)}, text)
    return None


def _chat(call: ToolCall, usage: Usage, end: float, sent: str | None) -> Span:
    provider, _, model = usage.model.partition(":")
    attributes = {
        "gen_ai.operation.name": "chat",
        "gen_ai.provider.name": _PROVIDERS.get(provider, provider),
        "gen_ai.request.model": model or provider,
        "gen_ai.usage.input_tokens": usage.input_tokens,
        "gen_ai.usage.output_tokens": usage.output_tokens,
        "gen_ai.usage.cache_read.input_tokens": usage.cached_tokens,
        "regreen.cost_usd": usage.cost,
    }
    text = {
        "gen_ai.input.messages": _messages("user", sent),
        "gen_ai.output.messages": _messages("assistant", call.output),
    }
    return Span(f"chat {model or provider}", end - call.seconds, end, attributes, text)


def _tool(call: ToolCall, end: float) -> Span:
    attributes = {
        "gen_ai.operation.name": "execute_tool",
        "gen_ai.tool.name": call.name,
        "process.exit.code": call.exit_code,
        "regreen.allowed": call.policy == "allowed",
    }
    text = {
        "gen_ai.tool.call.arguments": json.dumps(call.arguments),
        "gen_ai.tool.call.result": call.output,
    }
    return Span(f"execute_tool {call.name}", end - call.seconds, end, attributes, text)


def _messages(role: str, text: str | None) -> str | None:
    message = {"role": role, "parts": [{"type": "text", "content": text}]}
    return json.dumps([message]) if text else None


def _prefixed(prefix: str, values: Json) -> Json:
    return {f"{prefix}.{name}": value for name, value in values.items()}


def _send(root: Span) -> None:
    from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
    from opentelemetry.propagate import extract
    from opentelemetry.sdk.resources import Resource
    from opentelemetry.sdk.trace import TracerProvider
    from opentelemetry.sdk.trace.export import BatchSpanProcessor

    name = os.environ.get("OTEL_SERVICE_NAME", "regreen")
    resource = Resource.create({"service.name": name, "service.version": __version__})
    provider = TracerProvider(resource=resource, shutdown_on_exit=False)
    timeout = None if any(map(os.environ.get, _TIMEOUTS)) else 3
    provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter(timeout=timeout)))
    # A CI system that traces its own jobs names the parent in TRACEPARENT.
    parent = extract({"traceparent": os.environ.get("TRACEPARENT", "")})
    with_text = os.environ.get(CAPTURE_TEXT, "").lower() in ("true", "span_only", "span_and_event")
    _emit(provider.get_tracer("regreen", __version__), root, parent, with_text)
    provider.shutdown()


def _emit(tracer: Any, span: Span, parent: Any, with_text: bool) -> None:
    from opentelemetry.trace import SpanKind, StatusCode, set_span_in_context

    given = span.attributes | (span.text if with_text else {}) | {"error.type": span.error}
    is_chat = span.attributes.get("gen_ai.operation.name") == "chat"
    live = tracer.start_span(
        span.name,
        parent,
        kind=SpanKind.CLIENT if is_chat else SpanKind.INTERNAL,
        attributes={name: _encodable(v) for name, v in given.items() if v is not None},
        start_time=int(span.start * 1e9),
    )
    if span.error:
        live.set_status(StatusCode.ERROR)
    for child in span.children:
        _emit(tracer, child, set_span_in_context(live), with_text)
    live.end(int(span.end * 1e9))


def _encodable(value: object) -> object:
    return value.encode(errors="replace").decode() if isinstance(value, str) else value
