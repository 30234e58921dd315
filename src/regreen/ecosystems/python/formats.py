"""Python's test runners, linters, type checkers and installers."""

# ruff: noqa: RUF001  (tools print these look-alike characters)

import re
from collections import defaultdict, deque
from collections.abc import Sequence
from dataclasses import replace
from posixpath import commonprefix

from regreen.ecosystems.format import EXCEPTION, PATH, Format, Hit, Output, Rows

_PY = rf"(?P<file>{PATH}(?:(?<=\.py)|(?<=\.pyi)|(?<=\.ipynb)))"
_CELL = r"(?::cell \d+)?"
_RULE = r"(?P<rule>[A-Z]{1,5}\d{3,4}|invalid-syntax|SyntaxError):?(?: \[\*\])?"
_RUFF_SUMMARY = ("\nFound ", "ruff")
_TEST_PLACE = r"((?:[^\s:]*[/\\_.-])?(?:tests?|specs?)(?:[_.-][\w.-]*)?\.py):\d+:"
_RUNNING_THREAD = r"Current thread 0x|Stack \(most recent|~+ Stack of MainThread"
_TEST_FRAME = r'  File "((?!.*-packages).+)", line \d+,? in (test\w*)$'
_GROUP_MEMBER = r" {4,}\| (?!\w*ExceptionGroup|Traceback)[\w.]+(?::|$)"
_EXPLAINED = (
    r"^E +(?:((?:At index \d+ diff:|(?:Left|Right) contains) .*(?:(?<=:)\nE .*)?)"
    r"|Differing items:\nE +(.*))"
)
_AROUND = 24  # characters on each side of a difference
_DIED = Format("pytest", "test")

