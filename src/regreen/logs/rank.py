"""The general path: how much each line looks like an error, for tools that no format describes."""

# ruff: noqa: RUF001  (tools print these look-alike characters)

import re
from collections.abc import Set

from regreen.ecosystems.format import Hit, pattern
from regreen.logs.dialects import EXIT
from regreen.logs.fingerprint import steady
from regreen.logs.hits import UNKNOWN, indent
from regreen.logs.view import View

STRONG, LIKELY, FAINT = 3, 2, 1

# Only lines with one of these words meet the patterns below.
_WORDS = (
    "err", "fail", "fatal", "exception", "panic", "abort", "assert", "not ", "n't", "no ",
    "cannot", "unable", "invalid", "denied", "missing", "expected", "undefined", "unknown",
    "timed out", "timeout", "fault", "killed", "refused", "exceed", "must ", "please", "e: ",
    "crash", "reject", "conflict", "violat", "mismatch", "unrecognized", "illegal", "issues",
    "problem", "dumped", "too many", "forbidden", "unauthorized", "out of ", "curl: (", "***",
)  # fmt: skip
_SYMBOLS = ("✗", "✖", "✘", "×", "❌", "⨯", "✕", "[-] ", "!! ")

_STRONG = pattern(
    "error",
    r"(?:^|[\s\[(:])(?:[Ee]rror|ERROR|[Ff]atal(?: [Ee]rror)?|FATAL|panic|PANIC|[Ff]ail(?:ure)?)"
    r"(?:\[\w+\]| [A-Z]+\d+)?:(?!:)"
    r"|\b[A-Z]\w*(?:Error|Exception|Failure)(?: \[\w+\])?:(?!:)|^[\w.]+(?:Error|Exception)$"
    r"|^[^\w\s]*error(?![\w.-])|^\s*\[error\]|^ERROR\b"
    r"|(?<![\w-])FAIL(?:ED|URE)?(?![\w-])|^\W*[✗✖✘×❌⨯✕] ?\S|^\s*\[-\] |^!! "
    r"|command not found|No such file or directory|Permission denied|Segmentation fault"
    r"|core dumped|[Aa]ssertion.{0,200} failed|No space left"
    r"|Something went wrong|^Killed"
    r"|^::error|unbound variable|syntax error|\(HTTP [45]\d\d\)|: not found$",
)
_LIKELY = re.compile(
    r"(?<![\w/.=-])(?:errors?|fail(?:s|ed|ures?|ing)?|fatal|exception|abort(?:ed|ing)|crashed"
    r"|can(?:not|'t)|could(?: not|n't)|unable to|not found|(?:does|did)(?: not|n't)|invalid"
    r"|denied|timed out|refused|rejected|exceeded|unexpected|undefined|unrecognized|illegal"
    r"|forbidden|unauthorized|out of (?:date|memory|sync)|mismatch|violations?|no such)"
    r"(?![\w/=-]|\.\w)",
    re.I,
)
_FAINT = re.compile(
    r"\b(?:missing|expected|unknown|must|please|conflicts?|issues|problems?|not|no|timeout)\b", re.I
)
_PLACE = re.compile(r"\s*[\w./@-]+\.[a-z]{1,8}: ?\d+(?::\d+)?[: -]{0,4}[A-Za-z`'\"\[]")

# Error words that are not about an error: a passing test, a warning, a retry, an echo, a zero.
_HARMLESS = pattern(
    "harmless",
    r"^\W*(?:[✓✔√]|\[\+\]|ok\b|PASS|Passed|SKIP|XFAIL)"
    r"|\.\.\. ?(?:ok|skipped|ignored|expected fail)|\b(?:PASSED|XFAIL|SKIPPED)\b"
    r"|^\++ ?[a-z\[]|^\$ |^\W*(?:[Cc]hecking|Downloading|Downloaded|Compiling|Installing"
    r"|[Cc]opying|[Cc]reating)\b"
    r"|(?i:\bwarn(?:ing)?\b[\]: ]|\bdeprecat|\bretrying\b|\bwill retry|\(ignored\)|\bnon-fatal)"
    r"|\b(?:note|DEBUG|debug|hint)[:\] ]",
)
_NONE = re.compile(
    r"(?i)\b(?:0|no|zero|without) (?:\w+ )?(?:errors?|fail\w*|problems|issues)\b"
    r"|\b(?:allow|ignor|continu)\w*[ -](?:on[ -])?(?:errors?|failures?)\b|\b0 rejected"
    r"|\b(?:errors?|fail\w*) ?[:=] ?(?:0|none|false|null)\b"
)

