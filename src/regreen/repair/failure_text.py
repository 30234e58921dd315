"""A failure as a model reads it: each fact once, and none of the runner's decoration."""

import re
from itertools import groupby

from regreen.context import count_tokens
from regreen.evidence import Evidence, Failure
from regreen.repo.trees import Tree
from regreen.source.graph import resolve_path
from regreen.source.index import index_of

_LONG_FAILURE = 500  # tokens
_MOST_FAILURES, _MOST_FRAMES = 12, 8
_SAYS_NOTHING = re.compile(
    r"\s*(?:[\^~]{4,}|\w+ += <[^<>]*(?: at 0x\w+|testMethod=\w+)>)\s*"
    r"|E?\s*|E\s+Use -v to get more diff|(?:_ ){4,}_?\s*"
    r"|-+ log \(\d+ lines.*|[.sxXFE]+ +\[ *\d+%\]|test.* \.\.\. ok"
    r"|=+ (?:FAILURES|short test summary info) =+"
)
_A_VARIABLE = re.compile(r"\s*\w+ += .*")
_BANNER = re.compile(r"(?m)^([_=-])\1{2,}( .* )\1{3,}$")
_INSTALLED_IN = re.compile(r"(?<![^\s\"(])/\S*/(?=(?:site-packages|node_modules)/)")
_TITLE_OR_PLACE = re.compile(r"_+ (.+) _+|(\S+:\d+): \w+|FAILED (\S+) - .*")


def failure_text(evidence: Evidence, tree: Tree | None, *, short: bool = False) -> str:
    first = evidence.failures[0] if evidence.failures else None

    def tidied(text: str) -> str:
        if not (tree and first and first.tests):
            return text
        text = _without(_SAYS_NOTHING, _without_source(text, tree, first))
        text = short_paths(_said_once(_BANNER.sub(r"\1\1\2\1\1", text), first), tree)
        # A runner may list every frame's variables.
        return _without(_A_VARIABLE, text) if count_tokens(text) > _LONG_FAILURE else text

    text = evidence.observation if short else evidence.brief
    if first and not short and count_tokens(text) > _LONG_FAILURE:
        return min(tidied(text), tidied(_each_failure(evidence)), key=len)
    return tidied(text)


def short_paths(text: str, tree: Tree) -> str:
    """Where the checkout and its packages lie on this machine has no bearing on the fault."""
    root = re.escape(f"{tree.repository.root}/")
    return re.sub(rf"(?<![\w./]){root}", "", _INSTALLED_IN.sub("", text))


def _without(rows: re.Pattern[str], text: str) -> str:
    return "\n".join(row for row in text.split("\n") if not rows.fullmatch(row))


def _without_source(text: str, tree: Tree, failure: Failure) -> str:
    """Some runners print each function on the stack, and those that matter are shown anyway."""
    printed = {failure.test_file, *(frame.path for frame in failure.frames[:_MOST_FRAMES])}
    paths = filter(None, (resolve_path(tree, path) for path in printed if path))
    source = {line.strip() for path in paths for line in index_of(tree).lines(path)}
    rows = text.split("\n")
    runs = [list(run) for _, run in groupby(rows, lambda row: row.strip() in source)]
    kept = (run for run in runs if len(run) < 3 or run[0].strip() not in source)
    return "\n".join(row for run in kept for row in run)


def _said_once(text: str, failure: Failure) -> str:
    """The summary has the test's name, the message and the place, which the runner repeats."""
    head, *rows = text.split("\n")
    if not (rows and rows[0].startswith("- ")):
        return text
    summary = rows[0].replace("::", ".")

    def is_repeat(row: str) -> bool:
        if found := _TITLE_OR_PLACE.fullmatch(row):
            return "".join(found.groups("")).replace("::", ".") in summary
        return row.removeprefix("E ").strip() == failure.message and failure.message in rows[0]

    return "\n".join([head, rows[0], *(row for row in rows[1:] if not is_repeat(row))])


def _each_failure(evidence: Evidence) -> str:
    """The first in full, and a line for every other cause."""
    first, *others = (
        each for each in evidence.failures if not each.consequence or each is evidence.failures[0]
    )
    rows = []
    for failure in others[:_MOST_FAILURES]:
        place = next((f"{f.path}:{f.line}" for f in failure.frames if f.line), "")
        named = ": ".join(filter(None, [*failure.tests[:1], place, f"{failure.message:.200}"]))
        rows.append(f"- {named} (log line {failure.lines[0]})")
    head = evidence.observation if not rows else evidence.observation.partition("\n")[0]
    return "\n".join([head, first.excerpt, *["Also failing:"] * bool(rows), *rows])
