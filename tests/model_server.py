"""A scripted model on loopback that speaks each provider's wire format."""

import json
import threading
from contextlib import contextmanager
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Said:
    text: str
    ending: str = "complete"


@dataclass
class Fault:
    status: int
    body: dict
    headers: dict = field(default_factory=dict)


@dataclass
class Request:
    path: str
    headers: dict
    body: dict

    @property
    def text(self):
        """The messages of a chat-completions request, joined."""
        contents = [message["content"] for message in self.body["messages"]]
        parts = [[{"text": each}] if isinstance(each, str) else each for each in contents]
        return "\n\n".join(part["text"] for group in parts for part in group)


def _events(events):
    return "".join(f"event: {each['type']}\ndata: {json.dumps(each)}\n\n" for each in events)


def _anthropic(said, body):
    stop = {"complete": "end_turn", "truncated": "max_tokens", "refused": "refusal"}[said.ending]
    usage = {"input_tokens": 400, "cache_read_input_tokens": 600, "output_tokens": 50}
    message = {"id": "m", "type": "message", "role": "assistant", "model": body["model"]}
    thinking = {"type": "thinking", "thinking": "hidden reasoning", "signature": "s"}
    if not body.get("stream"):
        content = [thinking, {"type": "text", "text": said.text}]
        return message | {"content": content, "stop_reason": stop, "usage": usage}
    text, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": said.text}
    return _events(
        [
            {"type": "message_start", "message": message | {"content": [], "usage": usage}},
            {"type": "content_block_start", "index": 0, "content_block": thinking},
            {"type": "content_block_stop", "index": 0},
            {"type": "content_block_start", "index": 1, "content_block": text},
            {"type": "content_block_delta", "index": 1, "delta": delta},
            {"type": "content_block_stop", "index": 1},
            {"type": "message_delta", "delta": {"stop_reason": stop}, "usage": usage},
            {"type": "message_stop"},
        ]
    )


def _chat_completions(said, body):
    stop = {"complete": "stop", "truncated": "length", "refused": "content_filter"}[said.ending]
    message = {"role": "assistant", "content": said.text}
    choice = {"index": 0, "finish_reason": stop, "native_finish_reason": stop, "message": message}
    usage = {"prompt_tokens": 1000, "completion_tokens": 50, "total_tokens": 1050}
    return {
        "id": "c",
        "object": "chat.completion",
        "created": 1,
        "model": body["model"],
        "provider": "stand-in",
        "choices": [choice],
        "usage": usage | {"prompt_tokens_details": {"cached_tokens": 600}},
    }


def _responses(said, body):
    why = {"truncated": "max_output_tokens", "refused": "content_filter"}.get(said.ending)
    content = [{"type": "output_text", "text": said.text, "annotations": []}]
    message = {"type": "message", "id": "m", "role": "assistant", "status": "completed"}
    return {
        "id": "r",
        "object": "response",
        "created_at": 1,
        "model": body["model"],
        "status": "incomplete" if why else "completed",
        "incomplete_details": why and {"reason": why},
        "output": [{"type": "reasoning", "id": "t", "summary": []}, message | {"content": content}],
        "usage": {
            "input_tokens": 1000,
            "input_tokens_details": {"cached_tokens": 600},
            "output_tokens": 50,
            "output_tokens_details": {"reasoning_tokens": 10},
            "total_tokens": 1050,
        },
    }


def _gemini(said, body):
    usage = {"promptTokenCount": 1000, "cachedContentTokenCount": 600, "candidatesTokenCount": 50}
    if said.ending == "refused":
        return {"promptFeedback": {"blockReason": "SAFETY"}, "usageMetadata": usage}
    content = {"role": "model", "parts": [{"text": said.text}]}
    stop = "STOP" if said.ending == "complete" else "MAX_TOKENS"
    return {"candidates": [{"content": content, "finishReason": stop}], "usageMetadata": usage}


def _ollama(said, body):
    return {
        "message": {"role": "assistant", "content": said.text},
        "done": True,
        "done_reason": "stop" if said.ending == "complete" else "length",
        "prompt_eval_count": 1000,
        "eval_count": 50,
    }


_FORMATS = {
    "/messages": _anthropic,
    "/chat/completions": _chat_completions,
    "/responses": _responses,
    ":generateContent": _gemini,
    "/api/chat": _ollama,
}


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        headers = {name.lower(): value for name, value in self.headers.items()}
        self.server.requests.append(Request(self.path, headers, body))
        script = self.server.script
        turn = script.pop(0) if len(script) > 1 else script[0]
        if isinstance(turn, Fault):
            return self._send(turn.status, turn.body, turn.headers)
        if callable(turn):
            return self._send(*turn(self.server.requests[-1]), {})
        if not isinstance(turn, Said):
            turn = Said(turn if isinstance(turn, str) else json.dumps(turn))
        speak = next(each for route, each in _FORMATS.items() if route in self.path)
        return self._send(200, speak(turn, body), {})

    def _send(self, status, answer, headers):
        streamed = isinstance(answer, str)
        payload = (answer if streamed else json.dumps(answer)).encode()
        self.send_response(status)
        self.send_header("Content-Type", "text/event-stream" if streamed else "application/json")
        self.send_header("Content-Length", str(len(payload)))
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(payload)

    def log_message(self, *_):
        pass


@contextmanager
def model_server():
    """Set `.script` to the turns to play (the last one repeats); read `.requests` afterwards.

    A turn that is a function gets the request, and gives the status and the body.
    """
    server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
    server.script, server.requests = [], []
    server.url = f"http://127.0.0.1:{server.server_port}"
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    try:
        yield server
    finally:
        server.shutdown()
        server.server_close()
