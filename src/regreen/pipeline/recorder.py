"""The pipeline's door to the trace. Whatever passes through it is redacted."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, is_dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from regreen.errors import RegreenError
from regreen.redact import Redactor
from regreen.trace import Decision, Handover, Progress, Run, Store, ToolCall

if TYPE_CHECKING:
    from regreen.workspace import Execution


@dataclass(frozen=True)
class Recorder:
    store: Store
    run: Run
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

    def safe(self, value: Any) -> Any:
        """Plain JSON data, with every string in it redacted."""
        match value:
            case str():
                return self.redactor.redact(value)
            case dict():
                return {key: self.safe(each) for key, each in value.items()}
            case list() | tuple():
                return [self.safe(each) for each in value]
        is_record = is_dataclass(value) and not isinstance(value, type)
        return self.safe(asdict(value)) if is_record else value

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
