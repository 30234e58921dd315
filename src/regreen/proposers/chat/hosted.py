"""Anthropic, OpenAI, Gemini, OpenRouter and OpenAI-compatible servers, through pydantic-ai."""

import asyncio
import os
import re
from collections.abc import Sequence
from functools import partial
from typing import Any, cast

from pydantic_ai import exceptions as faults
from pydantic_ai.direct import model_request
from pydantic_ai.messages import (
    CachePoint,
    ModelRequest,
    ModelResponse,
    SystemPromptPart,
    UserContent,
    UserPromptPart,
)
from pydantic_ai.models import Model, infer_model
from pydantic_ai.settings import ModelSettings
from pydantic_ai.usage import RequestUsage

from regreen.context import Message, count_tokens
from regreen.errors import InputError, RegreenError, ServiceError
from regreen.proposers.chat.protocol import (
    CALL_SECONDS,
    Ending,
    PassingFault,
    Reply,
    TokenUsage,
    with_retries,
)

_KEYS = {
    "anthropic": ("ANTHROPIC_API_KEY",),
    "openai": ("OPENAI_API_KEY", "OPENAI_BASE_URL"),
    "openai-chat": ("OPENAI_API_KEY", "OPENAI_BASE_URL"),
    "google": ("GEMINI_API_KEY", "GOOGLE_API_KEY"),
    "openrouter": ("OPENROUTER_API_KEY",),
}
_PASSING = (
    faults.ModelRateLimitError,
    faults.ModelUnavailableError,
    faults.ModelServerError,
    faults.ModelConnectionError,
)
_SPENT = re.compile(r"insufficient_quota|enforced_spend_limit_reached|PerDay")
_GEMINI_DELAY = re.compile(r"retryDelay\W+([\d.]+)s")

_OVERFLOW = re.compile(r"exceed_context_size_error|maximum context length|max_model_len")
_ENDINGS: dict[str, Ending] = {
    "stop": "complete",
    "length": "truncated",
    "content_filter": "refused",
}
_LEAST_ANSWER = 1000


class _TooLong(InputError):
    pass


class _OtherField(ServiceError):
    """The server wants `max_completion_tokens`, as OpenAI's reasoning models do."""


