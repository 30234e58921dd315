"""`go test`, read from what it prints."""

import json
import posixpath
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress

from regreen.ecosystems.runner import Case, Files, Hook, Outcome, Place, Plant, Runner, Variable

_TEST = re.compile(r"\s*--- (PASS|FAIL|SKIP): (\S+)")
_PACKAGE = re.compile(r"(ok|FAIL) *\t(\S+)")
_OUTCOMES: dict[str, Outcome] = {"PASS": "passed", "FAIL": "failed", "SKIP": "skipped"}


def _listen(place: Place, only: Sequence[Case]) -> Hook:
    names = {case.name.split("/")[0] for case in only}
    run = [f"-run=^({'|'.join(sorted(names))})$"] if names and "" not in names else []
    return Hook((Variable("GOFLAGS", " ".join(["-test.v=true", *run])),))


def _cases(lines: list[str], place: Place) -> Iterator[Case]:
    waiting: list[tuple[str, Outcome]] = []
    for line in _as_text(lines):
        if test := _TEST.match(line):
            waiting.append((test[2], _OUTCOMES[test[1]]))
        elif package := _PACKAGE.match(line):
            yield from (Case("go", package[2], name, outcome) for name, outcome in waiting)
            if package[1] == "FAIL" and all(outcome != "failed" for _, outcome in waiting):
                yield Case("go", package[2], "", "failed", broken=True)
            elif not waiting:
                yield Case("go", package[2], "", "skipped")
            waiting = []


def _as_text(lines: list[str]) -> list[str]:
    """`go test -json` holds the plain lines, with the packages interleaved."""
    packages: dict[str, list[str]] = {"": []}
    for line in lines:
        if line.startswith('{"Time"'):
            with suppress(ValueError, KeyError):
                event = json.loads(line)
                packages.setdefault(str(event["Package"]), []).append(str(event["Output"]))
        else:
            packages[""].append(line)
    return [line for group in packages.values() for line in group]


def _packages(words: Sequence[str], paths: list[str]) -> list[str] | None:
    if "./..." in words and not any("-run" in word for word in words):
        return None
    return sorted({posixpath.dirname(path) for path in paths})


RUNNERS = (
    Runner(
        "go",
        "go",
        "test",
        listen=_listen,
        narrows=True,
        prints=r'\s*---\s|ok\s|FAIL\s|\{"Time"',
        printed=_cases,
        files=Files(r".*_test\.go", _packages, start=("go", "test")),
        plant=Plant(
            r".*\.go",
            lambda name, _: f"\nfunc {name}(t *testing.T) {{ t.Fail() }}\n",
            prefix="Test",
            defined_by=lambda name: f"func {name.split('/')[0]}(",
        ),
        parameters=r"/.*",
        scopes_may_be_empty=True,
    ),
)
