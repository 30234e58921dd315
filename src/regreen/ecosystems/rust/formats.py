"""Cargo, rustc, Clippy, rustfmt and nextest."""

from regreen.ecosystems.format import PATH, Format, Output

_ERROR = (
    r"error(?:\[(?P<rule>E\d+)\])?: (?P<message>.+)\n *--> "
    rf"(?P<file>{PATH}(?<=\.rs)):(?P<line>\d+)"
)
_PANIC = r"panicked at (?:\S+:\d+:\d+:\n *|')(?P<message>.+?)(?:', \S+:\d+:\d+)?$"

FORMATS = (
    Format(
        "cargo",
        "dependency",
        (
            "error: failed to select a version",
            "error: no matching package",
            "error: failed to get",
            "error: the lock file",
            "error: cannot update the lock file",
        ),
        r"error: (?P<message>.+)",
        extent="end",
        end=r"Process completed",
        reach=15,
    ),
    Format(
        "nextest",
        "test",
        ("FAIL [", "SIGSEGV [", "SIGABRT [", "TIMEOUT ["),
        r" +(?:FAIL|SIG[A-Z]+|TIMEOUT) \[ *[\d.]+s\] (?:\( *\d+/\d+\) )?(?P<test>\S+ \S+)$",
        extent="end",
        end=r" +(?:PASS|FAIL|SIG[A-Z]+|TIMEOUT|SLOW|SKIP|Summary) \["
        r"| +Cancell?ing|─{5}|error: test",
        message=_PANIC,
    ),
    Format(
        "cargo test",
        "test",
        (" stdout ----",),
        r"---- (?P<test>.+) stdout ----$",
        extent="end",
        end=r"---- .+ stdout ----$|failures:$",
        needs=("\nfailures:",),
        message=_PANIC,
    ),
    Format(
        "cargo test",
        "test",
        ("panicked at",),
        r"thread '(?P<test>\w+(?:::\w+)+)'(?: \(\d+\))? panicked at .*",  # with --nocapture
        extent="end",
        end=r"test |note: |$",
        reach=40,
        message=_PANIC,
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
    Format("clippy", "lint", ("--> ",), _ERROR, above=1, extent="paragraph", needs=("clippy::",)),
    Format("rustc", "build", ("--> ",), _ERROR, above=1, extent="paragraph"),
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
)

OUTPUT = Output(
    markers=("error[E", "panicked at"),
    error=r"panicked at",
    relay=r"could not compile|aborting due to|test failed, to rerun",
    totals=r"test result: |\s*Summary \[",
    suffixes=r"rs",
    foreign=r"^/rustc/|/\.cargo/|/\.rustup/",
    foreign_frame=r"\s+at /rustc/",
    comparisons=(r"^\s*left: +(?P<actual>.+?),?\n\s*right: +(?P<expected>.+)",),
    transient={
        "out of memory": r"signal: 9, SIGKILL",
        "network": r"spurious network error",
        "compiler crash": r"the compiler unexpectedly panicked",
    },
    messages={"config": r"is not installed for the toolchain"},
    commands={"lint": r"clippy"},
    runtimes={"rust": r"^rustc (\d+\.\d+\S*)"},
)
