"""Cargo, rustc, Clippy, rustfmt and nextest."""

from typing import Any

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
    Format(
        "cargo test",
        "test",
        ("has overflowed its stack",),
        r"thread '(?!main')(?P<test>[\w:]+)'(?: \(\d+\))? (?P<message>has overflowed its stack)",
        needs=("\nrunning ",),
    ),
    Format(
        "rust",
        "inconclusive",
        ("panicked at",),
        r" *thread '(?!rustc').+'(?: \(\d+\))? panicked at .*",
        extent="paragraph",
        reach=40,
        message=_PANIC,
        loose=True,
    ),
)


def _rendered(events: list[dict[str, Any]]) -> list[str | None]:
    """With `--message-format json`, a diagnostic carries the text that it would have printed."""
    messages = (event.get("message") if "package_id" in event else None for event in events)
    return [
        str(each.get("rendered") or "") if isinstance(each, dict) else None for each in messages
    ]


OUTPUT = Output(
    installs=dict.fromkeys(
        ("Downloaded ", "Compiling ", "Checking "), r"^ +\w+ (?P<name>[\w-]+) v(?P<version>\d\S*)$"
    ),
    events=_rendered,
    started=(
        r"test (?P<test>\S+) (?:has been running for over|\.\.\.(?! (?:ok|FAILED|ignored)))",
        r" +SLOW \[.*\] (?:\(.*\) )?(?P<test>\S+ \S+)$",
    ),
    markers=("error[E", "panicked at"),
    error=r"panicked at",
    relay=r"could not compile|aborting due to|test failed, to rerun|didn't exit successfully",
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
