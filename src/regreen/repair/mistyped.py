"""A typed command that fails on one of its own words, which no patch to the code would fix."""

import re
from collections.abc import Sequence

from regreen.evidence import Evidence

_REFUSAL = re.compile(
    r"(?i)not f(?:ou|i)nd|no (?:such|rule|module named)|missing script|unrecognized|unknown"
    r"|bad option|unexpected argument"
)


def complaint(words: Sequence[str], evidence: Evidence) -> str | None:
    """How the program turned down an argument, before any of the project's code ran."""
    arguments = " ".join(words).split()[1:]
    frames = (frame for failure in evidence.failures for frame in failure.frames)
    if not arguments or any(frame.path not in arguments for frame in frames):
        return None
    named = re.compile(rf"""[\s'"`](?:{"|".join(map(re.escape, arguments))})(?:['"`:]|$)""")
    lines = evidence.brief.split("\n")[1:]
    said = (line for line in lines if _REFUSAL.search(line) and named.search(line))
    return next((line.removeprefix("- ") for line in said), None)
