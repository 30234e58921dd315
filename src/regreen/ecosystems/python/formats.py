"""Python's test runners, linters and type checkers."""

from regreen.ecosystems.format import PATH, Format

_PY = rf"(?P<file>{PATH}(?:(?<=\.py)|(?<=\.pyi)|(?<=\.ipynb)))"
_CELL = r"(?::cell \d+)?"
_RULE = r"(?P<rule>[A-Z]{1,5}\d{3,4}|invalid-syntax|SyntaxError):?(?: \[\*\])?"
_RUFF_SUMMARY = ("\nFound ", "ruff")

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
    ),
    Format(
        "pytest",
        "test",
        (" FAILED", " ERROR"),
        r"(?P<test>[^\s:]+\.py::\S.*?) (?:<- \S+ )?(?:FAILED|ERROR)(?: +\[ *\d+%\])?$",
        extent="line",
        recap=True,
    ),
    Format(
        "pytest",
        "test",
        ("ImportError while loading conftest",),
        r"ImportError while loading conftest '(?P<file>.+)'",
        extent="paragraph",
    ),
    Format(
        "unittest",
        "test",
        ("FAIL: ", "ERROR: "),
        r"={30,}\n(?:FAIL|ERROR)(?: \[[\d.]+s\])?: "
        r"(?:(?P<test>\S+) \((?P<suite>[\w.]+)\).*|(?P<title>.+))$",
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
    ),
)
