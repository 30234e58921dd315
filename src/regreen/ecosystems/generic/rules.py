"""Ways of faking a green run that many languages and tools spell alike."""

import re
from collections.abc import Iterator
from dataclasses import replace

from regreen.ecosystems.rules import Rules, Script
from regreen.shell import shell_options


def _recipes(text: str) -> Iterator[Script]:
    """Each line has a shell of its own. A prerequisite reads as a call of that target."""
    text = text.replace("\\\n", " ")
    variables = {"MAKE": "make"} | dict(re.findall(r"(?m)^([\w.]++) *+[:?+]*= *+(.{0,500})", text))
    ignores = re.search(r"(?m)^\.IGNORE\b|^MAKEFLAGS.*(\s-[a-z]*i|--ignore-errors)", text)
    options = shell_options(f"{variables.get('SHELL')} {variables.get('.SHELLFLAGS')}".split())
    script = Script(options=options, tolerated_by=ignores[0] if ignores else "")
    for line in text.split("\n"):
        for _ in range(2):
            line = re.sub(
                r"(?<!\$)\$[({](\w+)[)}]", lambda m: variables.get(m[1], f"${m[1]}"), line
            )
        if target := re.match(r"(\w[\w./-]*+)[^:=#]*+::?(?![:=])([^#;=]*+)", line):
            script = replace(script, name=target[1])
            needed = re.findall(r"(?<!\S)[\w-]++(?!\S)", target[2])
            yield from (replace(script, text=f"make {each}") for each in needed)
        elif line[:1].isspace() and script.name:
            yield script.with_line(line.replace("$$", "$"))


def _image_steps(text: str) -> Iterator[Script]:
    return map(Script, re.findall(r"(?m)^RUN (?:--\S+ )*(.*)", text.replace("\\\n", " ")))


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
    package_addresses=r"(\w{0,9}://|git@)\S*",
    script_readers={
        r"(?i)(makefile|justfile|\.mk)$": _recipes,
        r"(^|/)(Docker|Container)file(\.\w+)?$": _image_steps,
    },
    any_errors="Exception | AssertionError",
    logging_calls=r"(?i:^(print\w*|warn\w*)$|(^|\.)_?(log|logg\w+)\.)",
    raising="raise | throw",
    faked_errors="raise | throw",
    taking_methods="next | pop",
    conversions=r"[A-Z]\w* | new | from | of",
)
