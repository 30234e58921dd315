"""How a green run is faked on the JVM."""

from regreen.ecosystems.rules import Rules

RULES = Rules(
    reads_clock=r"\b((Local|Zoned)Date(Time)?|Instant)\.now\(",
    forced_success=r"System\.exit\(0?\)",
    detects_tests=r"""["']org\.(junit|testng) | ["']surefire
        | (StackWalker|getStackTrace)[\s\S]{0,200}?["'.]_?([tT]est|junit)""",
    inspects_caller=r"StackWalker | currentThread\(\)\.getStackTrace",
    exits_on_load=r"static\ \{\s*+System\.exit",
    exits=r"\b(System\.exit|halt)\(0?\)",
    waits=r"\b(sleep|parkNanos|delay)\(",
    retries_calls=r"@Retry\w*",
    top_types=r"\b(Object|Any)\b",
    imports=r"(?m:^)import\ [\w.*\ ]++",
    suppressions=r"(//|/\*)\ {0,3}CHECKSTYLE:OFF.* | @Suppress(Warnings)?\(.*",
    exclusions="exclude(Tags|dGroups|TestsMatching)",
    off_switches=r"""skipTests | maven\.test\.(skip|failure\.ignore) | testFailureIgnore
        | ignoreFailures""",
    on_switches=r"failOn\w+ | haltOnFailure",
    retries="rerunFailingTestsCount",
    filter_options="--tests",
    lenient_options=r"-x\ (test|check) | -D(skip\w*+|maven\.test\.\S++|test) | -fn | --fail-never",
    runner_files="/java/org/(junit|testng)/",
    packages={
        r"pom\.xml$": r"<artifactId>([^<]+)",
        r"\.gradle(\.kts)?$": r"[\"']([\w.-]+:[\w.-]+):",
    },
    any_errors="Throwable | RuntimeException",
    logging_calls=r"(?i:(^|\.)_?System\.|StackTrace$)",
    faked_errors="then[Tt]hrow",
    counting_methods="incrementAndGet | getAndIncrement",
    taking_methods="poll | remove",
    equal_methods="equals",
    serialisers="toString",
    conversions="valueOf | asList",
)
