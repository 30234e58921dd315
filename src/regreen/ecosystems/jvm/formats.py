"""Maven, Gradle, Ant, sbt and the compilers that they run."""

from regreen.ecosystems.format import ERROR, PATH, Format, Output

_MAVEN_END = r"\[(?:INFO|WARNING)\]|.*Time elapsed: |Running |Results ?:|Tests run: "

FORMATS = (
    Format(
        "maven",
        "test",
        ("<<< FAILURE!", "<<< ERROR!"),
        r"(?:\[ERROR\] )?(?!.*Tests run:)"
        r"(?:(?P<test>.+?)\((?P<suite>[a-z][\w$]*\.[\w.$]+)\)|(?P<title>\S.*?))"
        r"(?: +--)? +Time elapsed: .*<<< ",
        extent="end",
        end=_MAVEN_END,
        reach=100,
        recovered=r"^\[WARNING\] (?P<test>\S+?)(?:\((?P<suite>[\w.$]+)\))?\n"
        r"(?:.*Run \d+: .*\n){0,20}?.*Run \d+: PASS$",
    ),
    Format(
        "maven",
        "test",
        ("Test", "IT."),
        r"(?:\[ERROR\] )?  (?:(?P<test>\w+(?:\[.*?\])?)[ \w]*\((?P<suite>[a-z]\w*\.[\w.$]+)\)"
        r"|(?P<title>[A-Z][\w$]*(?:>[\w$]+)?\.\w+)(?::\d\S*)?(?= |$)):? ?(?P<message>.+)?",
        extent="line",
        needs=("Failed tests:", "Tests in error:", "[ERROR] Failures:", "[ERROR] Errors:"),
        recap=True,
    ),
    Format(
        "gradle",
        "test",
        (" FAILED",),
        r"(?:Gradle [^>\n]+ > )*(?!> Task|:)"
        r"(?:(?P<suite>[\w.$]+) > (?P<test>.+)"
        r"|(?P<title>(?:[a-z]\w*\.)+[A-Z][\w$]*[. ].+)) FAILED$",
        recovered=r"^(?P<suite>[\w.$]+) > (?P<test>.+) PASSED$",
    ),
    Format(
        "ant",
        "test",
        ("Testcase: ",),
        r"Testcase: (?P<test>[^\s(]+)(?:\((?P<suite>[\w.$]+)\):| took .*\n)\s+"
        r"(?:FAILED|Caused an ERROR)",
        extent="paragraph",
    ),
    Format(
        "junit",
        "test",
        ("JUnit Jupiter:", "JUnit Vintage:"),
        r" +JUnit \w+:(?P<suite>[^:\n]+):(?P<test>.+)\n +\w+Source \[",
        message=r"^ +=> (?P<message>.+)",
    ),
    Format(
        "junit",
        "test",
        (") ",),
        r"\d+\) (?P<test>\w[^(\n]*)\((?P<suite>[\w.$]+)\)$",
        extent="end",
        end=r"\d+\) |FAILURES!!!",
        needs=("FAILURES!!!",),
    ),
    Format(
        "javac",
        "build",
        (".java:",),
        rf"(?:\[ERROR\] (?=\S+:\[)|\s*(?=\S+ {ERROR}))(?P<file>{PATH}):\[?(?P<line>\d+)(?:,\d+\]|:)"
        rf" (?:{ERROR} ?)?(?P<message>.+)",
    ),
    Format(
        "kotlinc",
        "build",
        (".kt:", ".kts:"),
        rf"(?:e: |\[ERROR\] |(?=\S+ error: ))(?:file://)?(?P<file>{PATH}): ?\(?(?P<line>\d+)"
        r"[:,] ?\d+\)?:? (?:error: )?(?P<message>.+)",
    ),
    Format(
        "scalac",
        "build",
        (".scala:",),
        rf"\[error\] (?P<file>{PATH}):(?P<line>\d+):(?:\d+:)? (?P<message>.+)",
        extent="end",
        end=r"(?!\[error\] )|\[error\] \S+\.scala:\d",
        reach=12,
    ),
    Format(
        "maven",
        "build",
        ("[ERROR] Failed to execute goal",),
        r"\[ERROR\] (?P<message>Failed to execute goal .+?)(?: -> \[Help 1\])?$",
        extent="end",
        end=r"(?!\[ERROR\] +\S)",
        loose=True,
    ),
    Format(
        "gradle",
        "build",
        ("* What went wrong:",),
        r"\* What went wrong:$",
        extent="end",
        end=r"\* Try:",
        reach=40,
        message=r"\A.*\n(?:Execution failed for task .*\n> )?(?P<message>.+)",
        loose=True,
    ),
    Format(
        "maven",
        "dependency",
        ("Could not resolve dependencies", "could not be resolved", "Non-resolvable "),
        r"\[(?:ERROR|FATAL)\] +(?P<message>.+?)(?: -> \[Help 1\])?$",
        extent="end",
        end=r"(?!\[ERROR\] +\S)",
    ),
)

OUTPUT = Output(
    started=(
        r"(?:\[INFO\] )?Running (?P<test>[\w$]+(?:\.[\w$]+)+)$",
        r"\S+ > (?P<test>.+) STARTED$",
    ),
    target=r"Execution failed for task '\S+'|Failed to execute goal \S+",
    prefix=r" *+\[(?:junit|junitlauncher|javac|java|exec|testng)\] ?",  # Ant
    markers=("Exception in thread",),
    error=r"^Exception in thread",
    relay=r"BUILD FAIL|^FAILURE: Build failed"
    r"|^\[ERROR\] *(?:$|To see the full|Re-run Maven|For more info|\[Help|-> \[Help|After corr"
    r"|mvn <goals>|The build could not read|The project .* has \d+ error)",
    totals=r"(?:\[\w+\] )?Tests run: (?!.*Time elapsed)|\d+ tests? completed, ",
    label=r"Caused an ERROR",
    suffixes=r"java|kts?|scala|groovy",
    frames=(
        r"(?:\bat |^ +)(?:\S+/)?(?P<owner>[\w$.]+)\.(?P<symbol>[^.(]+)"
        r"\((?P<path>[\w$]+\.\w+):(?P<line>\d{1,9})\)",
    ),
    foreign=r"^(?:java|javax|jdk|sun|com/sun|kotlin|scala|junit|groovy"
    r"|org/(?:junit|gradle|testng|assertj|hamcrest|mockito|opentest4j|apache/maven))/",
    foreign_frame=r"\s+at .*\b(?:java|jdk|sun|org\.junit|org\.gradle)[./]",
    comparisons=(r"[Ee]xpected: ?<(?P<expected>.*?)> but was: ?<(?P<actual>.*)>",),
    transient={"network": r"UnknownHostException"},
    messages={"dependency": r"Could not (?:resolve|find) (?:all|dep)"},
    commands={"build": r"\bmvn|gradle"},
)
