"""What a line's words tell: an error and its reason, only that something failed, or nothing."""

# ruff: noqa: RUF001  (tools print these look-alike characters)

import re

from regreen.ecosystems.format import ERROR_ABROAD, WARNING_ABROAD, pattern
from regreen.logs.dialects import EXIT

STRONG, LIKELY, FAINT = 3, 2, 1

# A line without one of these is weighed only near the end of its step.
WORDS = (
    "err", "fail", "fatal", "exception", "panic", "abort", "assert", "not ", "n't", "no ",
    "cannot", "unable", "invalid", "denied", "missing", "expected", "undefined", "unknown",
    "timed out", "timeout", "fault", "killed", "refused", "exceed", "must ", "please", "e: ",
    "crash", "reject", "conflict", "violat", "mismatch", "unrecognized", "illegal", "issue",
    "problem", "dumped", "too many", "forbidden", "unauthorized", "out of ", "curl: (", "***",
    "wrong",
)  # fmt: skip
SYMBOLS = ("✗", "✖", "✘", "×", "❌", "⨯", "✕", "[-] ", "!! ", *ERROR_ABROAD.split("|"))

_STRONG = pattern(
    "error",
    r"(?:^|[\s\[(:])(?:[Ee]rror|ERROR|[Ff]atal(?: [Ee]rror)?|FATAL|panic|PANIC|[Ff]ail(?:ure)?"
    rf"|{ERROR_ABROAD})(?:\[\w+\]| [A-Z]+\d+)?[:：](?!:)"
    r"|\b[A-Z]\w*(?:Error|Exception|Failure)(?: \[\w+\])?:(?!:)|^[\w.]+(?:Error|Exception)$"
    r"|^[^\w\s]*error(?![\w.-])|^\s*\[error\]|^\W*(?:ERROR|FATAL)\b|:\d+ error "
    r"|(?<![\w-])FAIL(?:ED|URE)?(?![\w-])|^[\W\d]*[✗✖✘×❌⨯✕]\s*\S|^\s*\[-\] |^!! |^\W*Failed test "
    r"|command not found|No such file or directory|Permission denied|Segmentation fault"
    r"|core dumped|[Aa]ssertion.{0,200} failed|No space left|Something went wrong|^Killed"
    r"|^::error|unbound variable|syntax error|\(HTTP [45]\d\d\)|: not found$",
)
_WORD = r"(?i)(?<![\w/.=-])(?:{})(?![\w/=-]|\.\w)"
_WHY = (
    r"can(?:not|'t)|could(?: not|n't)|unable to|not (?:found|met|allowed|supported|permitted)"
    r"|(?:does|did)(?: not|n't)|invalid|denied|timed out|refused|rejected|exceed(?:s|ed)"
    r"|unexpected|undefined|unrecognized|illegal|forbidden|unauthorized|mismatch|no such"
    r"|out of (?:date|memory|sync|step|range|bounds)|unsupported|unresolved"
)
_MILD = r"missing|expected|unknown|must|should|require[sd]|conflicts?|not|no|timeout|assertion"
_LIKELY = re.compile(
    _WORD.format(
        rf"errors?|fail(?:s|ed|ures?|ing)?|fatal|exception|abort(?:ed|ing)|crashed|violations?|{_WHY}"
    )
)
_FAINT = re.compile(_WORD.format(rf"{_MILD}|please|issues?|problems?|out of"))
_REASON = re.compile(_WORD.format(f"{_WHY}|{_MILD}|nil|null|!==?"))
_PLACE = re.compile(
    r"(?:\w+: )?\s*[\w./@-]+\.[a-z]{1,8}: ?\d+(?::\d+)?[: -]{0,4}[^\W\d]|\s*\S+:\d+: [`'\"\[]"
)
_EXPECTED = re.compile(r"\s*Expected:")
_DIED = re.compile(r"line \d+: +\d+ (?:Abort|Segmentation|Bus error|Illegal|Floating)")
FAILED_TEST = re.compile(r"[✗✘✖×✕]|\[-\]|\bFAIL(?:ED)?\b")
WARNING = re.compile(rf"(?i:\bwarn(?:ing)?\b[\]: ])|(?:{WARNING_ABROAD})[:：]")

