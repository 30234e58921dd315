import json
import socket
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from regreen.trace import (
    Decision,
    Diff,
    Progress,
    RenderedContext,
    ToolCall,
    Usage,
    open_store,
    telemetry,
)


@pytest.fixture
def received(monkeypatch):
    """The bodies that reach a collector on loopback."""
    bodies = []

    class Collector(BaseHTTPRequestHandler):
        def do_POST(self):
            bodies.append(self.rfile.read(int(self.headers["Content-Length"])))
            self.send_response(200 if self.path == "/v1/traces" else 404)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Collector) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        monkeypatch.setenv("OTEL_EXPORTER_OTLP_ENDPOINT", f"http://127.0.0.1:{server.server_port}")
        yield bodies
        server.shutdown()


def spans(body):
    (resource,) = ExportTraceServiceRequest.FromString(body).resource_spans
    return {span.name: span for span in resource.scope_spans[0].spans}


def attributes(span):
    return {a.key: getattr(a.value, a.value.WhichOneof("value")) for a in span.attributes}


def finished_run():
    run = open_store().start("fix", "PRIVATE goal", "PRIVATE repository")
    run.add(
        Progress("reproduce", "PRIVATE message"),
        ToolCall("command", {"command": "PRIVATE command"}, "PRIVATE output", exit_code=1),
        Progress("propose"),
        RenderedContext(1, "PRIVATE prompt", "hash"),
        ToolCall("model", output="PRIVATE \udc80", seconds=2, usage=Usage("openai:gpt", 90, 7, 50)),
        Decision("PRIVATE what", "PRIVATE why"),
        Diff("model", "PRIVATE patch", gate={"full": "failed"}),
    )
    run.finish({"outcome": "needs_person", "reason": "budget", "message": "PRIVATE question"})
    return run


def test_a_run_arrives_as_a_tree_of_genai_spans_with_no_text(received):
    run = finished_run()
    (body,) = received
    found = spans(body)
    root, chat = found["invoke_agent regreen"], found["chat gpt"]
    assert attributes(root)["gen_ai.conversation.id"] == run.id
    assert attributes(chat) == {
        "gen_ai.operation.name": "chat",
        "gen_ai.provider.name": "openai",
        "gen_ai.request.model": "gpt",
        "gen_ai.usage.input_tokens": 90,
        "gen_ai.usage.output_tokens": 7,
        "gen_ai.usage.cache_read.input_tokens": 50,
    }
    assert chat.end_time_unix_nano - chat.start_time_unix_nano == pytest.approx(2e9, abs=1e4)
    assert chat.parent_span_id == found["propose"].span_id
    assert found["execute_tool command"].parent_span_id == found["reproduce"].span_id
    assert found["propose"].parent_span_id == root.span_id
    assert b"PRIVATE" not in body


def test_text_is_sent_by_opt_in(received, monkeypatch):
    monkeypatch.setenv(telemetry.CAPTURE_TEXT, "true")
    finished_run()
    (message,) = json.loads(attributes(spans(received[0])["chat gpt"])["gen_ai.input.messages"])
    assert message == {"role": "user", "parts": [{"type": "text", "content": "PRIVATE prompt"}]}


def test_a_resumed_run_sends_only_what_is_new(received):
    run = finished_run()
    run.add(Progress("publish"))
    run.finish({"outcome": "fixed"})
    assert set(spans(received[1])) == {"invoke_agent regreen", "publish"}


def test_it_joins_the_trace_of_the_job_that_ran_it(received, monkeypatch):
    monkeypatch.setenv("TRACEPARENT", f"00-{'ab' * 16}-{'cd' * 8}-01")
    open_store().start("explain", "goal", None).finish({})
    assert spans(received[0])["invoke_agent regreen"].trace_id.hex() == "ab" * 16


def test_a_disabled_sdk_sends_nothing(received, monkeypatch):
    monkeypatch.setenv("OTEL_SDK_DISABLED", "true")
    finished_run()
    assert received == []


def test_a_missing_library_is_named_and_the_run_still_ends(received, monkeypatch, caplog):
    monkeypatch.setitem(sys.modules, "opentelemetry.sdk.trace", None)
    assert finished_run().load().summary.outcome == "needs_person"
    assert ".[otel]" in caplog.text


def test_a_collector_that_never_answers_does_not_fail_the_run(monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        port = silent.getsockname()[1]
        monkeypatch.setenv("OTEL_EXPORTER_OTLP_ENDPOINT", f"http://127.0.0.1:{port}")
        monkeypatch.setenv("OTEL_EXPORTER_OTLP_TIMEOUT", "0.1")
        assert finished_run().load().summary.outcome == "needs_person"
