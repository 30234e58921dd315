"""For a coding agent: what it may point at, and results as text within a budget of tokens."""

import os
from collections.abc import Iterable
from itertools import accumulate, takewhile
from pathlib import Path

from regreen.commands.check import CheckResult
from regreen.errors import InputError
from regreen.text import count_tokens

_ADVICE = {
    "blocked": "Fix the cause in the source and leave the checks as they were. "
    "If that cannot be done, undo these changes and tell the user why.",
    "needs_person": "Only the user can accept this. If they did not ask for it, undo it and fix "
    "the cause. Otherwise tell them what changed, and why.",
}
_MAX_LINE, _MAX_TARGET = 400, 250  # characters


def own_target(target: str | None, root: Path) -> str | None:
    """A file inside the checkout, or a run of one of its remotes. Anything else is refused."""
    # Imported here: a hook has no use for forges.
    from regreen.forges.targets import parse_target
    from regreen.remote.collect import Access, is_remote_target
    from regreen.remote.source import remotes_of

    if not target:
        return None
    if len(target) > _MAX_TARGET or not target.isprintable():
        raise InputError(
            "the target is no path or URL: save the log in the repository, and name it"
        )
    if os.path.lexists(root / target) or not is_remote_target(target):
        if (file := (root / target).resolve()).is_relative_to(root):
            return str(file)
        raise InputError(f"{target} is outside {root}: copy the log into the repository")
    access = Access.from_environment()
    nearby = list(remotes_of(root, access.hosts))
    wanted = parse_target(target, access, nearby, None).project
    if wanted.url.lower() not in (project.url.lower() for project in nearby):
        raise InputError(f"{wanted.url} is no remote of this repository: give one of its own runs")
    return target


def verdict(result: CheckResult, budget: int, *, advice: bool = True) -> str:
    head = f"regreen check: {result.outcome.replace('_', ' ')} (run {result.run})."
    detail = _ADVICE.get(result.outcome, result.message) if advice else ""
    findings = (
        f"- {each.severity} {each.place} [{each.constraint}] {each.text}"
        for each in result.findings
    )
    return fitted([f"{head} {detail}".strip(), *findings, *result.notes], budget)


def fitted(lines: Iterable[str], budget: int, *, whole_lines: bool = False) -> str:
    """As many of the first lines as fit, and a last one that says if others did not."""
    given = [line if whole_lines else _clipped(line) for line in lines]
    if count_tokens(text := "\n".join(given)) <= budget:
        return text
    notice = "[{:,} more line(s) left out: raise the budget, or ask for less]"
    room = budget - count_tokens(notice.format(len(given)))
    used = accumulate(count_tokens(f"{line}\n") for line in given)
    count = len(list(takewhile(lambda total: total <= room, used)))
    return "\n".join([*given[:count], notice.format(len(given) - count)])


def _clipped(line: str) -> str:
    over = len(line) - _MAX_LINE
    return line if over <= 0 else f"{line[:_MAX_LINE]} [{over:,} more characters]"
