"""JavaScript's and TypeScript's test runners, linters, compiler and package managers."""

# ruff: noqa: RUF001  (tools print these look-alike characters)

from dataclasses import replace

from regreen.ecosystems.format import PATH, Format, Hit, Output, Rows

_NPM = r"npm (?:ERR!|error)"
_ERROR_CLASS = r"^\w*Error(?: \[\w+\])?: "  # node:test's TAP reporter leaves it out

FORMATS = (
    Format("jest", "config", ("● Validation Error",), r"● Validation Error:?$"),
    Format(
        "jest",
        "test",
        ("● ",),
        r" *● (?!Console$|Validation Warning|Deprecation Warning|.*open handle)"
        r"(?:Test suite failed to run|(?P<test>.+))$",
        extent="end",
        end=r" *● | ?(?:PASS|FAIL) |Test Suites: |Summary of all|-{5,}\|| › \d+ snapshot",
        heading=r" ?FAIL +(?:\S+ +)??(?P<file>\S+\.\w+)",
        needs=("Test Suites: ", "FAIL "),
    ),
    Format(
        "vitest",
        "test",
        (" FAIL ",),
        r" FAIL +(?:\|[^|\n]+\| +|\S.*?  )?(?P<test>(?P<file>\S+)(?: > .+)?)(?: \[ .+ \])?$",
        extent="end",
        end=r"⎯{3}| FAIL | +Test Files ",
        needs=("⎯⎯",),
    ),
    Format(
        "vitest",
        "test",
        ("Error ⎯", "Rejection ⎯", "Exception ⎯"),
        r"⎯+ (?:\w+ )?\w*(?:Error|Rejection|Exception) ⎯+$",
        extent="end",
        end=r"⎯{3}| +Test Files ",
    ),
    Format(
        "playwright",
        "test",
        (" › ",),
        r" +\d+\) (?P<test>(?:\[.+?\] › )?(?P<file>[^\s:]+):\d+:\d+ › .+?)(?: ─+)?$",
        extent="end",
        end=r" +\d+\) .* › | +\d+ (?:failed|flaky|passed)| +Retry #\d|\S",
    ),
    Format(
        "node:test",
        "test",
        ("test at ",),
        r"test at (?P<file>.+?):\d+:\d+\n✖ (?P<test>.+?)(?: \([\d.]+m?s\))?$",
        unsteady=_ERROR_CLASS,
    ),
    Format(
        "node:test",
        "test",
        ("not ok ",),
        r" *not ok \d+ - (?P<test>(?:(?! # TODO).)+)\n +---\n(?: +(?:duration_ms|type): .*\n)+"
        r" +location: '(?P<file>.+?):\d+:\d+'\n(?! +failureType: 'subtestsFailed)",
        message=r"^ +error: (?:\|-\n +)?['\"]?(?P<message>.+?)['\"]?$",
        unsteady=_ERROR_CLASS,
    ),
    Format(
        "tape",  # each line of its TAP is one assertion, under a comment that names the test
        "test",
        ("not ok ",),
        r"not ok \d+ (?!- )(?P<message>(?:(?! # (?:TODO|SKIP)).)+)\n +---\n +operator: ",
        heading=r"# (?P<test>.+)",
    ),
    Format(
        "mocha",
        "test",
        (") ",),
        r" {1,4}\d+\) (?P<test>(?:.+\n {7,}(?=\S)){0,8}.*):$",
        extent="end",
        end=r" {1,4}\d+\) |npm (?:ERR|error)|error Command|-{5,}\||={5,}|The command \"",
        reach=120,
        needs=(" failing\n",),
    ),
    Format("jasmine", "test", (") ",), r"\d+\) (?P<test>.+)\n  Message:$"),
    Format(
        "karma",
        "test",
        (" FAILED",),
        r"[A-Z][\w ]+ [\d.]+ \([^)\n]+\) (?!.*Executed \d)(?P<test>.+) FAILED$",
    ),
    Format(
        "karma",
        "test",
        ("✖ ", "✗ "),
        r" {2,}[✖✗] (?P<test>.+)\n +[A-Z][\w ]+ [\d.]+ \(.+\)$",
        extent="paragraph",
        needs=("FAILED TESTS:",),
    ),
    Format(
        "tsc",
        "build",
        ("error TS",),
        r" *(?:(?P<file>\S.*?)[(:](?P<line>\d+)[,:]\d+(?:\):| -) )?"
        r"error (?P<rule>TS\d+): (?P<message>.+)",
        extent="end",
        end=r"(?! |$|\d+ )",
        reach=15,
        checks=True,
    ),
    Format(
        "eslint",
        "lint",
        ("  error  ", "  Error: "),
        r" *(?P<line>\d+):\d+ +(?:error|Error:) +(?P<message>.+)",
        extent="line",
        heading=r"(?P<file>\S*[/.]\S+)$",
    ),
    Format(
        "eslint",
        "lint",
        ("  warning  ",),
        r" *(?P<line>\d+):\d+ +warning +(?P<message>.+)",
        extent="line",
        heading=r"(?P<file>\S*[/.]\S+)$",
        needs=("ESLint found too many warnings",),
    ),
    Format(
        "xo",
        "lint",
        ("  ✖  ",),
        r" *✖ +(?P<line>\d+):\d+ +(?P<message>.+)",
        extent="line",
        heading=r" *(?P<file>\S*[/.][^\s:]+)(?::\d+:\d+)?$",
    ),
    Format(
        "stylelint",
        "lint",
        ("  ✖  ",),
        r" *(?P<line>\d+):\d+ +✖ +(?P<message>.+)",
        extent="line",
        heading=r"(?P<file>\S*[/.]\S+)$",
    ),
    Format(
        "prettier",
        "lint",
        ("[warn] ",),
        r"\[warn\] (?!Code style issues|Ignored unknown)(?P<file>.+\.\w+)$",
        extent="line",
        says="Code style issues found",
        needs=("Code style issues",),
    ),
    Format(
        "prettier",
        "lint",
        ("[error] ",),
        r"\[error\] (?P<file>\S+): (?P<message>SyntaxError: .+?)(?: \((?P<line>\d+):\d+\))?$",
        extent="end",
        end=r"(?!\[error\] [ >])",
    ),
    Format(
        "biome",
        "lint",
        (" ━━━",),
        rf"(?P<file>{PATH})(?::(?P<line>\d+):\d+)? "
        r"(?P<rule>(?:lint|assist)/\S+|format|parse"
        r"|organizeImports) .*━+\n\n +[×✖] (?P<message>.+)",
    ),
    Format(
        "npm",
        "dependency",
        ("npm ERR! code E", "npm error code E"),
        rf"{_NPM} code (?P<rule>E(?:RESOLVE|TARGET|404|USAGE|INTEGRITY|BADENGINE|NOVERSIONS))\n"
        r"(?!.* PUT )"
        rf"(?:{_NPM}\n)?{_NPM} (?:ERESOLVE |notarget )?(?P<message>.+)",
        extent="end",
        end=rf"(?!{_NPM})|{_NPM} (?:Fix the upstream|A complete log|Clean install|Usage:)",
        reach=40,
    ),
    Format(
        "pnpm",
        "dependency",
        ("ERR_PNPM_",),
        r"\W*(?P<rule>ERR_PNPM_(?!RECURSIVE|NO_SCRIPT)\w+)\W+(?P<message>.+)",
        extent="end",
        end=r"Process completed",
        reach=12,
    ),
    Format(
        "yarn",
        "dependency",
        (
            "error Couldn't find",
            "error Your lockfile",
            "error An unexpected",
            ": The engine ",
            "YN0028",
            "YN0082",
            "YN0035",
        ),
        r"(?:error|➤ YN00(?:28|82|35):(?: │)?) (?P<message>.+)",
    ),
    Format(
        "node",
        "inconclusive",
        ("^",),
        r"\S+:\d+\n.*\n *\^+\n\n?(?=\S)",
        above=2,
        extent="end",
        end=r"Node\.js v",
        reach=80,
        needs=("\nNode.js v",),
        loose=True,
    ),
)


