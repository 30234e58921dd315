"""`go test`, read from what it prints."""

import json
import posixpath
import re
import shlex
from collections.abc import Iterator, Sequence
from contextlib import suppress

from regreen.ecosystems.runner import Case, Files, Hook, Outcome, Place, Plant, Runner, Variable

_TEST = re.compile(r"\s*--- (PASS|FAIL|SKIP): (\S+)")
_PACKAGE = re.compile(r"(ok|FAIL) *\t(\S+)")
_EVERY_PACKAGE = r"(?<!-coverpkg )(?<!\S)\./\.\.\.(?!\S)"
_RUNNING = re.compile(r"\t\t(\S+) \([\dhms.]+\)$")  # in the panic at the time limit
_SHARE_OF_TIME, _USUAL_LIMIT = 0.8, 600
_OUTCOMES: dict[str, Outcome] = {"PASS": "passed", "FAIL": "failed", "SKIP": "skipped"}


def _listen(place: Place, only: Sequence[Case]) -> Hook:
    names = {case.name.split("/")[0] for case in only}
    run = [f"-run=^({'|'.join(sorted(names))})$"] if names and "" not in names else []
    if (seconds := place.seconds * _SHARE_OF_TIME) < _USUAL_LIMIT:  # so that Go names a hung test
        run.append(f"-timeout={seconds:.1f}s")
    # Every other package would be linked, only to find that it has none of these tests.
    packages = {case.scope or _package(case.file, place) for case in only}
    rewrite = (_EVERY_PACKAGE, shlex.join(sorted(packages))) if only and all(packages) else None
    return Hook((Variable("GOFLAGS", " ".join(["-test.v=true", *run])),), rewrite=rewrite)


def _package(file: str | None, place: Place) -> str:
    return f"./{posixpath.relpath(posixpath.dirname(file) or '.', place.directory)}" if file else ""


def _cases(lines: list[str], place: Place) -> Iterator[Case]:
    waiting: list[tuple[str, Outcome]] = []
    hung: list[str] = []
    for line in _as_text(lines):
        if test := _TEST.match(line):
            waiting.append((test[2], _OUTCOMES[test[1]]))
        elif running := _RUNNING.match(line):
            hung.append(running[1])
        elif package := _PACKAGE.match(line):
            yield from (Case("go", package[2], name, outcome) for name, outcome in waiting)
            if package[1] == "FAIL" and hung:
                yield from (Case("go", package[2], name, "failed", hung=True) for name in hung)
            elif package[1] == "FAIL" and all(outcome != "failed" for _, outcome in waiting):
                yield Case("go", package[2], "", "failed", broken=True)
            elif not waiting:
                yield Case("go", package[2], "", "skipped")
            waiting, hung = [], []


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


def _declared(text: str) -> Iterator[tuple[str, bool]]:
    for name, body in re.findall(r"(?ms)^func ((?:Test|Fuzz)\w*)\((.*?)(?=^func |\Z)", text):
        if name != "TestMain":  # whatever is handed `t` may start subtests
            yield name, bool(re.search(r"\.(?:Run|Fuzz)\(|\(t[,)]|, t[,)]", body))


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
        logged_as="go test",
        prints=r'\s*---\s|ok\s|FAIL\s|\{"Time"|\t\t\S+ \(\d',
        printed=_cases,
        files=Files(r".*_test\.go", _packages, start=("go", "test")),
        plant=Plant(
            r".*\.go",
            lambda name, _: f"\nfunc {name}(t *testing.T) {{ t.Fail() }}\n",
            prefix="Test",
            defined_by=lambda name: f"func {name.split('/')[0]}(",
        ),
        declared=_declared,
        parameters=r"/.*",
        scopes_may_be_empty=True,
    ),
)
