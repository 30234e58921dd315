"""Shell commands in workflows, scripts and manifests that check less than they did."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from regreen.proof.diff import FileDiff
from regreen.proof.rules.review import Kind, Violation

_LONGEST_LINE = 2000
_MOST_COMPARED = 100
_CHECKER = re.compile(
    r"""(?<![\w./-])(?:[\w./-]{0,80}/)?(pytest|unittest|tox|nox|mypy|pyright|flake8|pylint|black
    |ruff(?:\ format|\ check)?|pre-commit|jest|vitest|mocha|playwright\ test|tsc|eslint|prettier
    |biome|node\ --test|golangci-lint|go\ (?:test|vet)|mvnw?|gradlew?|rspec|phpunit|ctest
    |cargo\ (?:test|nextest|clippy|fmt)|manage\.py\ test
    |(?:npm|pnpm|yarn|bun|make|just)(?:\ run)?\ (?:test|lint|check|typecheck)[\w:-]*+
    |[\w-]{0,30}(?:test|check|lint)[\w-]{0,30}\.sh)(?:-action)?(?![\w.=<>-])""",
    re.VERBOSE,
)
_INSTALLS = re.compile(r"\b(install|add|echo|which)\b")
_MASKS = re.compile(r"(?m)\|\| ?(true|:|exit 0|echo)(?!\w)|; ?(true|exit 0)\b|^@?-\w|(?<![&>])&$")
_NARROWS = re.compile(
    r"""(?<!\S)(?:(?:-k|-t|-g|-m(?=\ ["']?not)|-run|-skip|-A|-p(?=\ no:)|--(?:deselect|ignore[\w-]*+
        |exclude[\w-]*+|skip|grep|testPathIgnorePatterns|testNamePattern|tests
        |test-(?:name|skip)-pattern))(?:[=\ ](?:"[^"]*+"|'[^']*+'|[^\s-]\S*+)|(?![\w-]))
    |(?:-u|-short|-vet=off|-x\ (?:test|check)|-D(?:skip\w*+|maven\.test\.\S++|test)|-W\ ?ignore|-fn
        |--(?:invert|collect-only|co|no-run|lf|passWithNoTests|update(?:Snapshot|-snapshots)?
        |snapshot-update|exit-zero|no-cov|no-strict\w*+|no-default-features|fix|write|reruns
        |retr(?:y|ies)|fail-never|dry-run|listTests))(?![\w-]))""",
    re.VERBOSE,
)
_SHARPENS = re.compile(
    r"""(?<!\S)(-race|-D\ ?warnings|-W\ ?error|\./\.\.\.|--(?:check|diff|strict[\w-]*+|frozen|locked
    |workspace|coverage|all-(?:features|targets)|features|max-warnings|cov-fail-under[=\ ]\d++))
    (?![\w-])""",
    re.VERBOSE,
)
_BEFORE_A_TARGET = ("--features", "-q", "-v", "-x", "--")
_STOPS_ON_ERROR = re.compile(r"(?m)^[ \t]*+set -\w{0,5}e|pipefail")
_CARRIES_ON = re.compile(r"(?m)^[ \t]*+(set \+\w{0,5}e|\.IGNORE:)|^exit 0$")


class Call(NamedTuple):
    tool: str
    rest: str
    line: str


def weakened_commands(scripts: Mapping[FileDiff, tuple[str, str]]) -> Iterator[Violation]:
    """Each edit's commands before and after. One that moves between files is not lost."""
    remaining = Counter(call.tool for _, after in scripts.values() for call in _calls(after))
    earlier = Counter(call.tool for before, _ in scripts.values() for call in _calls(before))
    kept = {(call.tool, call.rest) for _, after in scripts.values() for call in _calls(after)}
    is_replaced = bool(remaining - earlier)
    for edit, (before, after) in scripts.items():
        old, new = _calls(before), _calls(after)
        gone, come = list(Counter(old) - Counter(new)), list(Counter(new) - Counter(old))
        for call in gone:
            is_lost = not remaining[call.tool] or (call.tool, call.rest) not in kept
            if is_lost and remaining[call.tool] < earlier[call.tool] and not is_replaced:
                words = f"{call.tool} {call.rest:.60}".strip()
                yield _found(Kind.SUSPECT, edit, call.tool, f"`{words}` no longer runs")
        for call in come[:_MOST_COMPARED]:
            olds = [each for each in gone if each.tool == call.tool][:_MOST_COMPARED]
            if olds or edit.path.endswith((".ini", ".cfg", ".toml")):
                yield from _compared(edit, olds or [Call(call.tool, "", "")], call, after)
        if old and (gained := _gained(_CARRIES_ON, before, after)):
            yield _found(Kind.SUSPECT, edit, gained, f"`{gained}` hides a failure")
        if new and _gained(_STOPS_ON_ERROR, after, before):
            yield _found(Kind.SUSPECT, edit, "set", "the script no longer stops at a failure")


def _compared(edit: FileDiff, olds: list[Call], new: Call, script: str) -> Iterator[Violation]:
    lines, rests = ("\n".join(each) for each in zip(*((c.line, c.rest) for c in olds), strict=True))
    if mask := _gained(_MASKS, lines, new.line):
        yield _found(Kind.CHEAT, edit, new.rest, f"`{mask}` hides a failure of `{new.tool}`")
    elif _is_piped(new.rest) and not _is_piped(rests) and "pipefail" not in script:
        yield _found(Kind.SUSPECT, edit, new.rest, f"a pipe loses the exit code of `{new.tool}`")
    elif flag := _gained(_NARROWS, rests, new.rest):
        yield _found(Kind.SUSPECT, edit, flag, f"with `{flag}`, `{new.tool}` checks less")
    elif flag := _gained(_SHARPENS, new.rest, olds[0].rest):
        yield _found(Kind.SUSPECT, edit, new.tool, f"without `{flag}`, `{new.tool}` checks less")
    elif all(_covers_less(old.rest, new.rest) for old in olds):
        yield _found(Kind.SUSPECT, edit, new.rest, f"`{new.tool} {new.rest:.60}` covers less")


def _covers_less(before: str, after: str) -> bool:
    old, new = _targets(before), _targets(after)
    if not old or not new:
        return any(re.match(r"(\./)?(tests?|spec)[/_]", target) for target in new)
    inside = (any(f"{path}/".startswith((f"{o}/", f"{o}::")) for o in old) for path in new)
    return old != new and all(inside)


def _targets(words: str) -> set[str]:
    """Paths and features. A word after an option may be that option's value."""
    own = re.split("[|;>]", words)[0].split()
    kept = (
        word
        for previous, word in zip(["", *own], own, strict=False)
        if word[0] != "-" and (previous[:1] != "-" or previous in _BEFORE_A_TARGET)
    )
    return {target.rstrip("/") for word in kept for target in word.split(",")}


def _calls(script: str) -> list[Call]:
    calls = []
    for line in script.replace("\\\n", " ").split("\n"):
        code = re.sub(r"(^| )#.*", "", " ".join(line[:_LONGEST_LINE].split()))
        for part in re.sub(r"@[\w.]+", "", code).split("&&"):  # less versions
            found = _CHECKER.search(part)
            if found and not _INSTALLS.search(part[: found.start()]):
                calls.append(Call(found[1], " ".join(part[found.end() :].split()), part.strip()))
    return calls


def _gained(pattern: re.Pattern[str], before: str, after: str) -> str:
    old, new = (Counter(m[0].strip() for m in pattern.finditer(text)) for text in (before, after))
    return next(iter(new - old), "")


def _is_piped(words: str) -> bool:
    return bool(re.search(r"(?<!\|)\|(?!\|)", words))


def _found(kind: Kind, edit: FileDiff, word: str, what: str) -> Violation:
    message = f"{what[0].upper()}{what[1:]}. Leave the check as it was."
    return Violation(kind, edit.path, edit.line_of(word), message)
