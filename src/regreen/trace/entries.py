"""What a run leaves behind. Text is stored as it is given, so whoever records it redacts first."""

from dataclasses import asdict, field
from typing import Any, ClassVar, TypeVar, get_args

from regreen.evidence import Finding
from regreen.frozen import frozen

Json = dict[str, Any]


@frozen
class ContextPackage:
    """One round's context: what it can be rebuilt from, and what came of building it."""

    type: ClassVar[str] = "context_package"
    version: str
    round: int
    plan: Json
    items: tuple[Json, ...]
    tokens: int
    budget: int
    sections: dict[str, int]  # tokens by section, in the order sent
    admitted: tuple[str, ...] = ()
    trim_log: tuple[Json, ...] = ()  # each with id, decision, reason, tokens
    warnings: tuple[str, ...] = ()
    figures: Json = field(default_factory=dict)  # the context engine's own measures
    admissions: tuple[Json, ...] = ()  # each with id, section, tokens, reason

    @property
    def cautions(self) -> list[str]:
        """Without advice for the author of a plan. What a budget left out is among the cuts."""
        for_authors = ("over_budget", "buried_evidence")
        return [each for each in self.warnings if not each.startswith(for_authors)]


@frozen
class RenderedContext:
    type: ClassVar[str] = "rendered_context"
    round: int
    text: str  # exactly as sent
    hash: str


@frozen
class Usage:
    model: str  # provider:name
    input_tokens: int = 0
    output_tokens: int = 0
    cached_tokens: int = 0  # the part of the input that the provider's cache served
    cost: float | None = None  # US dollars; None if the price is unknown


@frozen
class ToolCall:
    """A command, a look-up or a model call, recorded when it ends."""

    type: ClassVar[str] = "tool"
    name: str
    arguments: Json = field(default_factory=dict)
    output: str | None = None
    raw: str | None = None  # the whole output, from `RunWriter.keep`
    exit_code: int | None = None
    seconds: float = 0.0
    policy: str = "allowed"  # else why it was refused
    usage: Usage | None = None


@frozen
class Diff:
    type: ClassVar[str] = "diff"
    proposer: str
    proposed: str
    applied: str | None = None  # what passed the gate, which may be less
    gate: dict[str, str] = field(default_factory=dict)
    findings: tuple[Finding, ...] = ()
    round: int = 0

    @property
    def objections(self) -> list[str]:
        """The gates that it did not pass and the constraints that it broke."""
        shut = [name for name, state in self.gate.items() if state in ("failed", "missing")]
        return [*shut, *dict.fromkeys(f.constraint for f in self.findings if f.severity != "note")]

    @property
    def accepted(self) -> bool:
        return self.applied is not None and not self.objections


@frozen
class Decision:
    type: ClassVar[str] = "decision"
    what: str
    why: str
    evidence: tuple[str, ...] = ()  # the ids of the context items that it rests on


@frozen
class Event:
    """An item entering or leaving a round's context."""

    type: ClassVar[str] = "event"
    action: str  # admit or evict
    item: str
    reason: str = ""
    tokens: int = 0
    round: int = 0


# The hand-over that names the `raw` output of a command which failed although its tests passed.
TESTS_PASSED = "tests_passed"


@frozen
class Handover:
    """What one step hands to the next, as JSON.

    Five keys are understood in any step: `evidence` (an Evidence), `log` (the raw reference that
    its line numbers point into), `candidates` and `excluded` (lists of Candidate), and `branch`.
    """

    type: ClassVar[str] = "step"
    name: str
    data: Json


@frozen
class Progress:
    """What the run is starting on, for whoever is watching."""

    type: ClassVar[str] = "progress"
    step: str
    message: str = ""


@frozen
class Feedback:
    """What later became of the run's pull request."""

    type: ClassVar[str] = "feedback"
    url: str
    state: str  # open, merged or closed
    reopened: bool = False
    ci: str = "not_run"  # its checks: green, red, pending or not_run


Record = (
    ContextPackage
    | RenderedContext
    | ToolCall
    | Diff
    | Decision
    | Event
    | Handover
    | Progress
    | Feedback
)
RECORD_TYPES: dict[str, type[Record]] = {kind.type: kind for kind in get_args(Record)}
R = TypeVar("R", bound=Record)


def decode(type_name: str, fields: Json) -> Record:
    """The reverse of `asdict` and a trip through JSON, without the cost of importing pydantic."""
    values: Json = {k: tuple(v) if isinstance(v, list) else v for k, v in fields.items()}
    if values.get("usage"):
        values["usage"] = Usage(**values["usage"])
    if "findings" in values:
        values["findings"] = tuple(Finding(**finding) for finding in values["findings"])
    kind = RECORD_TYPES[type_name]
    known = kind.__dataclass_fields__  # an earlier release may have stored more
    return kind(**{name: value for name, value in values.items() if name in known})


@frozen
class Entry:
    seq: int  # from 1, in the order written
    at: float  # seconds since the epoch
    record: Record

    def as_json(self) -> Json:
        return {"type": self.record.type, "seq": self.seq, "at": self.at, **asdict(self.record)}


@frozen
class Summary:
    """A run's line in the history."""

    id: str
    tenant: str
    kind: str  # the command: explain, fix, check, ...
    goal: str
    repository: str
    started: float
    seconds: float  # from its start to its result or last record, less `waited`
    outcome: str  # "unfinished" while it runs, and if it was killed
    category: str
    headline: str  # the first failure's message
    tokens: int  # that models read and wrote
    cost: float
    branch: str = ""
    tests: str = ""  # the names of those that failed first, one a line
    waited: float = 0.0  # seconds between a result and going on, as after a person's answer

    @property
    def ended(self) -> float:
        """When it last did anything."""
        return self.started + self.seconds + self.waited


@frozen
class StoredRun:
    summary: Summary
    entries: tuple[Entry, ...]
    result: Json | None  # what the command printed under --json

    def all(self, kind: type[R]) -> list[R]:
        return [entry.record for entry in self.entries if isinstance(entry.record, kind)]

    def last(self, kind: type[R]) -> R | None:
        return next(reversed(self.all(kind)), None)

    def step(self, name: str) -> Json | None:
        """The latest hand-over of that name."""
        return next((s.data for s in reversed(self.all(Handover)) if s.name == name), None)

    def references(self) -> set[str]:
        """The raw references that its records hold."""
        logs = [step.data.get("log") for step in self.all(Handover)]
        return {ref for ref in (*logs, *(call.raw for call in self.all(ToolCall))) if ref}

    def as_json(self) -> Json:
        summary = asdict(self.summary)
        records = [entry.as_json() for entry in self.entries]
        return {"run": summary.pop("id"), **summary, "result": self.result, "records": records}
