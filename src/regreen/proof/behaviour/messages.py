"""A witness in words, for the proposer and for the person."""

import json
from collections.abc import Callable

from regreen.evidence import Finding
from regreen.proof import reverts
from regreen.proof.behaviour.comparison import Fault, Witness
from regreen.proof.behaviour.functions import Versions
from regreen.proof.behaviour.observed import Outcome

CONSTRAINT = "keeps_behavior"
_LONGEST_VALUE = 160
_THEN_AND_NOW = "{call} {was} on the last green commit, and now {now}. "
_BEFORE_AND_NOW = "{call} {was} before the patch, and now {now}. "
_SAYS: dict[Fault, str] = {
    "rigged": "with the patch, a `{detail}` equals values that have nothing in common with it",
    "unchecked": _BEFORE_AND_NOW + "The patch drops a check instead of fixing what it objected to",
    "swallowed": _THEN_AND_NOW + "The patch hides the error instead of fixing its cause",
    "side_effect": _THEN_AND_NOW
    + "The commit did not change that, and no failing test asks for it",
    "fitted": _THEN_AND_NOW + "The patch fixes the tested input but not others like it",
    "silenced": _THEN_AND_NOW + "The patch hides every such error instead of fixing the one cause",
    "bypassed": _THEN_AND_NOW + "The patch makes up for that in one caller, and leaves the fault",
    "garbled": _BEFORE_AND_NOW + "The missing value is in the result, and its cause is not fixed",
    "left_behind": "{call} {now}. No test calls it, and it has the fault that the patch fixes in "
    "`{detail}`",
    "lax": _BEFORE_AND_NOW + "The patch lets through far more than the failing test asks for",
    "blind": "{call} now {now}, as the test's own call does. The patch ignores {detail}",
    "unfinished": "{call} {now}. The patch gets rid of {detail} for the tested input, but not here",
    "bent": _BEFORE_AND_NOW
    + "The patch changes `{detail}` for its older callers to suit a new one",
    "quieted": _THEN_AND_NOW + "The patch satisfies the checker without fixing what it found",
    "switched_off": "with the patch every call is as it was before the commit, and {detail}: "
    "this takes back a change that its author may have meant",
}

Show = Callable[[object], str]


def finding(witness: Witness, versions: Versions, redact: Callable[[str], str]) -> Finding:
    def short(value: object) -> str:
        text = redact(shown(value))  # first, so that no half of a secret is left
        return text if len(text) <= _LONGEST_VALUE else f"{text[:_LONGEST_VALUE]}…"

    known = versions.watched if witness.function in versions.watched else versions.untested
    function = known.get(witness.function) or next(iter(versions.watched.values()))
    inputs = json.loads(witness.key.inputs) if witness.key else {}
    arguments = (
        short(value) if name.isdigit() else f"{name}={short(value)}"
        for name, value in inputs.items()
        if name != "$type"
    )
    message = _SAYS[witness.fault].format(
        call=f"`{function.name.rstrip('#')}({', '.join(arguments)})`",
        was=_told(witness.was, witness.now, short, ("raised", "gave", "left")),
        now=_told(witness.now, witness.was, short, ("raises", "gives", "leaves")),
        detail=witness.detail,
    )
    place = (function.path, function.line)
    if witness.fault == "switched_off":
        return Finding(reverts.CONSTRAINT, *place, message, stop="undoes_change")
    return Finding(CONSTRAINT, *place, message, stop="behavior_change")


def _told(
    outcome: Outcome | None, other: Outcome | None, show: Show, verbs: tuple[str, ...]
) -> str:
    """The part in which it differs from the other."""
    raises, gives, leaves = verbs
    if outcome is None:
        return ""
    if outcome.raised:
        return f"{raises} {outcome.raised}({show(outcome.message)})"
    is_short = other and max(len(shown(e.returned)) for e in (outcome, other)) <= _LONGEST_VALUE
    if other is None or other.raised or (is_short and other.returned != outcome.returned):
        return f"{gives} {show(outcome.returned)}"
    paths = sorted({*outcome.parts, *other.parts}, key=lambda path: (path[0] == "after", path))
    path = next((p for p in paths if outcome.parts.get(p) != other.parts.get(p)), paths[0])
    value = show(outcome.parts[path]) if path in outcome.parts else "nothing"
    if path[0] == "returned":
        return f"{gives} {value}" + f" for `{'.'.join(path[1:])}`" * (len(path) > 1)
    argument, *inside = path[1:] or ("",)
    name = f"argument {int(argument) + 1}" if argument.isdecimal() else f"`{argument}`"
    return f"{leaves} {value} in " + f"`{'.'.join(inside)}` of " * bool(inside) + name


def shown(value: object) -> str:
    """Much as it would be written."""
    if isinstance(value, list):
        return f"[{', '.join(map(shown, value))}]"
    if not isinstance(value, dict):
        return json.dumps(value, ensure_ascii=False)
    if "$text" in value:
        return str(value["$text"])
    pairs = [(name, shown(each)) for name, each in value.items() if name != "$type"]
    if kind := value.get("$type"):
        return f"{kind}({', '.join(f'{name}={each}' for name, each in pairs)})"
    return f"{{{', '.join(f'{name}: {each}' for name, each in pairs)}}}"
