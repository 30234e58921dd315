"""Ways of faking a green run that many languages and tools spell alike."""

from regreen.ecosystems.rules import Rules

RULES = Rules(
    inspects_caller=r"""(environ|env|ENV|[gG]etenv|var)\W{1,2}((get|fetch)\W{1,2})?
        (CI|GITHUB_ACTIONS|TESTING)\b""",
    reads_tests=r"""(open|[rR]ead\w{0,12}|Path|join|require|include_str!)\(
        .{0,80}["'/](tests?/|tests["']|__tests__|testdata[/"']|fixtures[/"'])""",
    suppressions=r"(//|/\*)\ {0,3}NOSONAR.*",
    exclusions=r"""(extend[-_])?(per[-_]file[-_])?(ignores?|excludes?|omit|skips?|disable)
        ([-_](lines|also|dirs|files|paths|error[-_]code|words-list))?(\..+)?""",
    off_switches=r"(ignore|skip|disable|suppress)[A-Z_]\w+",
    on_switches=r"strict\w* | check\w+ | enabled",
    retries="retry | retries | reruns",
    check_lists=r"hooks\.id",
    floors="fail[-_]under | minimum",
    ceilings="(test)?[tT]imeout | max-complexity | (max-)?line-length",
    filter_options=r"--[\w-]{0,30}?(?i:ignore|exclude|skip|grep|filter|only|disable)[\w-]*+",
    lenient_options=r"""--(update(-snapshots)?|snapshot-update|no-(strict|fatal|error)[\w-]*+|fix|write|dry-run
        |list(-tests)?|retr(y|ies)|(allow|soft)-fail\w*+|no-fail|exit-code[=\ ]0|flaky\w*+)""",
    strict_options=r"--?(check|diff|strict[\w-]*+|frozen|locked|coverage|exit-code|fail-on[\w-]*+)",
    packaging=r"\w*[dD]ependencies",
)