# Error words that are not about an error: a passing test, a warning, a retry, an echo, a zero.
_HARMLESS = pattern(
    "harmless",
    r"^\W*(?:[✓✔√]|\[\+\]|ok\b|PASS|Passed|SKIP|XFAIL)"
    r"|\.\.\. ?(?:ok|skipped|ignored|expected fail)|\b(?:PASSED|XFAIL|SKIPPED)\b"
    r"|^\++ ?[a-z\[]|^\$ |^\W*(?:[Cc]hecking|Downloading|Downloaded|Compiling|Installing"
    rf"|[Cc]opying|[Cc]reating)\b|{WARNING.pattern}"
    r"|(?i:\bdeprecat|\bretrying\b|\bwill retry|\(ignored\)|\bnon-fatal)"
    r"|\b(?:note(?!: \S+ error:)|DEBUG|debug|hint)[:\] ]|^\s*[\w ]+: 0$",
)
_NONE = re.compile(
    r"(?i)\b(?:0|no|zero|without) (?:\w+ )?(?:errors?|fail\w*|problems|issues)\b"
    r"|\b(?:allow|ignor|continu)\w*[ -](?:on[ -])?(?:errors?|failures?)\b|\b0 rejected"
    r"|\b(?:errors?|fail\w*) ?[:=] ?(?:0|none|false|null)\b"
)

# One program's report that another failed. It shows where to look, but is not the cause.
_RELAY = pattern(
    "relay",
    r"[Ee]xit(?:ed|ing)?(?: with)?(?: exit| error)?(?: code| status| with):? \(?\d+\W*$"
    r"|non-zero exit|returned \d+ exit status"
    r"|failed with (?:exit )?code|marked build as failure|^Finished: |^The command \""
    r"|(?i:\b(?:found|encountered|with|generated|have) '?\d+'? (?:\w+ )?"
    r"(?:errors?|failures?|problems?"
    r"|violations?)|\bpassed:? \d+, failed|\b\d+ (?:\w+ )?passed, \d+ failed"
    r"|\b\d+ failed, \d+ passed)"
    r"|^\s+at \S",
)
_POINTER = re.compile(
    r"(?i)\b(?:see|check|visit|refer to|found in|read|get help|more info\w*|for details)\b.{0,80}"
    r"(?:https?://|\.log\b|\babove\b|\blogs?\b)"
)
_FILLER = frozenset(
    """a an the of in to at on for and or due with some one more all following previous above below
    there was were is are has have had been it this these while during because we you your
    error errors err fail fails failed failing failure failures fatal abort aborted aborting
    problem problems issue issues warning warnings violation violations exception something went
    wrong oops unexpected unhandled uncaught severe critical info message
    test tests suite suites subtests spec specs case cases build builds check checks command
    commands process job step task script target run running ran result results status code exit
    exited exiting execution compilation validation request response summary report details
    found encountered occurred detected identified processing completed finished done total
    passed skipped executed out ms sec seconds""".split()  # noqa: SIM905
)
_NAME = re.compile(r"\S*[\w)\]][./_\\:]+[\w(\[]\S*")  # a path, a place or an identifier


def weight(text: str, flagged: bool = False, *, closing: bool = False) -> int:
    """`flagged`: the CI system marked it. `closing`: it is among the step's last words."""
    text = _NONE.sub("", text[:300])
    strong = flagged or _STRONG.search(text)
    likely = strong or _LIKELY.search(text) or _PLACE.match(text) or _EXPECTED.match(text)
    if not (likely or _FAINT.search(text)) or EXIT.search(text):
        return 0
    harmless = None if flagged else _HARMLESS.search(text)
    if harmless and not (isinstance(strong, re.Match) and strong.start() < harmless.start()):
        return 0
    if is_relay(text) or is_vague(text) or (not strong and _POINTER.search(text)):
        return FAINT
    if _DIED.search(text):  # the shell's remark on a program that may have said why itself
        return LIKELY
    return STRONG if strong else LIKELY if likely or (closing and is_sentence(text)) else FAINT


def is_error(text: str) -> bool:
    """Whether it is marked as one, however little it says."""
    return bool(_STRONG.search(_NONE.sub("", text[:300])))


def is_harmless(text: str) -> bool:
    return bool(_HARMLESS.search(text[:300]))


def is_relay(text: str) -> bool:
    return bool(_RELAY.search(text) or EXIT.search(text))


def is_pointer(text: str) -> bool:
    """It sends the reader elsewhere."""
    return bool(_POINTER.search(text))


def is_vague(text: str) -> bool:
    """It could be said of any failure: "There were 2 failing tests"."""
    return all(
        word in _FILLER for word in re.findall(r"(?<!\w)[^\W\d_][^\W_]+", text[:300].lower())
    )


def only_names(text: str) -> bool:
    """It says what failed, or where, but not why: "FAIL tests/cart"."""
    return is_vague(_NAME.sub("", text[:300]))


def names_in(text: str) -> list[str]:
    return [name.strip("()[]'\"`,:") for name in _NAME.findall(text[:300])]


def has_reason(text: str) -> bool:
    return bool(_REASON.search(text[:300]))


def is_sentence(text: str) -> bool:
    return len(re.findall(r"(?<!\S)[^\W\d_]+[,.:!]?(?!\S)", text[:300])) >= 4
