"""Ollama by its own API: its OpenAI route cannot set the window, and cuts prompts silently."""

import os
import re
from collections.abc import Sequence

import httpx2

from regreen.context import Message, count_tokens
from regreen.errors import ServiceError
from regreen.proposers.chat.protocol import (
    CALL_SECONDS,
    PassingFault,
    Reply,
    TokenUsage,
    with_retries,
)

_WINDOW_STEP = 8192  # Ollama reloads the model whenever the window changes


class OllamaChat:
    small = False
    answer_tokens = 4000

    def __init__(self, name: str, url: str | None) -> None:
        self.name, self._model = f"ollama:{name}", name
        self._url = _address(url or os.environ.get("OLLAMA_HOST", ""))

    def price(self, input_tokens: int, output_tokens: int) -> float:
        return 0.0

    def __call__(self, messages: Sequence[Message], answer_tokens: int, /) -> Reply:
        return with_retries(lambda: self._ask(messages, answer_tokens))

    def _ask(self, messages: Sequence[Message], answer_tokens: int) -> Reply:
        # Half as much again, because a local model's tokenizer may be far less thrifty.
        needed = sum(count_tokens(each.text) for each in messages) * 3 // 2 + answer_tokens
        window = (needed // _WINDOW_STEP + 1) * _WINDOW_STEP
        request = {
            "model": self._model,
            "messages": [{"role": each.role, "content": each.text} for each in messages],
            "options": {"num_ctx": window, "num_predict": answer_tokens},
            "stream": False,
            "think": False,  # it would spend the allowance before the answer begins
            "truncate": False,
            "shift": False,
        }
        try:
            response = httpx2.post(f"{self._url}/api/chat", json=request, timeout=CALL_SECONDS)
            if response.status_code in (429, 503):
                raise PassingFault(f"Ollama's queue is full at {self._url}")
            answer = dict(response.json())
        except (httpx2.HTTPError, httpx2.InvalidURL, ValueError, TypeError) as error:
            advice = "start it with 'ollama serve', or set OLLAMA_HOST"
            raise ServiceError(f"no Ollama answers at {self._url} ({error}): {advice}") from error
        if "error" in answer or "message" not in answer:
            advice = f"check that 'ollama run {self._model}' works"
            raise ServiceError(f"Ollama said {answer.get('error', answer)!r:.300}: {advice}")
        usage = TokenUsage(
            answer.get("prompt_eval_count", 0), answer.get("eval_count", 0), cost=0.0
        )
        complete = answer.get("done_reason", "stop") == "stop"
        return Reply(answer["message"]["content"], "complete" if complete else "truncated", usage)


def _address(given: str) -> str:
    """As Ollama reads OLLAMA_HOST: any part may be left out, and a scheme brings its own port."""
    scheme, _, rest = given.strip().rpartition("://")
    place, slash, path = rest.partition("/")
    if place.count(":") > 1 and not place.startswith("["):
        place = f"[{place}]"
    if not place or place.startswith(":"):
        place = f"127.0.0.1{place}"
    if not scheme and not re.search(r":\d+$", place):
        place += ":11434"
    return f"{scheme or 'http'}://{place}{slash}{path}".rstrip("/").removesuffix("/v1")
