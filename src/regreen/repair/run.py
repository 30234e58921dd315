"""One run: what was asked, its trace and its limits. All that it records is redacted."""

from __future__ import annotations

import json
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from regreen.errors import InputError, RegreenError
from regreen.evidence import Evidence, Stop, Stopped, purpose_in_words
from regreen.redact import Redactor
from regreen.redact.records import redacted
from regreen.repair.request import Caller, Request
from regreen.settings import Settings
from regreen.trace import (
    Decision,
    Handover,
    Progress,
    RunWriter,
    Store,
    ToolCall,
    Usage,
    open_store,
)
from regreen.trace.entries import TESTS_PASSED

if TYPE_CHECKING:
    from _typeshed import DataclassInstance

    from regreen.context import Package
    from regreen.process import Finished
    from regreen.proposers.chat import Chat, Reply
    from regreen.remote.red_run import RemoteRun
    from regreen.repo.trees import Tree
    from regreen.workspace import Execution

Result = TypeVar("Result", bound="DataclassInstance")

_SHORTEST_ANSWER = 256
_DEAR_PRICES = (10, 50)  # dollars for a million tokens in, and out
_WORTH_A_LINE = 30  # seconds: a shorter silence worries nobody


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
class Run:
    settings: Settings
    redactor: Redactor
    caller: Caller
    store: Store
    trace: RunWriter
    repository: str  # its name

    # What `collect` found
    request: Request = field(default_factory=Request)
    tree: Tree | None = None
    source: str = ""  # which tree that is, and why
    seen: Evidence | None = None  # what CI showed; None when there is only a command
    log: str | None = None  # the raw reference that `seen` points into
    remote: RemoteRun | None = None

    notes: list[str] = field(default_factory=list)  # about the environment that commands ran in
    assumed_cost: float = 0.0  # of the calls whose price is unknown
    spent: Spent = field(default_factory=Spent)
    started: float = field(default_factory=time.monotonic)
    outputs: dict[Path, str] = field(default_factory=dict)  # the raw reference of each command's

    @property
    def id(self) -> str:
        return self.trace.id

    @property
    def known_green(self) -> str | None:
        from_forge = self.remote.green.commit if self.remote and self.remote.green else None
        return self.request.baseline or from_forge

    # The trace

    def step(self, name: str, message: str) -> None:
        message = self.redactor.redact(message)
        self.trace.add(Progress(name, message))
        self.caller.progress(message)

    def handover(self, name: str, **data: object) -> None:
        self.trace.add(Handover(name, self.safe(data)))

    def decide(self, what: str, why: str, evidence: tuple[str, ...] = ()) -> None:
        self.trace.add(Decision(what, self.redactor.redact(why), evidence))

    def keep(self, path: Path) -> str:
        with path.open("rb") as file:
            return self.trace.keep(self.redactor.redact_stream(file))

    def tool(self, name: str, arguments: dict[str, Any], output: str | None, **more: Any) -> None:
        self.trace.add(ToolCall(name, self.safe(arguments), self.safe(output), **more))

    def finish(self, result: Result) -> Result:
        """Ends the run, and gives back the result as it may be shown."""
        shown: Result = redacted(result, self.redactor)
        self.trace.finish(asdict(shown))
        return shown

    def safe(self, value: Any) -> Any:
        """Plain JSON data, with every string in it redacted."""
        return json.loads(json.dumps(redacted(value, self.redactor), default=asdict))

    # The limits

    def seconds_left(self) -> float:
        left = self.settings.max_seconds - (time.monotonic() - self.started)
        if left <= 0:
            raise self._out_of("max_seconds")
        return left

    def on_command(self, done: Execution) -> None:
        raw = self.outputs[done.output] = self.keep(done.output)
        arguments = {"command": done.command.text, "purpose": done.purpose, "tree": done.tree}
        self.tool(
            "command", arguments, None, raw=raw, exit_code=done.exit_code, seconds=done.seconds
        )
        self.spent.commands += 1
        self.spent.command_seconds += done.seconds
        if done.seconds > _WORTH_A_LINE:
            self.caller.progress(f"  {purpose_in_words(done.purpose)}: took {done.seconds:.0f} s")
        if done.limit == "memory" and done.purpose in ("reproduce", "without the patch"):
            raise InputError(
                f"{done.command.title} was ended at memory_mb = {self.settings.memory_mb}, "
                "which is no failure of its own: raise REGREEN_MEMORY_MB"
            )
        if self.spent.commands > self.settings.max_commands:
            raise self._out_of("max_commands")
        self.seconds_left()

    def on_tests_passed(self, output: Path) -> None:
        self.handover(TESTS_PASSED, raw=self.outputs.get(output))

    def on_agent(self, done: Finished) -> None:
        output = (done.stdout + done.stderr).decode(errors="replace")
        raw = self.trace.keep([self.redactor.redact(output).encode()])
        arguments = {"command": self.settings.agent}
        self.tool("agent", arguments, None, raw=raw, exit_code=done.exit_code, seconds=done.seconds)
        if done.timed_out:
            raise self._out_of("max_seconds")

    def on_read(self) -> None:
        if self.spent.reads >= self.settings.max_reads:
            raise self._out_of("max_reads")
        self.spent.reads += 1

    def ask(self, chat: Chat, package: Package) -> Reply:
        self.seconds_left()
        if not self.spent.calls and chat.price(1, 1) is None:
            rates = "${} a million tokens in and ${} out".format(*_DEAR_PRICES)
            self.step("propose", f"{chat.name} has no known price, so max_cost assumes {rates}")
        reply = self._recorded_reply() or self._call(chat, package)
        used, spent = reply.usage, self.spent
        spent.calls += 1
        spent.input_tokens += used.input_tokens or package.tokens
        spent.output_tokens += used.output_tokens
        spent.cached_tokens += used.cached_tokens
        spent.cost += used.cost or 0
        if used.cost is None:
            spent.unpriced_calls += 1
            self.assumed_cost += _price(chat, used.input_tokens, used.output_tokens)
        return reply

    def _call(self, chat: Chat, package: Package) -> Reply:
        allowance = self._affordable_answer(chat, package.tokens)
        start = time.monotonic()
        reply = chat(package.messages, allowance)
        self.tool(
            "model",
            {"context": package.hash, "max_tokens": allowance, "ending": reply.ending},
            reply.text,
            seconds=time.monotonic() - start,
            usage=Usage(chat.name, **vars(reply.usage)),
        )
        return reply

    def _recorded_reply(self) -> Reply | None:
        """It was paid for and stored once, and what it proposes meets the gate like any other."""
        from regreen.proposers.chat import Reply, TokenUsage

        for call in self.caller.answered[self.spent.calls :][:1]:
            used = {name: value for name, value in vars(call.usage).items() if name != "model"}
            return Reply(call.output or "", call.arguments["ending"], TokenUsage(**used))
        return None

    def _affordable_answer(self, chat: Chat, context_tokens: int) -> int:
        """The caps hold even if the model uses all that it is allowed."""
        used = self.spent.input_tokens + self.spent.output_tokens + context_tokens
        allowance = min(chat.answer_tokens, self.settings.max_tokens - used)
        if allowance < _SHORTEST_ANSWER:
            raise self._out_of("max_tokens")
        dollars = self.settings.max_cost - self.spent.cost - self.assumed_cost
        while _price(chat, context_tokens, allowance) > dollars:
            allowance //= 2
            if allowance < _SHORTEST_ANSWER:
                raise self._out_of("max_cost")
        return allowance

    def _out_of(self, limit: str) -> Stopped:
        reached = f"The run reached {limit} = {getattr(self.settings, limit):.12g}"
        return Stopped(Stop("budget", f"{reached}. Should it get more (REGREEN_{limit.upper()})?"))


@contextmanager
def start_run(
    kind: str, goal: str, repository: str, settings: Settings, redactor: Redactor, caller: Caller
) -> Iterator[Run]:
    """Starts a run for the caller to finish. An error that escapes is recorded as its result."""
    store = caller.store or open_store(on_failure=caller.progress)
    writer = store.start(kind, redactor.redact(goal), repository, id=caller.run_id)
    try:
        if settings.retention_days:
            store.expire(settings.retention_days, repository)
        yield Run(settings, redactor, caller, store, writer, repository)
    except BaseException as error:
        said = str(error) if isinstance(error, RegreenError) else repr(error)
        message = "interrupted" if isinstance(error, KeyboardInterrupt) else said
        with suppress(OSError, RegreenError):  # the store may be the very thing that failed
            writer.finish({"run": writer.id, "error": redactor.redact(message)})
        raise


def _price(chat: Chat, tokens_in: int, tokens_out: int) -> float:
    """A model whose price is unknown counts as a dear one, so that max_cost binds it too."""
    if (known := chat.price(tokens_in, tokens_out)) is not None:
        return known
    return (tokens_in * _DEAR_PRICES[0] + tokens_out * _DEAR_PRICES[1]) / 1e6
