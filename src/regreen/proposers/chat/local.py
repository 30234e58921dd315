"""A GGUF model in this process, through xllamacpp."""

import os
import secrets
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

from regreen.context import Message
from regreen.errors import InputError, ServiceError, require_extra
from regreen.proposers.chat.protocol import Reply, TokenUsage

_DEFAULT = ("Qwen/Qwen2.5-Coder-7B-Instruct-GGUF", "qwen2.5-coder-7b-instruct-q4_k_m.gguf")
_WINDOW = 4096


class LocalChat:
    small = True
    answer_tokens = 600

    def __init__(self, path: str) -> None:
        require_extra("local", "xllamacpp")
        self._path = Path(path).expanduser().absolute() if path else None
        if self._path and not _is_gguf(self._path):
            raise InputError(f"{path} is not a GGUF file: give local:PATH a model's .gguf file")
        self.name = f"local:{self._path.name if self._path else _DEFAULT[1]}"
        self._calls = 0

    def price(self, input_tokens: int, output_tokens: int) -> float:
        return 0.0

    def __call__(self, messages: Sequence[Message], answer_tokens: int, /) -> Reply:
        turns = [{"role": each.role, "content": each.text} for each in messages]
        # Its best guess first; after that, seeded samples, or it would only repeat itself.
        sampling = {"temperature": 0.8 if self._calls else 0, "seed": self._calls}
        self._calls += 1
        limits = {"max_tokens": answer_tokens, "stop": ["\n```\n"]}  # the end of its code block
        answer = self._server.handle_chat_completions({"messages": turns, **sampling, **limits})
        if "choices" not in answer:
            raise ServiceError(f"{self.name} failed ({answer!r:.300}): try another model")
        choice, used = answer["choices"][0], answer["usage"]
        usage = TokenUsage(used["prompt_tokens"], used["completion_tokens"], cost=0.0)
        complete = choice["finish_reason"] == "stop"
        return Reply(choice["message"]["content"], "complete" if complete else "truncated", usage)

    @cached_property
    def _server(self) -> Any:
        import xllamacpp

        params = xllamacpp.CommonParams()
        params.model.path = str(self._path or _download())
        params.n_ctx, params.n_parallel, params.verbosity = _WINDOW, 1, 0
        params.api_keys = [secrets.token_urlsafe()]  # it always opens a loopback port
        if threads := os.environ.get("LLAMA_ARG_THREADS"):
            params.cpuparams.n_threads = params.cpuparams_batch.n_threads = int(threads)
        try:
            return xllamacpp.Server(params)
        except RuntimeError as error:
            raise InputError(f"cannot load {self.name} ({error}): check the file") from error


def _is_gguf(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(4) == b"GGUF"


def _download() -> str:
    import huggingface_hub

    try:
        return str(huggingface_hub.hf_hub_download(*_DEFAULT))
    except OSError as error:
        raise ServiceError(
            f"cannot download {_DEFAULT[0]} from huggingface.co ({type(error).__name__}): "
            "fetch a GGUF file yourself and pass --model local:PATH"
        ) from error
