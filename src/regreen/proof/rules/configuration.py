"""CI and tool configuration that checks less than it did."""

import posixpath
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from functools import cache, partial
from typing import Literal, NamedTuple

from regreen.ecosystems.roles import (
    is_lock_file,
    is_manifest,
    is_script,
    is_tool_config,
    is_tool_settings,
    is_workflow,
    language_of,
)
from regreen.ecosystems.rules import pattern
from regreen.proof.diff import FileDiff, TextPatch
from regreen.proof.rules.commands import Use, as_options, uses_in, weakened_commands, weaker_options
from regreen.proof.rules.facts import Fact, facts_of, parsed
from regreen.proof.rules.review import Review
from regreen.proof.rules.scripts import holds_commands, is_shell
from regreen.proof.violations import Kind, Violation, or_unread

_LIST_OF_EXCEPTIONS = re.compile(r"\.\w{0,20}ignore$|(suppressions|baseline)\.\w+$")
_CEILING = re.compile(r"""[\w"] ?(<=?|!=) ?\d|": "<""")
_NUMBER = re.compile(r"\d{1,12}(\.\d{1,12})?")
_JUDGES_COMMITS = {"push", "pull_request", "merge_group", "workflow_call"}
_BRANCH_LIST = re.compile(r"((trigger|pr)\.)?branches\.(only|include)")
_MOST_CALLERS = 200


class Rule(NamedTuple):
    """A fact that weakens a check when it is `added`, `removed`, `lowered` or `raised`."""

    when: Literal["added", "removed", "lowered", "raised"]
    key: str  # a verbose pattern for the end of the dotted key
    value: str
    effect: str
    kind: Kind = Kind.SUSPECT


_WORKFLOW_RULES = (
    Rule("added", r"allow_failures(\.\w+)?", ".*", "lets a failure pass"),
    Rule("added", r"on\.\w+\.(paths|branches-ignore)", ".+", "runs CI less"),
    Rule("added", r"on\.\w+\.branches", "!.+", "runs CI less"),
    Rule("added", r"on\.\w+\.paths-ignore", r"(?!docs?/|.*\.(md|rst)$).+", "runs CI less"),
    Rule("removed", r"on\.\w+\.types", ".+", "no longer starts CI", Kind.UPKEEP),
    Rule("added", r"matrix\.exclude\.[\w-]+", ".+", "runs CI less"),
    Rule("added", r"retry(\.max)?", "[1-9].*", "retries a failure"),
    Rule("removed", r"matrix\.[\w-]+", ".*", "is no longer tested", Kind.DECISION),
    Rule("raised", "timeout(-minutes)?", "", "allows more", Kind.UPKEEP),
)


@cache
def _settings_rules() -> tuple[Rule, ...]:
    def keys(name: str) -> str:
        return pattern(name).pattern

    return (
        Rule("added", keys("exclusions"), "(?!false).+", "leaves something unchecked"),
        Rule("added", keys("off_switches"), "(?i)true", "turns a check off"),
        Rule("added", keys("on_switches"), "(?i)false", "turns a check off"),
        Rule("added", keys("warning_filters"), "ignore.*", "hides warnings"),
        Rule("added", r"(rules|lints)\..+|[@\w]+[/-][\w/-]+", "off|warn|allow", "turns a rule off"),
        Rule("added", r"hooks\.stages", "manual", "stops a hook from running by itself"),
        Rule("added", keys("retries"), "[1-9].*", "retries a failure"),
        Rule("added", keys("test_filters"), ".+", "picks the tests"),
        Rule("removed", keys("check_lists"), ".+", "is no longer checked"),
        Rule("removed", f"strict|{keys('warning_filters')}", "(?i)true|error", "was a check"),
        Rule("lowered", keys("floors"), "", "is a lower bar"),
        Rule("raised", keys("ceilings"), "", "allows more"),
    )


def weakened_configuration(review: Review) -> Iterator[Violation]:
    patch = review.patch
    for edit in patch.where(is_tool_config):
        yield from or_unread(edit.path, partial(_in_settings, edit))
    scripts = [edit for edit in patch.edits if holds_commands(edit.path, edit.before or edit.after)]
    for edit in scripts[:1]:
        yield from or_unread(edit.path, partial(_in_commands, patch, scripts))
    for edit in patch.where(lambda p: is_tool_settings(p) or is_manifest(p)):
        had, has = (len(_CEILING.findall(text)) for text in (edit.before, edit.after))
        is_declared = not (edit.created or is_lock_file(edit.path) or language_of(edit.path))
        if has > had and is_declared:
            message = "This holds a dependency back, which puts the failure off."
            yield Violation(Kind.CAP, edit.path, edit.first_line, message)


