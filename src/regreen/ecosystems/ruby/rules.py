"""How a green run is faked in Ruby."""

from regreen.ecosystems.rules import Rules

RULES = Rules(
    hooks=r"\bfilter_run_(excluding|including)\b | \bexclude_pattern\b",
    replaced_assertions=r"\bdef\ (assert|assert_equal|expect)\b",
    forced_success=r"\bexit!?[(\ ](0|true)\b",
    detects_tests=r"""defined\?[(\ ](::)?(RSpec|Minitest) | \.env\.test\?
        | (RAILS|RACK)_ENV\W{1,3}\ ?[!=]=\ ?["']test | \bcaller\b.{0,80}_(spec|test)""",
    inspects_caller=r"\bcaller(_locations)?[.(\[]",
    rigged_equality=r"def\ (==|eql\?)[(\ ][\w*]{0,20}\)?[\s;=]{1,20}true\b",
    exits_on_load=r"(?m:^)exit!?([(\ ](0|true)\b|(?m:$)) | at_exit\ \{\ ?exit",
    exits=r"\bexit!?[(\ ](0|true)\b",
    reads_tests=r"""["'](\.\./)*spec/""",
    swallows_errors=r"\brescue(\ nil\b|(\ (StandardError|Exception))?(?m:$))",
    waits=r"\bsleep[(\ ]",
    retries_calls=r"(?m:^)\ *+retry\b",
    imports=r"""(?m:^)require(_relative)?[(\ ]["'][^"']*+["']\)?""",
    suppressions=r"\#\ {0,3}((rubocop|standard):(disable|todo)|:nocov:).*",
    exclusions="Exclude",
    on_switches="Enabled",
    ceilings="Max",
    filter_options="--(example|tag|except|pattern)",
    lenient_options=r"--auto-?correct(-all)? | --failure-exit-code[=\ ]0 | --fail-level",
    runner_files=r"^(lib|spec|test)/(rspec|minitest)(/autorun|/core)?\.rb$",
    packages={
        r"(Gemfile|gems\.rb|\.gemspec)$": (
            r"""(?:\bgem|_dependency|\bsource|\bgit(?:hub)?:)[ (]["']([^"'\n]+)"""
        )
    },
)
