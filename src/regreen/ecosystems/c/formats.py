"""Go, Rust, C and C++."""

from regreen.ecosystems.format import PATH, Format

_RUST_ERROR = (
    r"error(?:\[(?P<rule>E\d+)\])?: (?P<message>.+)\n *--> "
    rf"(?P<file>{PATH}(?<=\.rs)):(?P<line>\d+)"
)
_RUST_PANIC = r"panicked at (?:\S+:\d+:\d+:\n *|')(?P<message>.+?)(?:', \S+:\d+:\d+)?$"
_SOURCE_AND_NOTES = r"(?! |\S+ note: |.{0,200}\n *[~ ]*\^)"

FORMATS = (
    Format(
        "go test",
        "test",
        ("--- FAIL: ",),
        r" *--- FAIL: (?P<test>\S+) \(",
        extent="end",
        end=r" *--- (?:FAIL|PASS|SKIP)|=== |FAIL\b|ok  |PASS$",
        reach=80,
        message=r"^(?:\s+Error: +\t|\s+\S+\.go:\d+: (?=\S)|(?=panic: ))(?P<message>.+)",
    ),
    Format(
        "go test",
        "test",
        ("panic: test timed out",),
        r"(?P<message>panic: test timed out .+)\n\s+running tests:\n\s+(?P<test>\S+) \(",
        extent="end",
        end=r"FAIL\b|exit status ",
    ),
    Format(
        "golangci-lint",
        "lint",
        (".go:",),
        rf"(?P<file>{PATH}):(?P<line>\d+)(?::\d+)?: (?P<message>.+ \([a-z]\w+\))$",
        extent="end",
        end=_SOURCE_AND_NOTES,
    ),
    Format(
        "go",
        "build",
        (".go:",),
        rf"(?:vet: )?(?P<file>{PATH}):(?P<line>\d+)(?::\d+)?: (?P<message>.+)",
        needs=("\n# ", "[build failed]", "[setup failed]"),
    ),
    Format(
        "nextest",
        "test",
        ("FAIL [", "SIGSEGV [", "SIGABRT [", "TIMEOUT ["),
        r" +(?:FAIL|SIG[A-Z]+|TIMEOUT) \[ *[\d.]+s\] (?:\( *\d+/\d+\) )?(?P<test>\S+ \S+)$",
        extent="end",
        end=r" +(?:PASS|FAIL|SIG[A-Z]+|TIMEOUT|SLOW|SKIP|Summary) \["
        r"| +Cancell?ing|─{5}|error: test",
        message=_RUST_PANIC,
    ),
    Format(
        "cargo test",
        "test",
        (" stdout ----",),
        r"---- (?P<test>.+) stdout ----$",
        extent="end",
        end=r"---- .+ stdout ----$|failures:$",
        needs=("\nfailures:",),
        message=_RUST_PANIC,
    ),
    Format(
        "cargo test",
        "test",
        ("panicked at",),
        r"thread '(?P<test>\w+(?:::\w+)+)'(?: \(\d+\))? panicked at .*",  # with --nocapture
        extent="end",
        end=r"test |note: |$",
        reach=40,
        message=_RUST_PANIC,
        needs=("\ntest result: FAILED",),
    ),
    Format(
        "cargo test",
        "test",
        ("... FAILED",),
        r"test (?P<test>.+?)(?: - should panic)? \.\.\. FAILED$",
        extent="line",
        recap=True,
    ),
    Format(
        "clippy", "lint", ("--> ",), _RUST_ERROR, above=1, extent="paragraph", needs=("clippy::",)
    ),
    Format("rustc", "build", ("--> ",), _RUST_ERROR, above=1, extent="paragraph"),
    Format(
        "rustfmt",
        "lint",
        ("Diff in ",),
        r"Diff in (?P<file>.+?)(?::| at line )(?P<line>\d+):$",
        says="Formatting differs",
        extent="end",
        end=r"[^ +-]",
        reach=40,
    ),
    Format(
        "ctest",
        "test",
        ("***Failed", "***Exception", "***Timeout", "***Not Run"),
        r" *\d+/\d+ Test +#\d+: (?P<test>.+?) \.*\*\*\*"
        r"(?P<message>Exception: [A-Za-z ]*[a-z]|Timeout|Not Run)?",
        extent="end",
        end=r" +Start +\d+: | *\d+/\d+ Test +#|\d+% tests passed",
    ),
    Format(
        "googletest",
        "test",
        (": Failure",),
        rf"(?P<file>{PATH}):(?P<line>\d+): Failure\n(?:(?!\[ ).*\n){{1,40}}?"
        r"\[  FAILED  \] (?P<test>[^\s,]+)",
        extent="line",
    ),
    Format(
        "gcc",
        "build",
        (" error: ",),
        rf"(?P<file>{PATH})(?:(?<=\.[chm])|(?<=\.(?:cc|hh|mm|cu))|(?<=\.[ch](?:pp|xx)))"
        r":(?P<line>\d+):(?:\d+:)? (?:fatal )?error: (?P<message>.+)",
        extent="end",
        end=_SOURCE_AND_NOTES,
        reach=20,
    ),
    Format(
        "ld",
        "build",
        ("undefined reference to", "undefined symbol: ", "multiple definition of"),
        r"(?:\S+: )?(?:\S+:\(\S+\):|\S+:\d+:|error:) "
        r"(?P<message>(?:undefined (?:reference to|symbol:)|multiple definition of) .+)",
    ),
    Format(
        "catch2",
        "test",
        (": FAILED:",),
        rf"(?P<file>{PATH})[:(](?P<line>\d+)\)?: FAILED:$",
        extent="end",
        end=r"[=-]{20}|\S+: FAILED:",
        reach=30,
    ),
    Format(
        "sanitizer",
        "test",
        ("Sanitizer: ",),
        r"(?:==\d+==ERROR|WARNING): (?P<message>\w+Sanitizer: .+?)"
        r"(?: on (?:unknown )?address .*)?$",
        extent="paragraph",
        reach=40,
    ),
    Format(
        "go",
        "inconclusive",
        ("panic: ", "fatal error: "),
        r"(?P<message>(?:panic|fatal error): .+)\n(?:.*\n){0,8}?goroutine \d+ ",
        extent="paragraph",
        reach=60,
        loose=True,
    ),
)