class HostedChat:
    small = False
    answer_tokens = 16_000  # reasoning is paid from the same allowance

    def __init__(self, provider: str, name: str, url: str | None) -> None:
        self._provider = "google" if provider == "gemini" else provider
        self._model, self._url = name, url
        self.name = f"{self._provider}:{name}"
        self._names_completion_tokens = False  # what a compatible server calls the allowance
        self._open()

    def price(self, input_tokens: int, output_tokens: int) -> float | None:
        usage = RequestUsage(input_tokens=input_tokens, output_tokens=output_tokens)
        provider = self._provider.removesuffix("-chat")
        return _cost(ModelResponse([], usage=usage, model_name=self._model, provider_name=provider))

    def __call__(self, messages: Sequence[Message], answer_tokens: int, /) -> Reply:
        while True:
            try:
                return with_retries(partial(self._ask_now, messages, answer_tokens))
            except _OtherField:
                self._names_completion_tokens = True
            except _TooLong:
                # Some servers count the whole allowance against the window.
                if (answer_tokens := answer_tokens // 2) < _LEAST_ANSWER:
                    raise
                self.answer_tokens = answer_tokens

    def _ask_now(self, messages: Sequence[Message], answer_tokens: int) -> Reply:
        return asyncio.run(self._ask(messages, answer_tokens))

    async def _ask(self, messages: Sequence[Message], answer_tokens: int) -> Reply:
        # No sampling settings: current models answer 400 to them.
        settings: dict[str, Any] = {
            "max_tokens": answer_tokens,
            "timeout": CALL_SECONDS,
            "max_retries": 0,
        }
        if self._provider == "openai":
            settings["openai_store"] = False
        if self._provider == "anthropic":
            settings["anthropic_cache_instructions"] = True
        try:
            async with self._open() as model:
                request = [_request(messages)]
                response = await model_request(
                    model, request, model_settings=cast(ModelSettings, settings)
                )
        except faults.ContentFilterError:
            return Reply("", "refused", TokenUsage())
        except faults.AgentRunError as error:
            raise self._explained(error) from error
        return self._reply(response, messages)

    def _open(self) -> Model:
        if self._provider == "compatible":
            return _compatible(self._model, self._url, self._names_completion_tokens)
        if self._provider not in _KEYS:
            known = ", ".join([*_KEYS, "compatible", "ollama", "local"])
            raise InputError(f"unknown model provider {self._provider!r}: choose from {known}")
        # A provider's key goes to that provider alone, whatever a repository's settings say.
        if self._url:
            raise InputError(f"model_url is not for {self._provider}: use compatible:{self._model}")
        if not any(os.environ.get(variable) for variable in _KEYS[self._provider]):
            raise InputError(f"{self.name} needs a key: set {_KEYS[self._provider][0]}")
        if self._provider == "openrouter":
            from pydantic_ai.providers.openrouter import OpenRouterProvider

            if "/" not in self._model:
                raise InputError(f"name it with its vendor, as in openrouter:VENDOR/{self._model}")
            address = os.environ.get("OPENROUTER_BASE_URL")
            return infer_model(self.name, lambda _: OpenRouterProvider(base_url=address))
        return infer_model(self.name)

    def _explained(self, error: faults.AgentRunError) -> RegreenError:
        body = str(getattr(error, "body", None) or error)
        said = " ".join(body.split())[:300]
        status = getattr(error, "status_code", None)
        variable = _KEYS.get(self._provider, ("REGREEN_MODEL_KEY",))[0]
        if status == 403:
            return ServiceError(f"{self.name} is forbidden ({said}): check what {variable} may use")
        if isinstance(error, faults.ModelAuthenticationError) or status == 401:
            return ServiceError(f"{self.name} rejected the key: check {variable}")
        if isinstance(error, faults.ModelQuotaExceededError) or _SPENT.search(body):
            return ServiceError(f"{self.name}'s quota or credit is used up: check billing ({said})")
        if isinstance(error, faults.ModelNotFoundError):
            return InputError(f"the provider has no model {self.name}: check the name")
        if isinstance(error, faults.ModelContextWindowExceededError) or _OVERFLOW.search(body):
            return _TooLong(f"the context is too long for {self.name}: lower context_tokens")
        if self._wants_the_other_field(status, body):
            return _OtherField(said)
        told = (getattr(error, "headers", None) or {}).get("x-should-retry")
        if told == "true" or (not told and (isinstance(error, _PASSING) or status in (408, 409))):
            delay = _GEMINI_DELAY.search(body)
            wait = float(delay[1]) if delay else getattr(error, "retry_after", None)
            return PassingFault(f"{self.name} is unavailable ({said})", wait)
        return ServiceError(f"{self.name} failed ({said}): check the model's name and account")

    def _wants_the_other_field(self, status: int | None, body: str) -> bool:
        is_untried = self._provider == "compatible" and not self._names_completion_tokens
        return is_untried and status == 400 and "max_completion_tokens" in body

    def _reply(self, response: ModelResponse, messages: Sequence[Message]) -> Reply:
        used, text = response.usage, response.text or ""
        if used.input_tokens:
            tokens = used.input_tokens, used.output_tokens, used.cache_read_tokens
            usage = TokenUsage(*tokens, _cost(response))
        else:  # the server reported none, and the limits must hold all the same
            sent, received = sum(count_tokens(each.text) for each in messages), count_tokens(text)
            usage = TokenUsage(sent, received, cost=self.price(sent, received))
        # Many compatible servers give no reason. From Gemini, none means that it did not finish.
        reason = response.finish_reason or ("error" if self._provider == "google" else "stop")
        return Reply(text, _ENDINGS.get(reason, "failed"), usage)


def _compatible(name: str, url: str | None, names_completion_tokens: bool) -> Model:
    from pydantic_ai.models.openai import OpenAIChatModel
    from pydantic_ai.profiles.openai import OpenAIModelProfile
    from pydantic_ai.providers.openai import OpenAIProvider

    if not url:
        raise InputError(f"compatible:{name} needs an address: set REGREEN_MODEL_URL")
    # The key belongs to the address in the environment, not to one that a file names.
    own_address = url == os.environ.get("REGREEN_MODEL_URL")
    key = (own_address and os.environ.get("REGREEN_MODEL_KEY")) or "none"
    profile = OpenAIModelProfile(openai_chat_supports_max_completion_tokens=names_completion_tokens)
    return OpenAIChatModel(
        name, provider=OpenAIProvider(base_url=url, api_key=key), profile=profile
    )


def _request(messages: Sequence[Message]) -> ModelRequest:
    system = [SystemPromptPart(each.text) for each in messages if each.role == "system"]
    content: list[UserContent] = []
    for message in messages:
        if message.role != "system":
            content += [message.text, CachePoint()] if message.cache else [message.text]
    return ModelRequest([*system, UserPromptPart(content)])


def _cost(response: ModelResponse) -> float | None:
    try:
        return float(response.usage.cost or response.cost().total_price)
    except (LookupError, ValueError):
        return None