def _refine(view: Rows, hits: list[Hit]) -> list[Hit]:
    flaky = _flaky_tests(view)
    return [hit for hit in _with_shared_errors(hits) if hit.test not in flaky]


def _with_shared_errors(hits: list[Hit]) -> list[Hit]:
    """Vitest lists the tests that failed alike one under another, and their error once."""
    shared = list(hits)
    for index in reversed(range(len(hits) - 1)):
        hit, below = hits[index : index + 2]
        if hit.tool == below.tool == "vitest" and hit.rows.start + 1 == below.rows.start:
            shared[index] = replace(hit, rows=shared[index + 1].rows)
    return shared


def _flaky_tests(view: Rows) -> set[str]:
    """Playwright prints the failed attempts of tests that then passed, and lists those last."""
    flaky = set()
    for row in view.rows_with((" flaky\n",)):
        for text in view.bare[row + 1 : row + 200]:
            if " › " not in text:
                break
            flaky.add(text.strip(" ─"))
    return flaky


OUTPUT = Output(
    started=(r" ?PASS +\S+\.[cm]?[jt]sx?\b",),
    echo=r"> (?!\S+@\S+ |Task |\d+ \|)[a-z]",
    target=r"Lifecycle script `\S+` failed|^ERROR: \"\S+\" exited with",
    refusals={
        "raise the version: this one is published": r"cannot publish over|EPUBLISHCONFLICT",
        "check the job's credentials and permissions": r"ENEEDAUTH|\bE40[13]\b|EOTP| - PUT http",
    },
    refine=_refine,
    prefix=r"(?:[\w@/.-]++:|[\w@.-]++/[\w/.-]++ )(?:test|build|lint|typecheck)(?:[:-]\w+)*:"
    r"(?: |(?=\n))",  # turbo and pnpm
    markers=("● ", " failing", "error TS", "  error  ", "ERR!", "npm error"),
    error=rf"^{_NPM} ",
    relay=rf"^{_NPM}(?: (?:code (?:ELIFE|\d)|errno|path|command"
    r"|workspace|location|Lifecycle|  in|  at"
    r"|A complete log|This is probably|Failed at|Test failed|\S+@\S+ |Exit status| +\S+\.log)|$)"
    r"|ELIFECYCLE|^Error: Command failed"
    r"|error Command failed|ERR_PNPM_RECURSIVE|^info Visit |^lerna ERR!.* exited"
    r"|command finished with error|run failed: command|compiled with \d+ error",
    totals=r"\s*Tests:? +\d|\s+\d+ (?:passing|failing|pending)\b"
    r"|\s+\d+ (?:passed|failed|skipped)(?: \(.*\))?$|[#ℹ] (?:pass|fail|skipped) \d+$",
    tally=r"✖ \d+ problems?",
    success=r"All matched files use",
    suffixes=r"[cm]?[jt]sx?|vue|svelte|coffee",
    declared=r" +\d+\) .* › |test at | +location: '",
    foreign=r"node_modules|^node:|^internal/",
    foreign_frame=r"\s+at .*(?:node_modules|node:)",
    comparisons=(
        r"^ +expected: (?:\|-\n)? *(?P<expected>.+)\n +actual: (?:\|-\n)? *(?P<actual>.+?),?$",
        r"^\s*actual: (?P<actual>.+?),\n\s*expected: (?P<expected>.+?),$",
        r"expected (?P<actual>.+?) to (?:be|(?:deeply |strictly )?equal) "
        r"(?P<expected>.+?)(?: //.*)?$",
        r"^\s*(?P<actual>\S.*?) !== (?P<expected>.+)$",
    ),
    transient={
        "network": r"socket hang up|trouble with your network connection",
        "service outage": r"code E50[0234]\b",
    },
    messages={"config": r"Missing script", "dependency": r"Cannot find (?:module|package) '[^./]"},
    commands={
        "lint": r"prettier|--noEmit|\bbiome\b|\bknip\b",
        "test": r"\b(?:jest|mocha|karma|cypress|playwright)\b",
        "dependency": r"\b(?:npm|yarn|pnpm|bun) (?:install|ci|i|audit)\b|^\s*yarn\s*$",
    },
    runtimes={"node": r"^(?:node: |Node\.js |\$ node --version\n)v(\d+\.\d+\.\d+)"},
    set_up=r"node: v",
)
