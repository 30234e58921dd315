"""What it takes to describe a tool's way of reporting a failure."""

from dataclasses import dataclass
from typing import Literal

from regreen.evidence import Category

PATH = r"(?:[A-Za-z]:)?[\w@./\\~+\[\]$-]++"


@dataclass(frozen=True)
class Format:
    """Patterns stay text until a log holds one of the `hints`, so an unused format costs nothing.

    `start` is tried at the beginning of each line with a hint, and may run on over the next lines.
    Its groups, all optional, are `file`, `line`, `rule`, `message`, and either `suite` and `test`
    or `title`, which is both in one.
    """

    tool: str
    category: Category
    hints: tuple[str, ...]  # plain text; the failure's first line holds one of them
    start: str
    # How far the failure goes: over deeper lines, to a blank one, or to the first match of `end`.
    extent: Literal["line", "indented", "paragraph", "end"] = "indented"
    end: str = ""
    reach: int = 400  # the most lines that it can have
    above: int = 0  # lines between its first and the one with the hint
    message: str = ""  # finds the message among those lines, if `start` does not
    says: str = ""  # the message, for a tool that prints only a name
    heading: str = ""  # finds `file` or `test` in the nearest line above that it matches
    needs: tuple[str, ...] = ()  # plain text, one of which is somewhere in the step
    recap: bool = False  # a list of names, used only where the tool gave no details
    loose: bool = False  # passing runs print this too, so it yields to every other format
