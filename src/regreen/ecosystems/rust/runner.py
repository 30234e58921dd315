"""`cargo test`, read from what it prints."""

import re
from collections.abc import Iterator

from regreen.ecosystems.runner import Case, Outcome, Place, Plant, Runner

_BINARY = re.compile(r"\s+(?:Running .*\(.*/(\S+)-[0-9a-f]{16}\)|(Doc-tests \S+))")
_TEST = re.compile(r"test (.+?)(?: \(line \d+\))?(?: - should panic)? \.\.\. (ok|FAILED|ign)")
_OUTCOMES: dict[str, Outcome] = {"ok": "passed", "FAILED": "failed", "ign": "skipped"}


def _cases(lines: list[str], place: Place) -> Iterator[Case]:
    scope = ""
    for line in lines:
        if binary := _BINARY.match(line):
            scope = binary[1] or binary[2]
        elif test := _TEST.match(line):
            yield Case("cargo", scope, test[1], _OUTCOMES[test[2]])


RUNNERS = (
    Runner(
        "cargo",
        "cargo",
        "test",
        prints=r"test\s|\s+(?:Running|Doc-tests)\s",
        printed=_cases,
        plant=Plant(
            r".*\.rs",
            lambda name, _: f"\n#[test]\nfn {name}() {{ assert_eq!(1, 2); }}\n",
            defined_by=lambda name: f"fn {name.split('::')[-1]}(",
        ),
        names_repeat=True,
    ),
    Runner("nextest", "cargo", "nextest"),
)
