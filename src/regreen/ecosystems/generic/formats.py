"""Docker, git, make, and checks that belong to no one language."""

# ruff: noqa: RUF001  (tools print these look-alike characters)

from regreen.ecosystems.format import ERROR, ERROR_ABROAD, ERROR_HINTS, PATH, Format, Output

FORMATS = (
    Format(
        "docker",
        "build",
        ("failed to solve", "returned a non-zero code"),
        r"(?:buildx failed with: )?(?:ERROR: |error: )?(?:failed to build: )?"
        r"(?P<message>(?:failed to solve|The command '.*' returned a non-zero code).+)",
        loose=True,
        wraps=True,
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
        "coverage",
        "test",
        ("not met", "does not meet", "is less than", "is below", "not reached", "expected minimum"),
        r"(?=.*(?i:coverage|covered ratio)\b)(?=.*\d)(?!.*[✓✔])(?P<message>.+)",
        extent="line",
        loose=True,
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
        wraps=True,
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
        "diff",
        "lint",
        ("\tmodified:   ",),
        r"\tmodified: +(?P<file>\S+)",
        extent="line",
        says="The file differs from what is committed",
        needs=("Changes not staged for commit",),
        loose=True,
    ),
    Format(
        "compiler",
        "build",
        (*ERROR_HINTS, " Error:", ": error "),
        rf"(?P<file>{PATH})(?<=[a-z]):(?P<line>\d+):(?:\d+:)? (?:{ERROR}|[Ee]rror\b) ?"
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

OUTPUT = Output(
    prefix=r"#\d+ \d+\.\d+(?: |(?=\n))|[a-z][\w.-]*[_-]\d+ ++\| ?",  # docker buildx and compose
    markers=("not ok ",),
    error=r"^E: |^curl: \(\d|\d: \*\*\* |^CONFLICT \(",
    harmless=r"^\W*(?:Get:\d|Unpacking|Setting up|Selecting|Preparing to|inflating"
    r"|new (?:branch|tag))\b",
    relay=rf"make(?:\[\d+\])?: \*\*\* .*(?:Error|{ERROR_ABROAD}) \d"
    r"|recipe for target|Waiting for unfin|(?:Leav|Enter)ing directory"
    r"|\*\* [A-Z ]+ FAILED \*\*|Build did NOT complete",
    target=r"(?<=[\[ ])[\w-]+(?=\] Error \d)",
    remark=r"- (?:hook id|duration|exit code): ",
    closings={"build": r"Build did NOT complete"},
    tally=r".{1,80}\.{5}Failed$",
    suffixes=r"swift|sh|lua|pl|pm|hs|dart|ya?ml|toml|json|md|rst|css|ps1",
    frames=(
        r"(?:(?:\bat|❯) (?:async |new )?(?P<symbol>[^\s(]+) \(?|(?<![\w@./\\~+:-]))(?:file://)?"
        r"(?P<path>(?:[A-Za-z]:)?[\w@./\\~+-]+\.(?:SUFFIXES))(?::line |: line |:)(?P<line>\d{1,9})"
        r"(?:: in (?P<function>\S+))?",
    ),
    comparisons=(
        r"^\s*[Ee]xpected(?: \w+)? ?: +(?P<expected>.+)\n"
        r"\s*(?:Received|[Aa]ctual|got)(?: \w+)? *: +(?P<actual>.+?),?$",
    ),
    transient={
        "runner lost": r"Cannot connect to the Docker daemon",
        "network": r"remote end hung up unexpectedly|early EOF|RPC failed|Hash Sum mismatch"
        r"|Failed to fetch some objects",
    },
    messages={
        "config": r"dubious ownership",
        "dependency": r"Unable to locate package|unmet dependencies",
    },
    commands={
        "lint": r"typos|pre-commit|git diff|git status|shellcheck|lychee",
        "test": r"\bmake check\b",
        "dependency": r"\bapt-get install",
        "build": r"\bmake\b|docker",
    },
)
