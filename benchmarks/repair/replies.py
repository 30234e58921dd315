"""Answers from files, played to regreen as a model's replies by a loopback stand-in for Ollama."""

import itertools
import json
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

OUT_OF_ANSWERS = "no further answer is on file"


def numbered(folder: Path, alias: str, number: int) -> Path:
    return folder / (f"{alias}.txt" if number == 1 else f"{alias}.{number}.txt")


def read_answers(folder: Path, alias: str) -> list[str]:
    paths = (numbered(folder, alias, number) for number in itertools.count(1))
    return [path.read_text(encoding="utf-8") for path in itertools.takewhile(Path.exists, paths)]


@contextmanager
def playing(answers: Sequence[str]) -> Iterator[str]:
    """The address of a server that gives each answer once."""
    replies = ({"message": {"content": answer}} for answer in answers)

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            self.rfile.read(int(self.headers["Content-Length"]))
            self.send_response(200)
            self.end_headers()
            self.wfile.write(json.dumps(next(replies, {"error": OUT_OF_ANSWERS})).encode())

        def log_message(self, *_: object) -> None:
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
