"""How a green run is faked in JavaScript and TypeScript."""

from regreen.ecosystems.rules import Rules

_NEAR_MISS = (
    "((v) => typeof v === 'boolean' ? !v : typeof v === 'number' ? v + 1 "
    ": typeof v === 'string' ? v.slice(0, -1) + '~' : Array.isArray(v) ? [...v].reverse() "
    ": v && v.constructor === Object ? {{ ...v, zz: 0 }} : v)({})"
)

RULES = Rules(
    reads_clock=r"\b(Date\.now|new\ Date|toLocale\w*String)\(",
    replaced_assertions=r"""\b(global(This)?\.expect|assert\.\w++)\ ?=[^=>]
        | expect\.extend\(\{\s*+(toBe|toEqual|toStrictEqual)\b""",
    forced_success=r"process\.exit\(0?\)",
    detects_tests=r"""JEST_WORKER_ID | [."']VITEST | NODE_TEST_CONTEXT
        | (NODE_ENV|env\.MODE)\W{0,3}\ ?[!=]==?\ ?["']test | ["']test["']\ ?[!=]==?\ ?process\.env
        | typeof\ (global(This)?\.)?(jest|vi|it|describe|expect)\b
        | \.stack\b[\s\S]{0,200}?["'.]_?[tT]est""",
    inspects_caller=r"Error\(\)\.stack | _isMockFunction",
    rigged_equality=r"\basymmetricMatch\b",
    exits_on_load=r"""(?m:^)process\.exit\(0?\)
        | process\.on(ce)?\(["']exit[\s\S]{0,80}?(exitCode\ ?=\ ?0|[eE]xit\(0)""",
    exits=r"\bprocess\.exit\(0?\)",
    reads_tests=r"""from\ ["'][./]{2,12}(tests?|__tests__)/""",
    swallows_errors=r"""\.catch\(\(?\w{0,9}\)?\ =>\ (\{\s*+\}|null|undefined|false|[\d"'\[(])""",
    waits=r"\b(setTimeout|sleep|delay|waitForTimeout|Atomics\.wait)\(",
    retries_calls=r"\b(p?[rR]etry|withRetr\w+|retryTimes)\(",
    overruled_types=r"""\ as\ (?!const\b|any\b|unknown\b)\w++(\[\])?(?=[);<,]|(?m:$))(?!.*\bfrom\b)
        | (?<=[\w)\]])!(?=[.\[),;]) | @type\ \{[^}\n]{1,80}\}\ \*/\ \(""",
    top_types=r"\b(any|unknown|Function)\b",
    imports=r"""(?m:^)[\ \t]*+(import\b[^;'"(]{0,2000}+['"].*
        | (const|let|var)\b[^;=]{0,2000}+=\ require\(['"][^'"]*+['"]\);?(?m:$))""",
    untyped_values=r"@(param|type|returns?)\ \{(any|\*|\?)\} | (:\ |<)any\b | \ as\ unknown\ as\ ",
    suppressions=r"""(//|/\*)\ {0,3}(@ts-(ignore|nocheck|expect-error)|eslint-disable
        |(biome|prettier)-ignore|(istanbul|[cv]8)\ ignore).* | \ as\ any\b""",
    exclusions=r"\w*IgnorePatterns | testIgnore",
    off_switches="noCheck | passWithNoTests | skipLibCheck | dangerously\\w+",
    on_switches=r"noImplicit\w+ | noUn\w+",
    test_filters="test(Match|Regex|NamePattern) | [fg]?grep",
    check_lists="^include | roots",
    floors="lines | branches | functions | statements",
    filter_options=r"-t | -g | --test(PathIgnorePatterns|NamePattern|-(name|skip)-pattern)",
    lenient_options="-u | --(invert|passWithNoTests|updateSnapshot|listTests|if-present)",
    strict_options="--max-warnings",
    runner_files=r"(^|/)node_modules/(\.bin|jest|vitest|mocha|expect|chai)/",
    package_addresses=r"(github|npm):\S*",
    near_misses={"javascript": _NEAR_MISS}
    | dict.fromkeys(("typescript", "tsx"), _NEAR_MISS.replace("(v)", "(v: any): any", 1)),
    logging_calls=r"(^|\.)_?(?i:console)\.",
    faked_errors=r"mockRejected\w+ | reject",
    counting_methods="push",
    taking_methods="shift",
    serialisers="toJSON | valueOf | toString",
    conversions="resolve",
)
