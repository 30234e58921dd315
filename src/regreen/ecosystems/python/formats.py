"""Python's test runners, linters, type checkers and installers."""

# ruff: noqa: RUF001  (tools print these look-alike characters)

import re
from collections import defaultdict, deque
from collections.abc import Sequence
from dataclasses import replace

from regreen.ecosystems.format import EXCEPTION, PATH, Format, Hit, Output, Rows

_PY = rf"(?P<file>{PATH}(?:(?<=\.py)|(?<=\.pyi)|(?<=\.ipynb)))"
_CELL = r"(?::cell \d+)?"
_RULE = r"(?P<rule>[A-Z]{1,5}\d{3,4}|invalid-syntax|SyntaxError):?(?: \[\*\])?"
_RUFF_SUMMARY = ("\nFound ", "ruff")
_TEST_PLACE = r"((?:[^\s:]*[/\\_.-])?(?:tests?|specs?)(?:[_.-][\w.-]*)?\.py):\d+:"

FORMATS = (
    Format(
        "pytest",
        "test",
        ("_ ",),
        r"_+ (?!_ |summary _|coverage: )(?:ERROR (?:at \w+ of|collecting) |\[doctest\] )?"
        r"(?P<test>\S.*?) _+$",
        extent="end",
        end=r"_+ (?!_ )\S.* _+$|={3,} .* ={3,}$|-+ (?:generated xml|coverage:)|\d+ failed.* in \d",
        reach=20_000,
        needs=("= FAILURES =", "= ERRORS =", "\nE   "),
        stack_above=True,
    ),
    Format(
        "pytest",
        "test",
        ("FAILED ", "ERROR ", "SUBFAIL"),
        r"(?:\[gw\d+\] (?:\[ *\d+%\] )?)?(?:FAILED|ERROR|SUBFAIL\w*(?:\(.*?\)|\[.*?\])?) "
        r"(?P<test>[^\s:]+\.\w+::[^\[\n]+?(?:\[.*?\])?|[\w./-]+\.(?:py|ipynb"
        r"|rst))(?: - (?P<message>.*))?$",
        extent="line",
        recap=True,
        same_names=True,
    ),
    Format(
        "pytest",
        "test",
        (" FAILED", " ERROR"),
        r"(?P<test>[^\s:]+\.py::\S.*?) (?:<- \S+ )?(?:FAILED|ERROR)(?: +\[ *\d+%\])?$",
        extent="line",
        recap=True,
        same_names=True,
    ),
    Format(
        "pytest",
        "test",
        ("ImportError while loading conftest",),
        r"ImportError while loading conftest '(?P<file>.+)'",
        extent="paragraph",
        stack_above=True,
    ),
    Format(
        "unittest",
        "test",
        ("FAIL: ", "ERROR: "),
        r"={30,}\n(?:FAIL|ERROR)(?: \[[\d.]+s\])?: "
        # A module that cannot be imported is reported as a test of the loader's own class.
        r"(?:(?P<test>\S+) \((?:[\w.]+\._FailedTest[\w.]*|(?P<suite>[\w.]+))\).*|(?P<title>.+))$",
        above=1,
        extent="end",
        end=r"={30,}$|Ran \d+ tests? in ",
    ),
    Format(
        "ruff",
        "lint",
        ("--> ",),
        rf"(?:{_RULE}|unformatted:) (?P<message>.+)\n *--> {_PY}{_CELL}:(?P<line>\d+)",
        above=1,
        extent="paragraph",
    ),
    Format(
        "ruff",
        "lint",
        (".py:", ".pyi:", ".ipynb:"),
        rf"(?:::error title=[Rr]uff.*?::)?{_PY}{_CELL}:(?P<line>\d+):\d+: {_RULE} "
        r"(?P<message>.+?)(?:%0A.*)?$",
        needs=_RUFF_SUMMARY,
    ),
    Format("ruff", "lint", ("Would reformat: ",), r"(?P<message>Would reformat): (?P<file>.+)"),
    Format(
        "pylint",
        "lint",
        (".py:",),
        rf"{_PY}:(?P<line>\d+):\d+: (?P<rule>[CRWEF]\d{{4}}): (?P<message>.+)",
    ),
    Format("flake8", "lint", (".py:",), rf"{_PY}:(?P<line>\d+):\d+: {_RULE} (?P<message>.+)"),
    Format("black", "lint", ("would reformat ",), r"(?P<message>would reformat) (?P<file>.+)"),
    Format(
        "isort",
        "lint",
        ("Imports are incorrectly",),
        r"ERROR: (?P<file>.+?) (?P<message>Imports are incorrectly sorted.*)",
    ),
    Format(
        "mypy",
        "lint",
        (": error: ",),
        rf"{_PY}:(?P<line>\d+)(?::\d+)*: error: "
        # With `pretty`, the message wraps until its code.
        r"(?P<message>(?:.*[^\]\n]\n(?=\S)(?!\S+:\d)){1,5}.*\[[a-z-]+\]$|.+)",
        extent="end",
        end=r"(?! |\S+: note: )",
    ),
    Format(
        "pyright",
        "lint",
        (" - error: ",),
        rf" *{_PY}:(?P<line>\d+):\d+ - error: (?P<message>.+)",
    ),
    Format(
        "python",
        "inconclusive",
        ("Traceback (most recent call last):",),
        r".*Traceback \(most recent call last\):(?=\n +File )",
        extent="end",
        end=r"(?! |$|Traceback \(|During handling|The above exception|[\w.]+(?:Error|Exception)\b"
        r"|[a-z_][\w.]*\.[A-Z]\w*(?::|$)|Exception\b|[A-Z][a-z]+[A-Z]\w+(?::|$))",
        loose=True,
        fatal=r".*\n.*in <module>$",
    ),
    Format(
        "pip",
        "dependency",
        (
            "ERROR: Cannot install",
            "Could not find a version",
            "ERROR: Could not install",
            "requires a different Python",
            "ERROR: THESE PACKAGES DO NOT MATCH",
        ),
        r" *(?:ERROR: |(?=Could not find a version))(?P<message>.+?)(?: \(from versions: .*)?$",
        extent="end",
        end=r"To fix this|\[notice\]|(?! |$|The conflict|ERROR: |No matching)",
        reach=30,
    ),
    Format(
        "uv",
        "dependency",
        ("No solution found when", "needs to be updated, but", "× Failed to "),
        r" *(?:error:|×) (?:No solution found when .*\n +(?:cause:|╰─▶) )?(?P<message>.+)",
    ),
)


