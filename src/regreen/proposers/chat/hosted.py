"""Anthropic, OpenAI, Gemini, OpenRouter and OpenAI-compatible servers, through pydantic-ai."""

import asyncio
import os
import re
from collections.abc import Sequence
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

from regreen.context import Message
from regreen.errors import InputError, RegreenError, ServiceError
from regreen.proposers.chat.protocol import (
    CALL_SECONDS,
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


class HostedChat:
    small = False
    answer_tokens = 16_000  # reasoning is paid from the same allowance

    def __init__(self, provider: str, name: str, url: str | None) -> None:
        self._provider = "google" if provider == "gemini" else provider
        self._model, self._url = name, url
        self.name = f"{self._provider}:{name}"
        self._open()

    def price(self, input_tokens: int, output_tokens: int) -> float | None:
        usage = RequestUsage(input_tokens=input_tokens, output_tokens=output_tokens)
        provider = self._provider.removesuffix("-chat")
        return _cost(ModelResponse([], usage=usage, model_name=self._model, provider_name=provider))

    def __call__(self, messages: Sequence[Message], answer_tokens: int, /) -> Reply:
        return with_retries(lambda: asyncio.run(self._ask(messages, answer_tokens)))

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
        return _reply(response)

    def _open(self) -> Model:
        if self._provider == "compatible":
            return _compatible(self._model, self._url)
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

            address = os.environ.get("OPENROUTER_BASE_URL")
            return infer_model(self.name, lambda _: OpenRouterProvider(base_url=address))
        return infer_model(self.name)

    def _explained(self, error: faults.AgentRunError) -> RegreenError:
        body = str(getattr(error, "body", None) or error)
        said = " ".join(body.split())[:300]
        status = getattr(error, "status_code", None)
        if isinstance(error, faults.ModelAuthenticationError) or status in (401, 403):
            variable = _KEYS.get(self._provider, ("REGREEN_MODEL_KEY",))[0]
            return ServiceError(f"{self.name} rejected the key: check {variable}")
        if isinstance(error, faults.ModelQuotaExceededError) or _SPENT.search(body):
            return ServiceError(f"{self.name}'s quota or credit is used up: check billing ({said})")
        if isinstance(error, faults.ModelNotFoundError):
            return InputError(f"the provider has no model {self.name}: check the name")
        if isinstance(error, faults.ModelContextWindowExceededError):
            return InputError(f"the context is too long for {self.name}: lower context_tokens")
        told = (getattr(error, "headers", None) or {}).get("x-should-retry")
        if told == "true" or (not told and (isinstance(error, _PASSING) or status in (408, 409))):
            delay = _GEMINI_DELAY.search(body)
            wait = float(delay[1]) if delay else getattr(error, "retry_after", None)
            return PassingFault(f"{self.name} is unavailable ({said})", wait)
        return ServiceError(f"{self.name} failed ({said}): check the model's name and account")


def _compatible(name: str, url: str | None) -> Model:
    from pydantic_ai.models.openai import OpenAIChatModel
    from pydantic_ai.providers.openai import OpenAIProvider

    if not url:
        raise InputError(f"compatible:{name} needs an address: set REGREEN_MODEL_URL")
    # The key belongs to the address in the environment, not to one that a file names.
    own_address = url == os.environ.get("REGREEN_MODEL_URL")
    key = (own_address and os.environ.get("REGREEN_MODEL_KEY")) or "none"
    return OpenAIChatModel(name, provider=OpenAIProvider(base_url=url, api_key=key))


def _request(messages: Sequence[Message]) -> ModelRequest:
    system = [SystemPromptPart(each.text) for each in messages if each.role == "system"]
    content: list[UserContent] = []
    for message in messages:
        if message.role != "system":
            content += [message.text, CachePoint()] if message.cache else [message.text]
    return ModelRequest([*system, UserPromptPart(content)])


def _reply(response: ModelResponse) -> Reply:
    used = response.usage
    usage = TokenUsage(
        used.input_tokens, used.output_tokens, used.cache_read_tokens, _cost(response)
    )
    match response.finish_reason:
        case "stop" | None:
            return Reply(response.text or "", "complete", usage)
        case "content_filter":
            return Reply(response.text or "", "refused", usage)
    return Reply(response.text or "", "truncated", usage)


def _cost(response: ModelResponse) -> float | None:
    try:
        return float(response.usage.cost or response.cost().total_price)
    except LookupError:
        return None
