"""Records what a run spends, and ends it at its limits."""

from __future__ import annotations

import time
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from regreen.errors import InputError
from regreen.evidence import Stop
from regreen.process import Finished
from regreen.repair.recorder import Recorder
from regreen.settings import Settings
from regreen.trace import Usage

if TYPE_CHECKING:
    from regreen.context import Package
    from regreen.proposers.chat import Chat, Reply
    from regreen.workspace import Execution

_SHORTEST_ANSWER = 256
_WORTH_A_LINE = 2  # seconds


class Stopped(Exception):
    """Unwinds the run from wherever a limit or a conflict turns up."""

    def __init__(self, stop: Stop) -> None:
        super().__init__(stop.question)
        self.stop = stop


@dataclass
class Spent:
    commands: int = 0
    command_seconds: float = 0.0
    reads: int = 0
    calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    cached_tokens: int = 0
    cost: float = 0.0  # US dollars
    unpriced_calls: int = 0

    @property
    def text(self) -> str:
        cost = "price unknown" if self.unpriced_calls else f"${self.cost:.4f}"
        return (
            f"{self.calls} model call(s): {self.input_tokens:,} tokens in "
            f"({self.cached_tokens:,} cached), {self.output_tokens:,} out, {cost}"
        )


@dataclass
class Meter:
    settings: Settings
    recorder: Recorder
    spent: Spent = field(default_factory=Spent)
    red_output: str | None = None  # the raw reference of the latest failure
    reported_tokens: int = 0  # the provider's count of the latest context
    started: float = field(default_factory=time.monotonic)

    def seconds_left(self) -> float:
        left = self.settings.max_seconds - (time.monotonic() - self.started)
        if left <= 0:
            raise self._out_of("max_seconds")
        return left

    def on_command(self, done: Execution) -> None:
        raw = self.recorder.command(done)
        if done.exit_code and not done.purpose.startswith("repeat"):
            self.red_output = raw
        self.spent.commands += 1
        self.spent.command_seconds += done.seconds
        if done.seconds > _WORTH_A_LINE:
            self.recorder.progress(f"  {done.purpose}: exit {done.exit_code}, {done.seconds:.0f} s")
        if done.timed_out and done.purpose == "reproduce":
            run = f"{self.recorder.run.id} {raw[:8]}"
            raise InputError(
                f"`{done.command.text}` was ended after {self.settings.timeout:g} s: "
                f"raise --timeout, or see where it hung: regreen runs log {run}"
            )
        if self.spent.commands > self.settings.max_commands:
            raise self._out_of("max_commands")
        self.seconds_left()

    def on_agent(self, done: Finished) -> None:
        output = (done.stdout + done.stderr).decode(errors="replace")
        raw = self.recorder.run.keep([self.recorder.redactor.redact(output).encode()])
        arguments = {"command": self.settings.agent}
        self.recorder.tool(
            "agent", arguments, None, raw=raw, exit_code=done.exit_code, seconds=done.seconds
        )
        if done.timed_out:
            raise self._out_of("max_seconds")

    def on_read(self) -> None:
        if self.spent.reads >= self.settings.max_reads:
            raise self._out_of("max_reads")
        self.spent.reads += 1

    def ask(self, chat: Chat, package: Package) -> Reply:
        self.seconds_left()
        allowance = self._affordable_answer(chat, package.tokens)
        start = time.monotonic()
        reply = chat(package.messages, allowance)
        used, spent = reply.usage, self.spent
        self.recorder.tool(
            "model",
            {"context": package.hash, "max_tokens": allowance, "ending": reply.ending},
            reply.text,
            seconds=time.monotonic() - start,
            usage=Usage(chat.name, **vars(used)),
        )
        self.reported_tokens = used.input_tokens
        spent.calls += 1
        spent.input_tokens += used.input_tokens or package.tokens
        spent.output_tokens += used.output_tokens
        spent.cached_tokens += used.cached_tokens
        spent.cost += used.cost or 0
        spent.unpriced_calls += used.cost is None
        return reply

    def _affordable_answer(self, chat: Chat, context_tokens: int) -> int:
        """The caps hold even if the model uses all that it is allowed."""
        used = self.spent.input_tokens + self.spent.output_tokens + context_tokens
        allowance = min(chat.answer_tokens, self.settings.max_tokens - used)
        if allowance < _SHORTEST_ANSWER:
            raise self._out_of("max_tokens")
        dollars = self.settings.max_cost - self.spent.cost
        while (chat.price(context_tokens, allowance) or 0) > dollars:
            allowance //= 2
            if allowance < _SHORTEST_ANSWER:
                raise self._out_of("max_cost")
        return allowance

    def _out_of(self, limit: str) -> Stopped:
        reached = f"The run reached {limit} = {getattr(self.settings, limit):g}"
        question = f"{reached}. Should it get more (REGREEN_{limit.upper()})?"
        return Stopped(Stop("budget", question))
