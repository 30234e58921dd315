"""Facts that a failure's own lines state: its message, its frames, expected and actual values."""

# ruff: noqa: RUF001  (tools print these look-alike characters)

import re
from collections.abc import Sequence
from pathlib import PurePosixPath

from regreen.evidence import Location

_EXCEPTION = re.compile(
    r"\s*(?:Uncaught |Caused by: |\*\* \()?[\w.$:]*(?:Error|Exception|Failure|Exit|Interrupt)\b"
    r"(?: \[\w+\])?(?:[:)]|$| at )"
)
_CAPTURED = re.compile(r"-+ (?:Captured|>> begin captured)")
_RULER = re.compile(r"[\W_]*$|\s*(?:Error Message|Message|FAILED|Caused an ERROR):?$")

_PLACE_ONLY = re.compile(r"\.\w+:\d+\]:$|^\s*\S+\.\w+:\d+$")

_EXTENSION = (
    r"\.(?:py[ix]?|[cm]?[jt]sx?|vue|svelte|go|rs|rb|php|java|kts?|scala|groovy|cs|fs|swift|exs?"
    r"|erl|[ch](?:pp|xx|c|h)?|mm?|sh|lua|pl|pm|hs|dart|coffee|ya?ml|toml|json|md|rst|css|ps1)"
)
_FRAME = re.compile(
    r'File "(?P<py>[^"]+)", line (?P<py_line>\d{1,9})(?:,? in (?P<py_symbol>\S+))?'
    r"|(?:\bat |^ +)(?:\S+/)?(?P<jvm>[\w$.]+)\.(?P<method>[^.(]+)"
    r"\((?P<source>[\w$]+\.\w+):(?P<jvm_line>\d{1,9})\)"
    r"|(?:(?:\bat|❯) (?:async |new )?(?P<symbol>[^\s(]+) \(?|(?<![\w@./\\~+:-]))(?:file://)?"
    rf"(?P<path>(?:[A-Za-z]:)?[\w@./\\~+-]+{_EXTENSION})(?::line |: line |:)(?P<line>\d{{1,9}})"
    r"(?:: in (?P<function>\S+))?"
)
_FOREIGN = re.compile(
    r"(?:site|dist)-packages|node_modules|^node:|^internal/|^<|/lib/(?:python|pypy)[\d.]*/"
    r"|^/rustc/|/\.cargo/|/\.rustup/|/go/pkg/mod/|/gems/|^_testmain\.go"
    r"|/(?:go|x64)/src/(?:runtime|testing|time|sync|syscall|reflect|internal/poll)/"
    r"|/vendor/|^/usr/(?:lib|include|share)/|hostedtoolcache|/_temp/|/_actions/"
    r"|\.\./(?:sysdeps|csu)/"
    r"|^(?:java|javax|jdk|sun|com/sun|kotlin|scala|junit|groovy"
    r"|org/(?:junit|gradle|testng|assertj|hamcrest|mockito|opentest4j|apache/maven))/"
)
_TEST_FILE = re.compile(r"(?i)(?:^|[/_.-])(?:tests?|specs?)(?:[/_.-]|$)|Tests?\.\w+$")

_COMPARISONS = (
    r"^(?:E +|E? *AssertionError: )assert (?P<actual>.+?) (?:==|is) (?P<expected>.+)$",
    r"^ +expected: (?:\|-\n)? *(?P<expected>.+)\n +actual: (?:\|-\n)? *(?P<actual>.+?),?$",
    r"^\s*[Ee]xpected(?: \w+)? ?: +(?P<expected>.+)\n\s*(?:Received|[Aa]ctual|got)(?: \w+)? *: +"
    r"(?P<actual>.+?),?$",
    r"^\s*actual: (?P<actual>.+?),\n\s*expected: (?P<expected>.+?),$",
    r"^\s*left: +(?P<actual>.+?),?\n\s*right: +(?P<expected>.+)",
    r"[Ee]xpected: ?<(?P<expected>.*?)> but was: ?<(?P<actual>.*)>",
    r"expected (?P<actual>.+?) to (?:be|(?:deeply |strictly )?equal) (?P<expected>.+?)(?: //.*)?$",
    r"^(?:E +)?AssertionError: (?:\w+ differ: )?(?P<actual>.+?) != (?P<expected>.+)$",
    r"^\s*(?P<actual>\S.*?) !== (?P<expected>.+)$",
    r"\bgot:? (?P<actual>.+?)[,;] (?:want|expected):? (?P<expected>.+)$",
    r"Failed asserting that (?P<actual>.+) (?:is identical to|matches expected) (?P<expected>.+)\.",
)
_STATEMENT = re.compile(
    r"^(?: *> +(?:\d+ \| *)?|\s+(?:\d+\| *)?(?=assert\b|self\.assert|(?:await )?expect\()"
    r"|\s*Failure/Error: )(\S.*)",
    re.M,
)