def _with_node_ids(view: Rows, hits: list[Hit]) -> list[Hit]:
    """pytest heads a section `Class.test`; only its summary has the id that selects the test."""
    recaps = {hit.test: hit for hit in hits if hit.tool == "pytest" and hit.form.recap and hit.test}
    ids: dict[str, deque[str]] = defaultdict(deque)
    for test in recaps:
        ids[test.split("::", 1)[-1].replace("::", ".")].append(test)
    named = []
    for hit in hits:
        if hit.tool == "pytest" and hit.test and not hit.form.recap:
            known = ids[hit.test.replace("::", ".")]
            node = known[0] if known else _guessed_id(view, hit.test, hit.rows)
            known.rotate(-1)
            hit = replace(hit, test=node, file=node.split("::")[0] if ".py" in node else None)
        elif hit.tool == "pytest" and hit.test:
            hit = replace(recaps[hit.test], file=hit.test.split("::")[0])
        named.append(hit)
    return named


def _guessed_id(view: Rows, title: str, rows: range) -> str:
    places = (re.match(_TEST_PLACE, view.bare[row], re.I) for row in rows)
    file = next((place[1] for place in places if place and "-packages" not in place[1]), None)
    name, bracket, parameters = title.partition("[")
    if not file or "/" in name or name.endswith(".py"):
        return title
    return f"{file}::{name.replace('.', '::')}{bracket}{parameters}"


def _exception_row(lines: Sequence[str]) -> int | None:
    explained = [i for i, line in enumerate(lines) if line.startswith("E  ")]
    if explained:  # pytest: the last run of E lines is the exception that ended the test
        run = [explained.pop()]
        while explained and run[0] - explained[-1] <= 2:
            run.insert(0, explained.pop())
        return next((i for i in run if re.match(EXCEPTION, lines[i][1:])), run[0])
    if frames := [i for i, line in enumerate(lines) if line.startswith('  File "')]:
        after = range(frames[-1] + 1, len(lines))
        return next((i for i in after if lines[i][:1].strip()), frames[-1])
    return None


OUTPUT = Output(
    refine=_with_node_ids,
    message_row=_exception_row,
    markers=("= FAILURES =", "= ERRORS =", "\nE   ", "short test summary", "Traceback (most"),
    gutter=r"E  ",
    captured=r"-+ (?:Captured|>> begin captured)",
    tests_begin=r"test session starts|^[.EFsx]+(?:$|Traceback|\s+\[)| \.\.\. ",
    harmless=r"^\W*(?:Collecting|Requirement already)\b",
    relay=r"InvocationError|commands failed|evaluation failed",
    totals=r"=* ?\d+ (?:x?passed|x?failed|errors?|skipped|deselected)\b.* in [\d.]+ ?s"
    r"|Ran \d+ tests? in |(?:FAILED|OK) \((?:[\w ]+=)?\d",
    success=r"All checks passed|Success: no issues",
    suffixes=r"py[ix]?",
    frames=(r'File "(?P<path>[^"]+)", line (?P<line>\d{1,9})(?:,? in (?P<symbol>\S+))?',),
    stack_above=r'  File "|E   ',
    foreign=r"(?:site|dist)-packages|/lib/(?:python|pypy)[\d.]*/",
    comparisons=(
        r"^(?:E +|E? *AssertionError: )assert (?P<actual>.+?) (?:==|is) (?P<expected>.+)$",
        r"^(?:E +)?AssertionError: (?:\w+ differ: )?(?P<actual>.+?) != (?P<expected>.+)$",
    ),
    statement=r"\s+(?=self\.assert)",
    transient={"network": r"ReadTimeoutError", "out of memory": r"CUDA(?: error:)? out of memory"},
    unreachable=r"\(from versions: none\)",
    messages={
        "dependency": r"ModuleNotFoundError|version solving failed|Failed building wheel"
        r"|No matching distrib"
    },
    commands={
        "lint": r"mypy",
        "test": r"\btox\b|\bnox\b",
        "dependency": r"\b(?:pip3?|poetry|uv) (?:install|sync)",
    },
    runtimes={
        "python": r"(?:Successfully set up \w+ \(|^platform \w+ -- Python |^Python )"
        r"(\d+\.\d+[\w.]*)"
    },
    set_up=r"Successfully set up ",
)
