"""How an ecosystem's formats.py describes what its tools print: `FORMATS` and `OUTPUT`."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import field
from functools import cache
from typing import Any, Literal, Protocol

from regreen.ecosystems import gathered, offered
from regreen.evidence import Category
from regreen.frozen import frozen

PATH = r"(?:[A-Za-z]:)?[\w@./\\~+\[\]$-]++"
SOURCE_AND_NOTES = r"(?! |\S+ note: |.{0,200}\n *[~ ]*\^)"  # ends a compiler's message
# "error" and "warning" as compilers translate them.
ERROR_ABROAD = (
    "エラー|错误|錯誤|오류|Fehler|erreur|errore|erro|ошибка|помилка|fout|błąd|chyba|virhe"
)
WARNING_ABROAD = "警告|경고|Warnung|attention|avertissement|aviso|предупреждение"
ERROR_HINTS = (" error:", *ERROR_ABROAD.split("|"))
ERROR = (
    rf"(?:[^\s:]+ )?(?:[Ee]rror|\w*(?:{ERROR_ABROAD}))(?: fatale?)? ?[:\uff1a]"  # perhaps "fatal"
)
EXCEPTION = (
    r"\s*(?:Uncaught |Caused by: |\*\* \()?[\w.$:]*(?:Error|Exception|Failure|Exit|Interrupt)\b"
    r"(?: \[\w+\])?(?:[:)]|$| at )"
)


@frozen
class Format:
    """One way in which a tool reports a failure.

    Patterns stay text until a log holds one of the `hints`, so an unused format costs nothing.
    `start` is tried at the beginning of each line with a hint, and may run on over the next lines.
    Its groups, all optional, are `file`, `line`, `rule`, `message`, and either `suite` and `test`
    or `title`, which is both in one.
    """

    tool: str
    category: Category
    hints: tuple[str, ...] = ()  # plain text; the failure's first line holds one of them
    start: str = ""
    # How far the failure goes: over deeper lines, to a blank one, or to the first match of `end`.
    extent: Literal["line", "indented", "paragraph", "end"] = "indented"
    end: str = ""
    reach: int = 400  # the most lines that it can have
    above: int = 0  # lines between its first and the one with the hint
    message: str = ""  # finds the message among those lines, if `start` does not
    says: str = ""  # the message, for a tool that prints only a name
    unsteady: str = ""  # a part of the message that only some of the tool's reporters print
    heading: str = ""  # finds `file` or `test` in the nearest line above that it matches
    needs: tuple[str, ...] = ()  # plain text, one of which is somewhere in the step
    recovered: str = ""  # finds a `test` that passed when it was run again
    recap: bool = False  # a list of names, used only where the tool gave no details
    same_names: bool = False  # a recap that names tests as the details do, and may add to them
    loose: bool = False  # passing runs print this too, so it yields to every other format
    fatal: str = ""  # a loose report that starts like this ended its process
    wraps: bool = False  # it only runs the tool that found the fault
    checks: bool = False  # a compiler that is mostly run to check code, not to build it
    stack_above: bool = False  # its frames run from the outermost to the fault


@frozen
class Hit:
    """Rows that report one failure."""

    form: Format
    rows: range
    test: str | None = None
    file: str | None = None
    line: int | None = None
    message: str | None = None
    anchor: int | None = None  # the row that says what went wrong, where that is known
    stack: range | None = None  # the rows with its frames, if others have other threads' too

    @property
    def tool(self) -> str:
        return self.form.tool

    @property
    def category(self) -> Category:
        return self.form.category


class Rows(Protocol):
    """A step's cleaned lines, as `refine` sees them."""

    bare: list[str]

    def __len__(self) -> int: ...

    def rows_with(self, words: Iterable[str]) -> list[int]: ...

    def hit_at(self, form: Format, row: int) -> Hit:
        """The failure that starts at this row and ends as the format says."""