def message_row(lines: Sequence[str]) -> int:
    """Which of a failure's lines says what went wrong. The first line is its heading."""
    own = next((i for i, line in enumerate(lines) if _CAPTURED.match(line)), len(lines))
    lines = lines[:own]
    explained = [i for i, line in enumerate(lines) if line.startswith("E  ")]
    if explained:  # pytest: the last run of E lines is the exception that ended the test
        run = [explained.pop()]
        while explained and run[0] - explained[-1] <= 2:
            run.insert(0, explained.pop())
        return next((i for i in run if _EXCEPTION.match(lines[i][1:])), run[0])
    frames = [i for i, line in enumerate(lines) if line.startswith('  File "')]
    if frames:
        after = range(frames[-1] + 1, len(lines))
        return next((i for i in after if lines[i][:1].strip()), frames[-1])
    rest = [i for i in range(1, len(lines)) if not _RULER.match(lines[i])]
    rest = [i for i in rest if not _PLACE_ONLY.search(lines[i])]
    return next((i for i in rest[:12] if _EXCEPTION.match(lines[i])), rest[0] if rest else 0)


def frames_in(lines: Sequence[str], *, outermost_first: bool) -> list[Location]:
    """The project's own frames, nearest to the fault first."""
    found = []
    for line in lines:
        if _CAPTURED.match(line):
            break
        if (":" in line or "line" in line) and (match := _FRAME.search(line[:400])):
            found.append(_location(match))
    own = [frame for frame in found if not _FOREIGN.search(frame.path.replace("\\", "/"))]
    return list(dict.fromkeys(reversed(own) if outermost_first else own))


def _location(match: re.Match[str]) -> Location:
    if match["py"]:
        return Location(match["py"], int(match["py_line"]), match["py_symbol"])
    if match["jvm"]:
        path = "/".join([*match["jvm"].split(".")[:-1], match["source"]])
        return Location(path, int(match["jvm_line"]), match["method"])
    return Location(match["path"], int(match["line"]), match["symbol"] or match["function"])


def file_of_test(frames: Sequence[Location]) -> str | None:
    """The outermost frame whose file is named like a test's."""
    return next((frame.path for frame in reversed(frames) if is_test_file(frame.path)), None)


def is_test_file(path: str) -> bool:
    return bool(_TEST_FILE.search(base_name(path))) and not _FOREIGN.search(path)


def short_name(test: str) -> str:
    """The last word of a test's name, which every way of printing it has."""
    return re.split(r"::|[.>› ]", test.split("[")[0].strip())[-1][:80]


def base_name(path: str) -> str:
    return PurePosixPath(path.replace("\\", "/")).name


def comparison_in(text: str) -> tuple[str | None, str | None]:
    """Expected and actual. For a bare `a == b`, the right side is taken as the expected one."""
    for pattern in _COMPARISONS:
        if found := re.search(pattern, text, re.M):
            return found["expected"][:200], found["actual"][:200]
    return None, None


def statement_in(text: str) -> str | None:
    """The line of the test that failed, where the runner quotes it."""
    found = [line for line in _STATEMENT.findall(text) if not line.startswith("expect(received)")]
    asserts = [line for line in found if "assert" in line or "expect" in line]
    marked = [line for line in asserts if re.search(rf"^ *>.*{re.escape(line)}", text, re.M)]
    return (marked or asserts)[0][:200] if asserts else None
