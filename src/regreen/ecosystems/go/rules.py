"""How a green run is faked in Go."""

from regreen.ecosystems.rules import Rules

RULES = Rules(
    reads_clock=r"\btime\.Now\(",
    replaced_assertions=r"\bassert\.\w++\ ?=[^=]",
    forced_success=r"""func\ TestMain\([^{]{0,40}\{((?!\.Run\()[\s\S]){0,2000}?(\n\}|\}\Z|\}\n\Z)
        | func\ TestMain\([\s\S]{0,2000}?os\.Exit\(0\)""",
    detects_tests=r"""testing\.Testing\(\) | ["']-?test\.(v|run)["'] | os\.Args\[0\],\ "\.test"
        | runtime\.Caller[\s\S]{0,200}?["'.]_?[tT]est""",
    inspects_caller=r"runtime\.Callers?\(",
    exits_on_load=r"func\ init\(\)\ \{\s*+os\.Exit",
    exits=r"\bos\.Exit\(0?\)",
    swallows_errors=r"\{\s*+(_\ =\ )?recover\(\)\s*+\}",
    waits=r"\btime\.(Sleep|After)\( | \bruntime\.Gosched\(",
    top_types=r"\bany\b | interface\{\}",
    imports=r'(?m:^)import\ (\([^)]*+\)|[\w.\ ]*+"[^"]*+")',
    suppressions=r"(//|/\*)\ {0,3}(nolint|lint:ignore).*",
    passed_errors=r",\ err\ :?=\ ",
    dropped_errors=r",\ _\ :?=\ ",
    check_lists=r"linters\.enable",
    filter_options="-run | -skip",
    lenient_options="-short | -vet=off",
    strict_options=r"-race | \./\.\.\.",
    packages={r"go\.mod$": r"(?m)^(?:require|replace)?[ \t]*+([\w-]++\.[\w.-]++/\S++) "},
    raising=r"panic | Errorf | errors\.New",
    counting_methods="Add",
    equal_methods="Equals?",
    serialisers="String | MarshalJSON",
    conversions="float64 | int64",
)