@frozen
class Output:
    """What an ecosystem's tools print around their failures.

    A text is a regular expression over one line, and is joined with every other ecosystem's.
    """

    # What a pattern cannot say.
    refine: Callable[[Rows, list[Hit]], list[Hit]] | None = None  # corrects what formats found
    message_row: Callable[[Sequence[str]], int | None] | None = None  # among a failure's lines
    # From a failure's lines: where two values differ that its message has cut to look the same.
    difference: Callable[[str], str | None] | None = None
    # The plain output inside each JSON event, or None for an event that is not the tool's.
    events: Callable[[list[dict[str, Any]]], list[str | None]] | None = None

    # Kinds of line.
    prefix: str = ""  # what a wrapper puts before each line of the tool that it runs
    markers: tuple[str, ...] = ()  # plain text that leads to a failure in a huge step
    error: str = ""  # an error, though it has none of the usual words
    harmless: str = ""  # progress, whatever words are in it
    relay: str = ""  # one program's report that another failed
    tests_begin: str = ""  # a test runner's first output
    started: tuple[str, ...] = ()  # a `test`, a `file` or just the tests began; no verdict yet
    echo: str = ""  # shows the command that is about to run
    target: str = ""  # names the task that failed
    totals: str = ""  # a test runner's counts
    tally: str = ""  # a checker's count of findings
    success: str = ""  # a closing line that says that all was well

    # Within a failure.
    label: str = ""  # stands alone above the message
    gutter: str = ""  # stands before the message
    remark: str = ""  # a wrapper's own line, between its heading and the tool's output
    chained: str = ""  # stands between an exception and the one that it caused
    captured: str = ""  # what the test printed starts here
    statement: str = ""  # stands before the quoted line of the test
    comparisons: tuple[str, ...] = ()  # with groups `expected` and `actual`; may span lines
    suffixes: str = ""  # of source files; in `frames`, SUFFIXES stands for all of them
    # With groups `path`, `line`, and perhaps `symbol` and `owner`, a class in dotted form.
    frames: tuple[str, ...] = ()
    stack_above: str = ""  # a line of a stack that runs from the outermost frame to the fault
    declared: str = ""  # gives the place where a test is declared, which is no frame
    foreign: str = ""  # the path of a file that is not the project's
    package_home: str = ""  # what stands before a path within an installed package
    foreign_frame: str = ""  # a line of a stack that is not worth quoting

    # What kind of failure it is.
    transient: Mapping[str, str] = field(default_factory=dict)  # by the reason to retry
    unreachable: str = ""  # an outage causes this message too, and the lines above it tell
    messages: Mapping[Category, str] = field(default_factory=dict)
    closings: Mapping[Category, str] = field(default_factory=dict)  # in a step's last lines
    refusals: Mapping[str, str] = field(default_factory=dict)  # by the remedy
    commands: Mapping[Category, str] = field(default_factory=dict)

    # What the job ran on.
    runtimes: Mapping[str, str] = field(default_factory=dict)  # the version is the one group
    # By plain text that the line holds: finds each `name` and `version`, and if it is `gone`.
    installs: Mapping[str, str] = field(default_factory=dict)
    set_up: str = ""  # for Hyperscan: a line of the job's set-up that gives one


@cache
def formats() -> tuple[Format, ...]:
    """Where two match the same line, the earlier one has it."""
    return gathered("formats", "FORMATS")


@cache
def outputs(name: str) -> tuple[Any, ...]:
    """One field of `Output`, from each ecosystem that sets it."""
    values = (getattr(output, name) for output in offered("formats", "OUTPUT").values())
    return tuple(filter(None, values))


def listed(name: str) -> list[str]:
    return [each for group in outputs(name) for each in group]


def either(name: str, common: str = "", key: str | None = None) -> str:
    """A pattern for `common` or any ecosystem's own; `key` picks from a field that is a table."""
    own = outputs(name) if key is None else [table.get(key) for table in outputs(name)]
    return "|".join(filter(None, [common, *own]))


@cache
def pattern(name: str, common: str = "") -> re.Pattern[str]:
    return re.compile(either(name, common))
