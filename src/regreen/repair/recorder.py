"""The pipeline's door to the trace. Whatever passes through it is redacted."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, fields, is_dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from regreen.errors import RegreenError
from regreen.redact import Redactor
from regreen.repair.request import Caller
from regreen.settings import Settings
from regreen.trace import Decision, Handover, Progress, RunWriter, Store, ToolCall, open_store

if TYPE_CHECKING:
    from _typeshed import DataclassInstance

    from regreen.workspace import Execution

Result = TypeVar("Result", bound="DataclassInstance")


@dataclass(frozen=True)
class Recorder:
    store: Store
    run: RunWriter
    redactor: Redactor
    progress: Callable[[str], None]

    def step(self, name: str, message: str) -> None:
        message = self.redactor.redact(message)
        self.run.add(Progress(name, message))
        self.progress(message)

    def handover(self, name: str, **data: object) -> None:
        self.run.add(Handover(name, self.safe(data)))

    def decide(self, what: str, why: str, evidence: tuple[str, ...] = ()) -> None:
        self.run.add(Decision(what, self.redactor.redact(why), evidence))

    def keep(self, path: Path) -> str:
        with path.open("rb") as file:
            return self.run.keep(self.redactor.redact_stream(file))

    def tool(self, name: str, arguments: dict[str, Any], output: str | None, **more: Any) -> None:
        self.run.add(ToolCall(name, self.safe(arguments), self.safe(output), **more))

    def command(self, done: Execution) -> str:
        """Returns the reference of its whole output."""
        raw = self.keep(done.output)
        arguments = {"command": done.command.text, "purpose": done.purpose, "tree": done.tree}
        self.tool(
            "command", arguments, None, raw=raw, exit_code=done.exit_code, seconds=done.seconds
        )
        return raw

    def finish(self, result: Result) -> Result:
        """Ends the run, and gives back the result as it may be shown."""
        shown: Result = self._redacted(result)
        self.run.finish(asdict(shown))
        return shown

    def safe(self, value: Any) -> Any:
        """Plain JSON data, with every string in it redacted."""
        return json.loads(json.dumps(self._redacted(value), default=asdict))

    def _redacted(self, value: Any) -> Any:
        match value:
            case str():
                return self.redactor.redact(value)
            case dict():
                return {key: self._redacted(each) for key, each in value.items()}
            case list() | tuple():
                return tuple(map(self._redacted, value))
        if is_dataclass(value) and not isinstance(value, type):
            return replace(
                value, **{f.name: self._redacted(getattr(value, f.name)) for f in fields(value)}
            )
        return value

    @contextmanager
    def noting_errors(self) -> Iterator[None]:
        try:
            yield
        except BaseException as error:
            said = str(error) if isinstance(error, RegreenError) else repr(error)
            message = "interrupted" if isinstance(error, KeyboardInterrupt) else said
            with suppress(OSError, RegreenError):  # the store may be the very thing that failed
                self.run.finish({"run": self.run.id, "error": self.redactor.redact(message)})
            raise


@contextmanager
def recording(
    kind: str, goal: str, repository: str, settings: Settings, redactor: Redactor, caller: Caller
) -> Iterator[Recorder]:
    """Starts a run for the caller to finish. An error that escapes is recorded as its result."""
    store = caller.store or open_store()
    run = store.start(kind, redactor.redact(goal), repository, id=caller.run_id)
    recorder = Recorder(store, run, redactor, caller.progress)
    with recorder.noting_errors():
        if settings.retention_days:
            store.expire(settings.retention_days, repository)
        yield recorder
