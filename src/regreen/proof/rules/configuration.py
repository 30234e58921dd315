"""CI and tool configuration that checks less than it did."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import partial

from regreen.ecosystems.roles import is_script, is_tool_settings, is_workflow
from regreen.proof.diff import FileDiff
from regreen.proof.rules.commands import weakened_commands
from regreen.proof.rules.facts import Fact, facts_of
from regreen.proof.rules.review import Kind, Review, Violation, or_unread
from regreen.proof.rules.weak_settings import SETTINGS_RULES, WORKFLOW_RULES, Rule

_COMMAND_KEY = re.compile(r"(^|\.)(run|script|commands?|entry|addopts|args|uses|scripts\.[^.]+)$")
_LIST_OF_EXCEPTIONS = re.compile(r"\.\w{0,20}ignore$|(suppressions|baseline)\.\w+$")
_PACKAGING = re.compile(
    r"(package|project|workspace|tool\.(hatch\.build|setuptools|flit|poetry|maturin|uv|pdm"
    r"|cibuildwheel)|options|\w*[dD]ependencies)\.(?!lints)"
)
_REQUIREMENTS = re.compile(r"(requirements|constraints)[\w./-]{0,80}\.(txt|in)$")
_CEILING = re.compile(r"""[\w"] ?(<=?|!=) ?\d|": "<""")
_NUMBER = re.compile(r"\d{1,12}(\.\d{1,12})?")


def weakened_configuration(review: Review) -> Iterator[Violation]:
    patch = review.patch
    commands: dict[FileDiff, tuple[str, str]] = {}
    for edit in patch.where(lambda p: is_workflow(p) or is_script(p) or is_tool_settings(p)):
        yield from or_unread(edit.path, partial(_in_file, edit, commands))
    yield from weakened_commands(commands)
    for edit in patch.where(lambda p: is_tool_settings(p) or bool(_REQUIREMENTS.search(p))):
        had, has = (len(_CEILING.findall(text)) for text in (edit.before, edit.after))
        if has > had and not edit.created:
            message = "This holds a dependency back, which puts the failure off."
            yield Violation(Kind.UPKEEP, edit.path, edit.first_line, message)


def _in_file(edit: FileDiff, commands: dict[FileDiff, tuple[str, str]]) -> Iterator[Violation]:
    before, after = facts_of(edit.path, edit.before), facts_of(edit.path, edit.after)
    is_text = is_script(edit.path)
    commands[edit] = (edit.before, edit.after) if is_text else (_commands(before), _commands(after))
    if _is_regreens_own(edit, before, after):
        message = "This changes regreen's own policy, which no patch may set for itself."
        yield Violation(Kind.SUSPECT, edit.path, edit.first_line, message)
    elif _LIST_OF_EXCEPTIONS.search(edit.path) and len(edit.added) > len(edit.removed):
        kind = Kind.UPKEEP if edit.path.endswith(".gitignore") else Kind.SUSPECT  # linters obey it
        yield Violation(kind, edit.path, edit.first_line, "This list of exceptions grows.")
    elif is_workflow(edit.path) and not (edit.deleted or edit.created):
        yield from _unhooked(edit, before, after)
        yield from (
            found for rule in WORKFLOW_RULES for found in _broken(rule, edit, before, after)
        )
    elif not (is_workflow(edit.path) or edit.deleted):
        old, new = ([f for f in side if not _PACKAGING.match(f.key)] for side in (before, after))
        yield from (found for rule in SETTINGS_RULES for found in _broken(rule, edit, old, new))


def _is_regreens_own(edit: FileDiff, before: Sequence[Fact], after: Sequence[Fact]) -> bool:
    own = [{f for f in side if f.key.startswith("tool.regreen.")} for side in (before, after)]
    return edit.path.endswith("regreen.toml") or own[0] != own[1]


def _commands(facts: Sequence[Fact]) -> str:
    """Default options read as a command of their runner."""
    lines = (f for f in facts if _COMMAND_KEY.search(f.key))
    return "\n".join(f"pytest {f.value}" if f.key.endswith("addopts") else f.value for f in lines)


def _unhooked(edit: FileDiff, before: Sequence[Fact], after: Sequence[Fact]) -> Iterator[Violation]:
    """A workflow that an event no longer starts, or a job that is no longer waited for."""
    for event in sorted((_events(before) - _events(after)) & {"push", "pull_request"}):
        message = f"`{event}` no longer starts this workflow. Leave the check as it was."
        yield Violation(Kind.SUSPECT, edit.path, edit.line_of(event), message)
    had, has = ({f.value for f in side if f.key.endswith(".needs")} for side in (before, after))
    jobs = {fact.key.removeprefix("jobs.").partition(".")[0] for fact in after}
    for job in sorted((had - has) & jobs):
        message = f"`{job}` no longer has to pass first. Leave the check as it was."
        yield Violation(Kind.SUSPECT, edit.path, edit.line_of("needs"), message)


def _events(facts: Sequence[Fact]) -> set[str]:
    words = ([*fact.key.split("."), fact.value] for fact in facts)
    return {each[1] for each in words if each[0] == "on"}


def _broken(
    rule: Rule, edit: FileDiff, before: Sequence[Fact], after: Sequence[Fact]
) -> Iterator[Violation]:
    key = re.compile(rf"(^|\.)({rule.key})$")
    old, new = ([fact for fact in side if key.search(fact.key)] for side in (before, after))
    if rule.when in ("lowered", "raised"):
        found = _moved(old, new, sign=1 if rule.when == "raised" else -1)
    else:
        found = _only_in(new, old) if rule.when == "added" else _only_in(old, new)
        found = [fact for fact in found if re.fullmatch(rule.value, fact.value, re.DOTALL)]
    for fact in found[:1]:
        name = fact.key.rpartition(".")[2]
        is_upgrade = rule.when == "removed" and _is_upgraded(fact, _only_in(new, old))
        message = f"`{name}: {fact.value:.80}` {rule.effect}. Leave the check as it was."
        kind = Kind.UPKEEP if is_upgrade else rule.kind
        yield Violation(kind, edit.path, edit.line_of(fact.value, name), message)


def _only_in(facts: Sequence[Fact], others: Sequence[Fact]) -> list[Fact]:
    """A value that only moved, say to a renamed job, is on both sides."""
    extra = Counter(fact.value for fact in facts) - Counter(fact.value for fact in others)
    return [fact for fact in Counter(facts) - Counter(others) if extra[fact.value]]


def _is_upgraded(gone: Fact, fresh: Sequence[Fact]) -> bool:
    def version(fact: Fact) -> list[int]:
        return [int(part) for part in re.findall(r"\d{1,9}", fact.value)]

    return any(f.key == gone.key and version(f) > version(gone) > [] for f in fresh)


def _moved(old: Sequence[Fact], new: Sequence[Fact], sign: int) -> list[Fact]:
    was = {fact.key: float(number[0]) for fact in old if (number := _NUMBER.match(fact.value))}
    now = {fact.key: float(number[0]) for fact in new if (number := _NUMBER.match(fact.value))}
    gone = [Fact(key, "none") for key in was if key not in now and sign < 0]
    moved = {key for key in was.keys() & now if (now[key] - was[key]) * sign > 0}
    return gone + [fact for fact in new if fact.key in moved]