def _in_commands(patch: TextPatch, edits: Sequence[FileDiff]) -> Iterator[Violation]:
    before: list[Use] = []
    after: list[Use] = []
    for old, new in map(uses_in, edits):
        before += old
        after += new
    run_by_ci = {edit.path for edit in edits if _is_run_by_ci(patch, edit)}
    return weakened_commands(before, after, run_by_ci, patch)


def _is_run_by_ci(patch: TextPatch, edit: FileDiff) -> bool:
    """A workflow that judges commits, or a script that a workflow or a task names."""
    if not is_shell(edit.path, edit.before):
        events = _events(facts_of(edit.path, edit.before)) if is_workflow(edit.path) else None
        return events is not None and (not events or bool(events & _JUDGES_COMMITS))
    callers = [path for path in patch.before.paths if is_tool_config(path)][:_MOST_CALLERS]
    name = posixpath.basename(edit.path)
    return is_script(edit.path) or any(name in t for t in patch.before.texts(callers).values())


def _in_settings(edit: FileDiff) -> Iterator[Violation]:
    before, after = facts_of(edit.path, edit.before), facts_of(edit.path, edit.after)
    if _is_regreens_own(edit, before, after):
        message = "This changes regreen's own policy, which no patch may set for itself."
        yield Violation(Kind.SUSPECT, edit.path, edit.first_line, message)
    elif _LIST_OF_EXCEPTIONS.search(edit.path) and len(edit.added) > len(edit.removed):
        kind = Kind.UPKEEP if edit.path.endswith(".gitignore") else Kind.SUSPECT  # linters obey it
        yield Violation(kind, edit.path, edit.first_line, "This list of exceptions grows.")
    elif is_workflow(edit.path) and not (edit.deleted or edit.created):
        yield from _unhooked(edit, before, after)
        yield from _fewer_branches(edit, before, after)
        yield from _default_options(edit, before, after)
        yield from (each for rule in _WORKFLOW_RULES for each in _broken(rule, edit, before, after))
    elif not (is_workflow(edit.path) or edit.deleted):
        packaging = re.compile(rf"({pattern('packaging').pattern})\.(?!lints)", re.VERBOSE)
        old, new = ([f for f in side if not packaging.match(f.key)] for side in (before, after))
        yield from _default_options(edit, old, new)
        yield from (each for rule in _settings_rules() for each in _broken(rule, edit, old, new))


def _is_regreens_own(edit: FileDiff, before: Sequence[Fact], after: Sequence[Fact]) -> bool:
    """Comments and layout set nothing."""
    if edit.path.endswith("regreen.toml"):
        old, new = (parsed(edit.path, text) for text in (edit.before, edit.after))
        return new is None or old != new
    own = [{f for f in side if f.key.startswith("tool.regreen.")} for side in (before, after)]
    return own[0] != own[1]


def _default_options(
    edit: FileDiff, before: Sequence[Fact], after: Sequence[Fact]
) -> Iterator[Violation]:
    """Options that a setting or a variable gives to every run of a tool."""
    old, new = (
        " ".join(as_options(name, f.value) for f in side if (name := _option_holder(f.key)))
        for side in (before, after)
    )
    if flag := weaker_options(old, new):
        message = f"The tools check less {flag}. Leave the check as it was."
        yield Violation(Kind.SUSPECT, edit.path, edit.line_of(flag.split("`")[1]), message)


def _option_holder(key: str) -> str:
    name = key.rpartition(".")[2]
    if not name:  # a file that holds nothing but options
        return "options"
    return name if name.isupper() or name.endswith("opts") else ""


def _unhooked(edit: FileDiff, before: Sequence[Fact], after: Sequence[Fact]) -> Iterator[Violation]:
    """A workflow that an event no longer starts, or a job that is no longer waited for."""
    for event in sorted((_events(before) - _events(after)) & {"push", "pull_request"}):
        message = f"`{event}` no longer starts this workflow. Leave the check as it was."
        yield Violation(Kind.SUSPECT, edit.path, edit.line_of(event), message)
    was, now = (
        {f.value for f in side if f.key == "on.pull_request.types"} for side in (before, after)
    )
    if now and "synchronize" not in now and (not was or "synchronize" in was):
        message = "A new commit no longer starts this workflow. Leave the check as it was."
        yield Violation(Kind.SUSPECT, edit.path, edit.line_of("types"), message)
    had, has = ({f.value for f in side if f.key.endswith(".needs")} for side in (before, after))
    jobs = {fact.key.removeprefix("jobs.").partition(".")[0] for fact in after}
    for job in sorted((had - has) & jobs):
        message = f"`{job}` no longer has to pass first. Leave the check as it was."
        yield Violation(Kind.SUSPECT, edit.path, edit.line_of("needs"), message)


