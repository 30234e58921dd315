"""Ruby, PHP, .NET and Elixir, and checks that belong to no one language."""

from regreen.ecosystems.format import PATH, Format

FORMATS = (
    Format(
        "rspec",
        "test",
        (") ",),
        r" +\d+\) (?P<test>.+)\n +(?:Failure/Error:|Got \d+ failures)",
        message=r"Failure/Error: ?(?:\n +)?(?P<message>.+)",
    ),
    Format(
        "minitest",
        "test",
        ("Failure:", "Error:"),
        r"(?: +\d+\) )?(?:Failure|Error):\n(?P<test>\S.*?#.+?)"
        r"(?: \[(?P<file>.+):(?P<line>\d+)\])?:$",
        extent="paragraph",
    ),
    Format(
        "phpunit",
        "test",
        ("::",),
        r"\d+\) (?P<test>[\w\\]+::\w+(?: with data set (?:#\d+|\".*?\"))?).*",
        extent="end",
        end=r"\d+\) [\w\\]+::|FAILURES!|ERRORS!|--$",
        reach=80,
        needs=("FAILURES!", "ERRORS!"),
    ),
    Format(
        "dotnet test",
        "test",
        ("Failed ",),
        r" *Failed +(?P<test>.+?)(?: \[[^\]\n]+\])?\n *Error Message:$",
        extent="end",
        end=r" *(?:Failed|Passed|Skipped)!? |$",
    ),
    Format(
        "dotnet",
        "build",
        ("): error ",),
        r" *(?P<file>\S.*?)\((?P<line>\d+)(?:,\d+)*\): error (?P<rule>[A-Z]+\d+): "
        r"(?P<message>.+?)(?: \[\S+proj\S*\])?$",
    ),
    Format(
        "exunit",
        "test",
        (") test ", ") doctest "),
        r" +\d+\) (?P<test>(?:doc)?test .+ \(.+\))\n +\S+\.exs:\d+$",
    ),
    Format(
        "tap",
        "test",
        ("not ok ",),
        r" *not ok \d+ (?:- )?(?P<test>(?:(?! # (?:TODO|SKIP)).)+)$"
        r"(?!\n +---\n(?: +\w+: .*\n){1,3} +failureType: 'subtestsFailed)",
        extent="end",
        end=r"(?! |#)| *(?:not )?ok \d",
        reach=40,
    ),
    Format(
        "codespell",
        "lint",
        (" ==> ",),
        rf"(?P<file>{PATH}):(?P<line>\d+): (?P<message>\S+ ==> .+)",
    ),
    Format(
        "typos",
        "lint",
        ("` should be `",),
        r"error: (?P<message>`.+` should be .+)\n *(?:-->|╭▸) (?P<file>[^:\n]+)(?::(?P<line>\d+))?",
    ),
    Format(
        "cspell",
        "lint",
        (" - Unknown word", " - Forbidden word", " - Misspelled word"),
        rf"(?P<file>{PATH}):(?P<line>\d+):\d+ +- (?P<message>.+)",
    ),
    Format(
        "shellcheck",
        "lint",
        (" line ",),
        r"In (?P<file>.+) line (?P<line>\d+):\n.*\n\s*\^-*\^? (?P<message>SC\d+.+)",
        extent="paragraph",
    ),
    Format(
        "pre-commit",
        "lint",
        (".Failed",),
        r".*\.Failed\n- (?P<message>hook id: \S+)$",
        extent="end",
        end=r".*\.{3}(?:\(no files to check\))?(?:Failed|Passed|Skipped)$"
        r"|pre-commit hook\(s\) made",
    ),
    Format(
        "diff",
        "lint",
        ("diff --git ",),
        r"diff --git a/.+ b/(?P<file>.+)$",
        extent="end",
        end=r"(?![ +@\\-]|$|index |new |old |deleted |similarity |rename |Binary )",
        says="The file differs from what is committed",
        loose=True,
    ),
    Format(
        "compiler",
        "build",
        (" error:", " Error:", ": error "),
        rf"(?P<file>{PATH})(?<=[a-z]):(?P<line>\d+):(?:\d+:)? (?:fatal )?[Ee]rror\b:? ?"
        r"(?P<message>.+)?",
        extent="end",
        end=r"(?! |\d+ \||.{0,200}\n *[~ ]*\^)",
        reach=25,
    ),
    Format(
        "warning",  # blamed only where a step failed with nothing worse to show
        "inconclusive",
        (": warning",),
        rf"(?P<file>{PATH}):(?P<line>\d+):(?:\d+:)? warning:? (?P<message>.+)",
        loose=True,
    ),
)
