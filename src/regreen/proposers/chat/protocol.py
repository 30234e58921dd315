"""What a model connection takes and returns, and when to try it again."""

from collections.abc import Callable, Sequence
from time import sleep
from typing import Literal, Protocol

from regreen.context import Message
from regreen.errors import ServiceError
from regreen.frozen import frozen

Ending = Literal["complete", "truncated", "refused", "failed"]

CALL_SECONDS = 600
_TRIES = 4
_LONGEST_WAIT = 120


@frozen
class TokenUsage:
    input_tokens: int = 0  # cached ones included
    output_tokens: int = 0
    cached_tokens: int = 0
    cost: float | None = None  # US dollars; None where the price is unknown


@frozen
class Reply:
    text: str
    ending: Ending
    usage: TokenUsage


class Chat(Protocol):
    name: str
    small: bool  # needs a short context and a plain whole-function answer
    answer_tokens: int

    def price(self, input_tokens: int, output_tokens: int) -> float | None: ...

    def __call__(self, messages: Sequence[Message], answer_tokens: int, /) -> Reply: ...


class PassingFault(ServiceError):
    """A rate limit, an overload or a dropped connection."""

    def __init__(self, message: str, wait: float | None = None) -> None:
        super().__init__(message)
        self.wait = wait


def with_retries(call: Callable[[], Reply]) -> Reply:
    attempt = 1
    while True:
        try:
            return call()
        except PassingFault as fault:
            wait = 2 ** (attempt - 1) if fault.wait is None else fault.wait
            if attempt == _TRIES or wait > _LONGEST_WAIT:
                raise ServiceError(f"{fault}. Try again later, or name another model") from fault
        sleep(wait)
        attempt += 1
