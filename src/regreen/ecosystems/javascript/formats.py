"""JavaScript's and TypeScript's test runners, linters and compiler."""

# ruff: noqa: RUF001  (tools print these look-alike characters)

from regreen.ecosystems.format import PATH, Format

FORMATS = (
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
    ),
    Format(
        "node:test",
        "test",
        ("not ok ",),
        r" *not ok \d+ - (?P<test>(?:(?! # TODO).)+)\n +---\n(?: +(?:duration_ms|type): .*\n)+"
        r" +location: '(?P<file>.+?):\d+:\d+'\n(?! +failureType: 'subtestsFailed)",
        message=r"^ +error: (?:\|-\n +)?['\"]?(?P<message>.+?)['\"]?$",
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
)