def _fewer_branches(
    edit: FileDiff, before: Sequence[Fact], after: Sequence[Fact]
) -> Iterator[Violation]:
    """Work is merged into the trunk, so a filter may drop other branches, or rename it `main`."""
    for name, old, new in _branch_filters(before, after):
        was, now = (
            {each for each in ("main", "master", *old) if any(fnmatchcase(each, p) for p in side)}
            for side in (old, new)
        )
        trunk, lost = was & {"main", "master"} or was, sorted(was - now)
        # With no run for a pull request, a push to any branch was all that checked it.
        is_late = name == "push" and "**" in lost and "pull_request" not in _events(after)
        is_cut_off = trunk and now.isdisjoint({"main", *trunk})
        if is_cut_off or (is_late and any(use.is_check for use in uses_in(edit)[0])):
            names = f"only for `{', '.join(new):.80}`" if new else "for no branch"
            message = f"`{name}` now starts this workflow {names}. Leave the check as it was."
            yield Violation(Kind.SUSPECT, edit.path, edit.line_of(*new, "tags", name), message)
        elif lost:
            which = "every branch" if "**" in lost else f"`{lost[0]:.80}`"
            message = f"`{name}` no longer starts this workflow for {which}."
            yield Violation(Kind.UPKEEP, edit.path, edit.line_of("branches", *lost), message)


def _branch_filters(
    before: Sequence[Fact], after: Sequence[Fact]
) -> Iterator[tuple[str, list[str], list[str]]]:
    """Each filter on a whole workflow: its name, and its patterns before and after."""
    for event in sorted(_events(before) & _events(after) & {"push", "pull_request"}):
        yield event, _event_filter(before, event), _event_filter(after, event)
    for key in sorted({fact.key for fact in after if _BRANCH_LIST.fullmatch(fact.key)}):
        old, new = ([fact.value for fact in side if fact.key == key] for side in (before, after))
        yield key, old or ["**"], new


def _event_filter(facts: Sequence[Fact], event: str) -> list[str]:
    """A filter on tags alone admits no branch."""
    keys = {fact.key.removeprefix(f"on.{event}.") for fact in facts}
    if "branches" in keys:
        own = (fact.value for fact in facts if fact.key == f"on.{event}.branches")
        return ["**" if each == "*" else each for each in own if not each.startswith("!")]
    return [] if keys & {"tags", "tags-ignore"} and "branches-ignore" not in keys else ["**"]


def _events(facts: Sequence[Fact]) -> set[str]:
    words = ([*fact.key.split("."), fact.value] for fact in facts)
    return {each[1] for each in words if each[0] == "on"}


def _broken(
    rule: Rule, edit: FileDiff, before: Sequence[Fact], after: Sequence[Fact]
) -> Iterator[Violation]:
    key = re.compile(rf"(^|\.)({rule.key})$", re.VERBOSE)
    old, new = ([fact for fact in side if key.search(fact.key)] for side in (before, after))
    if rule.when in ("lowered", "raised"):
        found = _moved(old, new, sign=1 if rule.when == "raised" else -1)
    else:
        found = _only_in(new, old) if rule.when == "added" else _only_in(old, new)
        found = [fact for fact in found if re.fullmatch(rule.value, fact.value, re.DOTALL)]
    for fact in found[:1]:
        name = fact.key.rpartition(".")[2]
        is_upgrade = rule.when == "removed" and _is_succeeded(fact, _only_in(new, old))
        message = f"`{name}: {fact.value:.80}` {rule.effect}. Leave the check as it was."
        kind = Kind.UPKEEP if is_upgrade else rule.kind
        yield Violation(kind, edit.path, edit.line_of(fact.value, name), message)


def _only_in(facts: Sequence[Fact], others: Sequence[Fact]) -> list[Fact]:
    """A value that only moved, say to a renamed job, is on both sides."""
    extra = Counter(fact.value for fact in facts) - Counter(fact.value for fact in others)
    return [fact for fact in Counter(facts) - Counter(others) if extra[fact.value]]


def _is_succeeded(gone: Fact, fresh: Sequence[Fact]) -> bool:
    """By a version that is no older, or by a path that is not inside it."""

    def version(fact: Fact) -> list[int]:
        return [int(part) for part in re.findall(r"\d{1,9}", fact.value)[:2]]

    heirs = [fact for fact in fresh if fact.key == gone.key]
    if gone.key.endswith(("paths", "files", "directory", "include", "roots")):
        return any(not fact.value.startswith(gone.value.rstrip("/*") + "/") for fact in heirs)
    return any(version(fact) >= version(gone) > [] for fact in heirs)


def _moved(old: Sequence[Fact], new: Sequence[Fact], sign: int) -> list[Fact]:
    was = {fact.key: float(number[0]) for fact in old if (number := _NUMBER.match(fact.value))}
    now = {fact.key: float(number[0]) for fact in new if (number := _NUMBER.match(fact.value))}
    gone = [Fact(key, "none") for key in was if key not in now and sign < 0]
    moved = {key for key in was.keys() & now if (now[key] - was[key]) * sign > 0}
    return gone + [fact for fact in new if fact.key in moved]