FORMATS = (
    Format(
        "pytest",
        "test",
        ("crashed while running",),
        r"_+ \S+ _+\n\[gw.*\n(?P<message>worker '\w+' crashed) while running '(?P<test>.+)'",
        above=2,
        extent="line",
    ),
    Format(
        "pytest",
        "test",
        ("_ ",),
        r"_+ (?!_ |summary _|coverage: )(?:ERROR (?:at \w+ of|collecting) |\[doctest\] )?"
        r"(?P<test>\S.*?)(?: (?:\[[^][]*\] )?\((?:<subtest>|\w+=.*)\))? _+$",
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
        end=r" *\[end of output\]|(?! |$|Traceback \(|During handling|The above exception"
        r"|[\w.]+(?:Error|Exception)\b"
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
    Format(
        "python",
        "inconclusive",
        ("Fatal Python error: ", "Windows fatal exception: "),
        r".*?(?P<message>(?:Fatal Python error|Windows fatal exception): .+)",
        extent="end",
        end=r"(?! |$|Thread 0x|Current thread|Stack \(|<Cannot|Python runtime state)",
        reach=3000,
        loose=True,
    ),
    Format(
        "pytest",
        "test",
        ("+ Timeout +",),
        r".*?\++ (?P<message>Timeout) \++$(?=\n+[~ ])",
        extent="end",
        end=r".*\+ Timeout \+",
        reach=3000,
    ),
)


def _refine(view: Rows, hits: list[Hit]) -> list[Hit]:
    hits = _with_node_ids(view, hits)
    hits = [_with_running_thread(view, hit, hits) for hit in hits]
    # pytest prints errors before failures, but a teardown often fails because its test did.
    return sorted(hits, key=lambda hit: "_ ERROR at teardown of " in view.bare[hit.rows.start])


def _with_running_thread(view: Rows, hit: Hit, hits: list[Hit]) -> Hit:
    """A crash or a time-out dumps every thread's stack, and only one of them is the test's."""
    if hit.tool not in ("python", "pytest") or hit.test or not hit.message:
        return hit
    heads = [row for row in hit.rows if re.match(_RUNNING_THREAD, view.bare[row])]
    if not heads:
        return hit
    ends = (row for row in range(heads[0] + 1, hit.rows.stop) if view.bare[row][:1] != " ")
    stack = range(heads[0], next(ends, hit.rows.stop))
    frames = [found for row in stack if (found := re.match(_TEST_FRAME, view.bare[row]))]
    if not frames:
        return replace(hit, stack=stack)
    file, name = frames[-1].groups()
    same = (h for h in hits if h.test and h.test.partition("[")[0].endswith(f"::{name}"))
    known = next(same, replace(hit, test=name, file=file))
    return replace(hit, form=_DIED, test=known.test, file=known.file, stack=stack)


def _with_node_ids(view: Rows, hits: list[Hit]) -> list[Hit]:
    """pytest heads a section `Class.test`; only its summary has the id that selects the test."""
    recaps = {hit.test: hit for hit in hits if hit.tool == "pytest" and hit.form.recap and hit.test}
    ids: dict[str, deque[str]] = defaultdict(deque)
    for test in recaps:
        ids[test.split("::", 1)[-1].replace("::", ".")].append(test)
    named = []
    for hit in hits:
        if hit.tool == "pytest" and hit.test and not hit.form.recap:
            known = deque([hit.test]) if ".py::" in hit.test else ids[hit.test.replace("::", ".")]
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
    if any("Exception Group Traceback" in line for line in lines):  # its first member
        members = (i for i, line in enumerate(lines) if re.match(_GROUP_MEMBER, line))
        if (first := next(members, None)) is not None:
            return first
    explained = [i for i, line in enumerate(lines) if line.startswith("E  ")]
    if explained:  # pytest: the last run of E lines is the exception that ended the test
        run = [explained.pop()]
        while explained and run[0] - explained[-1] <= 2:
            run.insert(0, explained.pop())
        return next((i for i in run if re.match(EXCEPTION, lines[i][1:])), run[0])
    if frames := [i for i, line in enumerate(lines) if re.match(' +File "', line)]:
        depth = lines[frames[-1]].index("F") - 1
        after = range(frames[-1] + 1, len(lines))
        return next((i for i in after if lines[i][:depth].strip()), frames[-1])
    if lines and "[doctest]" in lines[0]:
        verdicts = (re.match("Expected|Differences|UNEXP", line) for line in lines)
        return next((i for i, verdict in enumerate(verdicts) if verdict), None)
    return None


def _difference(excerpt: str) -> str | None:
    """pytest's explanation of `==`. In its diff, `+` marks the left side."""
    if said := re.search(_EXPLAINED, excerpt, re.M):
        return re.sub(r"\nE +", " ", said[1] or said[2])
    left, right = (
        re.search(rf"^E +{mark} (.*?)(?:\.\.\.)?$", excerpt, re.M) for mark in (r"\+", "-")
    )
    if left and right:
        start = max(0, len(commonprefix([left[1], right[1]])) - _AROUND)
        return " != ".join(repr(side[1][start : start + 2 * _AROUND]) for side in (left, right))
    if line := left or right:
        return f"the {'left' if left else 'right'} has {line[1][: 2 * _AROUND]!r}"
    return "pytest cut that out, and shows it with -vv" if "use '-vv'" in excerpt else None


OUTPUT = Output(
    refine=_refine,
    message_row=_exception_row,
    difference=_difference,
    markers=("= FAILURES =", "= ERRORS =", "\nE   ", "short test summary", "Traceback (most"),
    gutter=r"E  | +\| (?=\w)",
    captured=r"-+ (?:Captured|>> begin captured)",
    tests_begin=r"test session starts|^[.EFsx]+(?:$|Traceback|\s+\[)| \.\.\. ",
    harmless=r"^\W*(?:Collecting|Requirement already)\b",
    relay=r"InvocationError|commands failed|evaluation failed"
    r"|Fatal Python error: Aborted|subprocess-exited-with-error"
    r"|did not run successfully|^nox > (?:Command|Session) .* failed|: (?:FAIL code|exit) \d",
    totals=r"=* ?\d+ (?:x?passed|x?failed|errors?|skipped|deselected)\b.* in [\d.]+ ?s"
    r"|Ran \d+ tests? in |(?:FAILED|OK) \((?:[\w ]+=)?\d",
    success=r"All checks passed|Success: no issues",
    suffixes=r"py[ix]?",
    frames=(r'File "(?P<path>[^"]+)", line (?P<line>\d{1,9})(?:,? in (?P<symbol>\S+))?',),
    stack_above=r' +File "[^"]*", line \d+(?:,|$)|E   ',
    chained=r"\s*The above exception was the direct cause",
    package_home=r".*/(?:site|dist)-packages/",
    foreign_frame=r'  File ".*/lib/python.*", line \d+ in ',
    started=(
        r"(?P<test>[^\s:]+\.py::\S+)(?: (?!PASS|FAIL|SKIP|XFAIL|XPASS|ERROR|RERUN).*)?$",
        r"(?P<file>[^\s:]+\.py)(?: [.sxXFE]*)?$(?!\n\S+\.py$)",
        r"\w+ \((?P<test>[\w.]+)\)(?:\n.*)? \.\.\.(?! (?:ok|FAIL|ERROR|skipped|expected))",
    ),
    echo=r"\S+: commands\S*> |nox > (?!Command|Session)",
    foreign=r"(?:site|dist)-packages|/lib/(?:python|pypy)[\d.]*/|/bin/(?:py\.?test|coverage)$",
    comparisons=(
        r"^Expected:\n +(?P<expected>.+)\n(?: .*\n)*Got:\n +(?P<actual>.+)",
        r"^(?:E +|E? *AssertionError: )assert (?P<actual>.+?) == (?P<expected>.+)$",
        r"^(?:E +|E? *AssertionError: )assert (?P<actual>.+?) is (?P<expected>.+)$",
        r"^(?:E +)?AssertionError: (?!.* is not (?:true|false) : )(?:\w+ differ: )?"
        r"(?P<actual>.+?) != (?P<expected>.+)$",
    ),
    statement=r"\s+(?=self\.assert)",
    transient={"network": r"ReadTimeoutError", "out of memory": r"CUDA(?: error:)? out of memory"},
    unreachable=r"\(from versions: none\)",
    messages={
        "dependency": r"ModuleNotFoundError|version solving failed|Failed building wheel"
        r"|No matching distrib|generating package metadata"
    },
    commands={
        "lint": r"mypy|pyright|ruff|flake8|\bblack\b|isort|bandit",
        "test": r"\btox\b|\bnox\b",
        "dependency": r"\b(?:pip3?|poetry|uv) (?:install|sync|lock)|\bconda (?:install|create|env)",
        "build": r"sphinx|mkdocs|cibuildwheel",
    },
    runtimes={
        "python": r"(?:Successfully set up \w+ \(|^platform \w+ -- Python |^Python )"
        r"(\d+\.\d+[\w.]*)"
    },
    installs={
        "Successfully installed ": r" (?P<name>[\w.-]+)-(?P<version>\d[\w.+!]*)(?= |$)",
        "Successfully uninstalled ": r"(?P<gone> )(?P<name>[\w.-]+)-(?P<version>\d[\w.+!]*)$",
        "Requirement already satisfied: ": r"ed: (?P<name>[\w.-]++).* \((?P<version>\d[\w.+!]*)\)$",
        # uv's changes, and the list that tox prints
        "==": r"(?:^ (?:\+|(?P<gone>-)) |^\S+(?: installed)?: (?=\S+$)|(?<=\w),)"
        r"(?P<name>[\w.-]+)==(?P<version>[\w.+!]++)(?=,|$)",
        " Installing ": r"[-•] Installing (?P<name>[\w.-]+) \((?P<version>\d[\w.+!]*)\)",
        " -> ": r"[-•] (?:Updat|Downgrad)ing (?P<name>[\w.-]+) \(\S+ -> (?P<version>\d[\w.+!]*)\)",
    },
    set_up=r"Successfully set up ",
)
