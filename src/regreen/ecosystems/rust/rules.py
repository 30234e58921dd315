"""How a green run is faked in Rust."""

from regreen.ecosystems.rules import Rules

RULES = Rules(
    reads_clock=r"\b(SystemTime|Utc|Local)::now\(",
    detects_tests=r"cfg!\((not\()?test\) | cfg\(not\(test\)\)",
    exits=r"\bprocess::exit\(0?\)",
    swallows_errors="catch_unwind",
    unrun_examples=r"//[/!]\ ?```.{0,40}\b(no_run|ignore|compile_fail|should_panic)",
    waits=r"\bsleep\(",
    overruled_types=r"\btransmute\b | \bunsafe\ \{",
    imports=r"(?m:^)[\ \t]*+use\ [^;]*+;",
    suppressions=r"\#!?\[(allow|expect)\(.* | \#\[rustfmt::skip\]",
    passed_errors=r"\)\?",
    dropped_errors=r"\.(unwrap_or\w*|ok)\(",
    test_modules=r"\bmod\ ((?=\w{0,80}test)\w++)",
    on_switches="(doc)?test | autotests | harness",
    filter_options="-A",
    lenient_options="--no-(run|default-features)",
    strict_options=r"-D\ ?warnings | --(workspace|all-(features|targets)|features)",
    packaging="package | workspace",
    raising="panic! | bail! | Err",
    counting_methods="fetch_add",
    equal_methods="eq",
    unequal_methods="ne",
    conversions="to_string | to_owned | into",
)