# One program's report that another failed. It shows where to look, but is not the cause.
_RELAY = pattern(
    "relay",
    r"exit(?:ed)?(?: with)?(?: exit| error)? (?:code|status):? \d+\W*$|non-zero exit"
    r"|marked build as failure|^Finished: |(?i:\b(?:some|one or more) tests? failed"
    r"|\bpassed:? \d+, failed)|^\s*Executed \d+ tests?, with|\bFound \d+ violations?"
    r"|^\s+at \S|^The command \"",
)

_FAILED_TEST = re.compile(r"\s*([✗✘×✕]|\[-\]|FAIL(?:ED)?:?) ")

_NEAR = 12  # lines between two errors of one block
_RECENT = 60  # a shell stops at the first failing command, so the cause tends to be near the end


def weigh(view: View, harmless: Set[int]) -> dict[int, int]:
    """Rows that look like errors, in order, each with its weight."""
    rows = {*view.rows_with(_WORDS, any_case=True), *view.rows_with(_SYMBOLS), *view.flagged}
    rows.update(range(max(0, len(view) - _RECENT), len(view)))
    weights = {row: weight(view.bare[row], row in view.flagged) for row in sorted(rows - harmless)}
    return {row: value for row, value in weights.items() if value}


def weight(text: str, flagged: bool = False) -> int:
    text = _NONE.sub("", text[:300])
    strong = flagged or _STRONG.search(text)
    likely = strong or _LIKELY.search(text) or _PLACE.match(text)
    if not (likely or _FAINT.search(text)) or EXIT.search(text):
        return 0
    harmless = None if flagged else _HARMLESS.search(text)
    if harmless and not (isinstance(strong, re.Match) and strong.start() < harmless.start()):
        return 0
    if not likely or _RELAY.search(text):
        return FAINT
    return STRONG if strong else LIKELY


def general_hits(view: View, weights: dict[int, int]) -> list[Hit]:
    """Blocks of error lines, the likeliest cause first."""
    blocks: list[list[int]] = []
    for row in (row for row, value in weights.items() if value >= LIKELY):
        if blocks and view.numbers[row] - view.numbers[blocks[-1][-1]] <= _NEAR:
            blocks[-1].append(row)
        else:
            blocks.append([row])

    def rank(block: list[int]) -> tuple[float, int]:
        distance = len(view) - block[-1]
        late = 1.5 if distance <= 15 else 0.75 if distance <= _RECENT else 0
        return -(max(weights[row] for row in block) * 2 + late * 2), distance

    def kind(block: list[int]) -> str:
        text = view.bare[max(block, key=weights.__getitem__)]
        mark = _FAILED_TEST.match(text)
        return mark[1] if mark else steady(text)

    ranked = sorted(blocks, key=rank)[:8]
    if ranked and STRONG in map(weights.get, ranked[0]):
        # The same thing went wrong several times: begin with the first
        first = next(block for block in blocks[-200:] + ranked if kind(block) == kind(ranked[0]))
        ranked = [first, *(block for block in ranked if block is not first)]
    return [_block(view, block, weights) for block in ranked]


def _block(view: View, rows: list[int], weights: dict[int, int]) -> Hit:
    anchor = max(rows, key=lambda row: weights[row])
    last = rows[-1]
    depth = indent(view.bare[last])
    while last + 1 < min(len(view), rows[-1] + 30) and indent(view.bare[last + 1]) > depth:
        last += 1
    span = range(rows[0], last + 1)
    return Hit(UNKNOWN, span, message=view.bare[anchor].strip(), anchor=anchor)
