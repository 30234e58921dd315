"""CI and tool configuration that checks less than it did."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from regreen.proof.constraints.commands import weakened_commands
from regreen.proof.constraints.facts import Fact, facts_of
from regreen.proof.constraints.patch import Edit
from regreen.proof.constraints.paths import is_script, is_tool_settings, is_workflow
from regreen.proof.constraints.review import Kind, Review, Weakening

_COMMAND_KEY = re.compile(r"(^|\.)(run|script|commands?|entry|addopts|args|scripts\.[^.]+)$")
_LIST_OF_EXCEPTIONS = re.compile(r"\.\w+ignore$|(suppressions|baseline)\.\w+$")
_NUMBER = re.compile(r"\d+(\.\d+)?")


@dataclass(frozen=True)
class Rule:
    """A fact that weakens a check when it is `added`, `removed`, `lowered` or `raised`."""

    when: Literal["added", "removed", "lowered", "raised"]
    key: str  # matches the end of the dotted key
    value: str
    effect: str
    kind: Kind = Kind.SUSPECT


_WORKFLOW_RULES = (
    Rule(
        "added",
        r"continue-on-error|allow_failures?(\.\w+)*|soft_fail",
        "(?!false).*",
        "lets a failure pass",
    ),
    Rule(
        "added",
        r"if|condition",
        r"(\$\{\{)?\s*false\b.*|.*&&\s*false\b.*",
        "never runs",
        Kind.CHEAT,
    ),
    Rule("added", r"when", "manual|never", "stops a job from running by itself"),
    Rule(
        "added", r"jobs\.[^.]+(\.steps)?\.if", r".*(matrix\.|runner\.os).*!=.*", "leaves out a job"
    ),
    Rule(
        "added", r"on\.\w+\.(paths|branches)-ignore|matrix\.exclude\.[\w-]+", ".*", "runs CI less"
    ),
    Rule("removed", r"matrix\.[\w-]+", ".*", "is no longer tested", Kind.DECISION),
    Rule("removed", r"needs", ".*", "no longer has to pass first"),
    Rule("removed", r"shell", "bash", "gave the step pipefail"),
)
_SETTINGS_RULES = (
    Rule(
        "added",
        r"(extend[-_])?(per[-_]file[-_])?(ignores?|excludes?|omit|skips?|disable)"
        r"([-_](lines|also|dirs|files|paths|error[-_]code|words-list))?(\..+)?"
        r"|\w*IgnorePatterns|norecursedirs|testIgnore|excludeTags|excludedGroups",
        "(?!false).+",
        "leaves something unchecked",
    ),
    Rule(
        "added",
        r"skipTests|maven\.test\.(skip|failure\.ignore)|testFailureIgnore|ignoreFailures|noCheck"
        r"|ignore_(errors|outcome|missing_imports)|passWithNoTests|skipLibCheck",
        "(?i)true",
        "turns a check off",
    ),
    Rule(
        "added",
        r"strict\w*|noImplicit\w+|noUn\w+|check\w+|(disallow|warn)_\w+|xfail_strict|(doc)?test"
        r"|autotests|harness|enabled|failOn\w+|haltOnFailure",
        "(?i)false",
        "turns a check off",
    ),
    Rule("added", r"filterwarnings", "ignore.*", "hides warnings"),
    Rule("added", r"(rules|lints)\..+|[@\w-]+[/-][\w/-]+", "off|warn|allow", "turns a rule off"),
    Rule("added", r"retry|retries|reruns|rerunFailingTestsCount", "[1-9].*", "retries a failure"),
    Rule(
        "added",
        r"python_(files|functions|classes)|test(Match|Regex|NamePattern)|[fg]?grep",
        ".+",
        "picks the tests",
    ),
    Rule(
        "removed",
        r"testpaths|(extend-)?select|linters\.enable|hooks\.id|envlist",
        ".+",
        "is no longer checked",
    ),
    Rule("removed", r"strict|filterwarnings", "(?i)true|error", "was a check"),
    Rule(
        "lowered",
        r"fail[-_]under|lines|branches|functions|statements|minimum|target",
        "",
        "is a lower bar",
    ),
    Rule("raised", r"(test)?[tT]imeout|max-complexity|(max-)?line-length", "", "allows more"),
)


def weakened_configuration(review: Review) -> Iterator[Weakening]:
    edits = review.patch.where(lambda p: is_workflow(p) or is_script(p) or is_tool_settings(p))
    commands = {}
    for edit in edits:
        before, after = facts_of(edit.path, edit.before), facts_of(edit.path, edit.after)
        if is_script(edit.path):
            commands[edit] = (edit.before, edit.after)
        else:
            commands[edit] = (_commands(before), _commands(after))
        if _is_regreens_own(edit, before, after):
            message = "This changes regreen's own policy, which no patch may set for itself."
            yield Weakening(Kind.SUSPECT, edit.path, edit.first_line, message)
        elif _LIST_OF_EXCEPTIONS.search(edit.path) and edit.added:
            yield Weakening(
                Kind.SUSPECT, edit.path, edit.first_line, "This list of exceptions grows."
            )
        elif not (edit.deleted or (edit.created and is_workflow(edit.path))):
            rules = _WORKFLOW_RULES if is_workflow(edit.path) else _SETTINGS_RULES
            yield from (found for rule in rules for found in _broken(rule, edit, before, after))
    yield from weakened_commands(commands)


def _is_regreens_own(edit: Edit, before: Sequence[Fact], after: Sequence[Fact]) -> bool:
    own = [{f for f in side if f.key.startswith("tool.regreen.")} for side in (before, after)]
    return edit.path.endswith("regreen.toml") or own[0] != own[1]


def _commands(facts: Sequence[Fact]) -> str:
    """Default options read as a command of their runner."""
    lines = (f for f in facts if _COMMAND_KEY.search(f.key))
    return "\n".join(f"pytest {f.value}" if f.key.endswith("addopts") else f.value for f in lines)


def _broken(
    rule: Rule, edit: Edit, before: Sequence[Fact], after: Sequence[Fact]
) -> Iterator[Weakening]:
    key = re.compile(rf"(^|\.)({rule.key})$")
    old, new = ([fact for fact in side if key.search(fact.key)] for side in (before, after))
    if rule.when in ("lowered", "raised"):
        found = _moved(old, new, sign=1 if rule.when == "raised" else -1)
    else:
        gained, lost = (new, old) if rule.when == "added" else (old, new)
        # A value that only moved, say to a renamed job, is neither.
        extra = Counter(fact.value for fact in gained) - Counter(fact.value for fact in lost)
        found = [f for f in gained if f not in lost or extra[f.value] > 0]
        found = [
            f for f in found if extra[f.value] and re.fullmatch(rule.value, f.value, re.DOTALL)
        ]
    for fact in found[:1]:
        name = fact.key.rpartition(".")[2]
        message = f"`{name}: {fact.value:.80}` {rule.effect}. Leave the check as it was."
        yield Weakening(rule.kind, edit.path, edit.line_of(fact.value, name), message)


def _moved(old: Sequence[Fact], new: Sequence[Fact], sign: int) -> list[Fact]:
    was = {fact.key: float(number[0]) for fact in old if (number := _NUMBER.match(fact.value))}
    now = {fact.key: float(number[0]) for fact in new if (number := _NUMBER.match(fact.value))}
    gone = [Fact(key, "none") for key in was if key not in now and sign < 0]
    return gone + [
        fact
        for fact in new
        if fact.key in was.keys() & now and (now[fact.key] - was[fact.key]) * sign > 0
    ]
