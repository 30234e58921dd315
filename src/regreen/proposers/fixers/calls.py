"""The job's own call of a tool, turned from checking to fixing."""

import posixpath
import re
from collections.abc import Iterator

from regreen.ecosystems.commands import launched, purposes
from regreen.ecosystems.fixer import Fixer
from regreen.shell import Call, unwrapped

_CHECKS = re.compile(r"--(check([-_]only)?|verify-no-changes|set-exit-if-changed)")


def fixing_words(fixer: Fixer, call: Call | None, fix: str) -> tuple[str, ...]:
    program, *verb = fixer.name.split()
    if call is None:
        return (program, *verb, *fix.split())
    at = position(fixer, call)
    assert at is not None
    is_launched = launched(call.words) == call.words[at:]
    start = call.words[-len(unwrapped(call.words)) if is_launched else at : at + 1]
    arguments = call.words[at + 1 :]
    toolchain = [word for word in arguments[:1] if word.startswith("+")]
    kept = [word for word in _carried_over(fixer, arguments) if word not in fix.split()]
    return (*start, *toolchain, *verb, *fix.split(), *kept)


def position(fixer: Fixer, call: Call) -> int | None:
    """Where the tool's program stands in a call, if the call runs it."""
    if "install" in purposes(call.words) or {"echo", "--version"}.intersection(call.words):
        return None
    pattern = re.compile("|".join(filter(None, (fixer.name, fixer.also_called))))
    for at, word in enumerate(call.words):
        program = re.sub(r"(@[\w.]+|-\d+|\.[cm]?js|\.exe)$", "", posixpath.basename(word))
        verb = next((w for w in call.words[at + 1 :] if not w.startswith("+")), "")
        if " " not in program and any(map(pattern.fullmatch, (program, f"{program} {verb}"))):
            return at
    return None


def unchecked(call: Call) -> tuple[str, ...]:
    """The call without the flags that keep a tool from writing; empty if it has no such flag."""
    if not any(map(_CHECKS.fullmatch, call.words)) or call.runs[0] == "git":
        return ()
    return tuple(word for word in call.words if not _CHECKS.fullmatch(word) and word != "--diff")


def _carried_over(fixer: Fixer, arguments: tuple[str, ...]) -> Iterator[str]:
    words = iter(arguments)
    for word in words:
        option, has_value, _ = word.partition("=")
        if re.fullmatch(fixer.options, option):
            yield from [word] if has_value else [word, next(words, "")]
        elif re.fullmatch(fixer.flags, word):
            yield word
