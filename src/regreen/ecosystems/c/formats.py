"""C's and C++'s compilers, linkers, sanitizers and test runners."""

from regreen.ecosystems.format import ERROR, ERROR_HINTS, PATH, SOURCE_AND_NOTES, Format, Output

FORMATS = (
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
        ERROR_HINTS,
        rf"(?P<file>{PATH})(?:(?<=\.[chm])|(?<=\.(?:cc|hh|mm|cu))|(?<=\.[ch](?:pp|xx)))"
        rf":(?P<line>\d+):(?:\d+:)? {ERROR} ?(?P<message>.+)",
        extent="end",
        end=SOURCE_AND_NOTES,
        reach=20,
    ),
    Format(
        "cmake",
        "build",
        ("CMake Error at ",),
        r"CMake Error at (?P<file>.+):(?P<line>\d+) .*:\n +(?P<message>.+(?:\n +\S.*){0,3})",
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
)

OUTPUT = Output(
    started=(r"\[ RUN +\] (?P<test>\S+)$", r" +Start +\d+: (?P<test>.+)"),
    markers=("***Failed", "undefined reference"),
    error=r"^CMake Error",
    harmless=r"^\W*(?:RUN  |OK \]|(?:Performing Test|Looking for)\b)",
    relay=r"ninja: build stopped|Configuring incomplete",
    suffixes=r"[ch](?:pp|xx|c|h)?|mm?",
    foreign=r"\.\./(?:sysdeps|csu)/",
    transient={"out of memory": r"Killed signal terminated program"},
    commands={"build": r"\bcmake\b|ninja"},
)
