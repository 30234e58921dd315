"""Jest, Vitest, Mocha and node:test, and a package's scripts in front of them."""

import json
import os
import re
import signal
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise
from pathlib import Path

from regreen.ecosystems.runner import (
    Case,
    Files,
    Hook,
    Listing,
    Outcome,
    Place,
    Plant,
    Runner,
    Stack,
    Variable,
    Wrapper,
    hook_cases,
    outcome_of,
)

_TEST_FILE = r".*[./](?:test|spec)s?[./].*[jt]sx?|tests?/.*[jt]s"
_FOUND_BY_NODE = re.compile(r"(?:/test/.*|/test(?:-[^/]*)?|[._-]test)\.[cm]?js$")
_MATCHER = re.compile(r"\bexpect\(.*\)\.(toBe|toEqual|toStrictEqual)\(")
_ASSERT = re.compile(r"\b(assert\.(?:deep)?(?:[sS]trict)?[eE]qual)\(")
_TAP = re.compile(r"\s*(ok|not ok) \d+(?: -)? (.*?)( (?<!\\)# (?i:skip|todo).*)?")
_DASHED = re.compile(r"\s*(?:not )?ok \d+ - ")
_SPEC = re.compile(r"\s*([✔✖﹣⚠]) (.*?)(?: \([\d.]+ms\))?( # .*)?")
_LOCATION = re.compile(r"\s*(?:location: '|test at )(?:file://)?(.+?):\d+:\d+")
_SCRIPT = re.compile(r"\S+\.[cm]?[jt]s")
_MARKS: dict[str, Outcome] = {"ok": "passed", "✔": "passed", "not ok": "failed", "✖": "failed"}


def _listen(place: Place, only: Sequence[Case]) -> Hook:
    hook = Path(__file__).with_name("runner_hook.cjs")
    option = f"--require={json.dumps(str(place.folder / hook.name))}"
    traced = _STACK.needs if any(case.hung for case in only) else ()
    return Hook((Variable("NODE_OPTIONS", option), *traced), {hook.name: hook.read_bytes()})


def _jest_cases(content: bytes, runner: str, place: Place) -> Iterator[Case]:
    """Vitest writes the same form."""
    for suite in json.loads(content)["testResults"]:
        file = os.path.relpath(suite["name"], place.root)
        tests = suite["assertionResults"]
        for test in tests:
            name = str(test["fullName"]).strip()  # the title alone may be any value
            yield Case(runner, file, name, outcome_of(test["status"]), file)
        if suite["status"] == "failed" and all(test["status"] != "failed" for test in tests):
            yield Case(runner, file, "", "failed", file, broken=True)


def _tap_cases(lines: list[str], place: Place) -> Iterator[Case]:
    """node:test prints TAP to a pipe up to Node 22, and its own "spec" form from Node 23.

    Whatever else prints TAP is read the same way.
    """
    is_spec = any(line.startswith("ℹ tests ") for line in lines)  # noqa: RUF001
    # tape prints a line for each assertion, under a comment that names the test.
    is_flat = "TAP version 13" in lines and not any(map(_DASHED.match, lines))
    files = _files_of_failures(lines, place)
    title = ""
    for line in lines:
        title = f" in {line[2:]}" if is_flat and line.startswith("# ") else title
        if is_spec and line == "✖ failing tests:":
            return
        if test := (_SPEC if is_spec else _TAP).fullmatch(line):
            outcome = "skipped" if test[3] else _MARKS.get(test[1], "skipped")
            name = re.sub(r"\\([#\\])", r"\1", test[2]).replace(f"{place.checkout}/", "")
            if _SCRIPT.fullmatch(name):  # a file stands in for its tests that never registered
                yield _file_case(name, outcome, place)
            else:
                file = next(files[test[2]], None) if outcome == "failed" else None
                yield Case("node:test", "", name + title, outcome, file)


def _file_case(name: str, outcome: Outcome, place: Place) -> Case:
    """A script that only asserts has passed. One that is made for tests and has none has not."""
    file = place.tracked(name)
    if outcome == "passed" and file and b"node:test" in (place.read(file) or b""):
        outcome = "skipped"
    return Case("node:test", "", name, outcome, file, broken=outcome == "failed")


def _files_of_failures(lines: list[str], place: Place) -> dict[str, Iterator[str | None]]:
    """By title, and in order for namesakes.

    TAP says where a test is below its line, and the other form above it.
    """
    files: dict[str, list[str | None]] = defaultdict(list)
    for first, second in pairwise(lines):
        where, test = _LOCATION.match(second), _TAP.fullmatch(first)
        if not (where and test):
            where, test = _LOCATION.match(first), _SPEC.fullmatch(second)
        if where and test:
            files[test[2]].append(place.tracked(where[1].replace(f"{place.checkout}/", "")))
    return defaultdict(lambda: iter(()), {title: iter(each) for title, each in files.items()})


def _not_found_by_node(words: Sequence[str], paths: list[str]) -> list[str]:
    """Its report names no files. Given none, and no filter, it has run all that it finds itself."""
    if not all(re.match(r"--test-(?:reporter|concurrency|timeout)\S*=", word) for word in words):
        return paths
    return [path for path in paths if not _FOUND_BY_NODE.search(path)]


def _planted(name: str, source: str) -> str:
    """It fails through the assertion that the file's own tests use."""
    if matcher := _MATCHER.search(source):
        failure = f"expect(1).{matcher[1]}(2);"
    elif function := _ASSERT.search(source):
        failure = f"{function[1]}(1, 2);"
    else:
        failure = 'throw new Error("planted");'
    return f'\n;(typeof it === "function" ? it : test)("{name}", () => {{ {failure} }});\n'


_PLANT = Plant(r".*\.(?:[cm]?[jt]s|[jt]sx)", _planted, defined_by=lambda name: name)
# The option changes what Ctrl-C does in every Node process, so ordinary runs go without it.
_STACK = Stack(
    r"node.*|MainThread",
    signal.SIGINT,
    heading="KEYBOARD_INTERRUPT",
    frame=r"\bat (?:(?P<symbol>\S+) \()?(?:file://)?(?P<path>/[^():\n]+):(?P<line>\d+):\d",
    needs=(Variable("NODE_OPTIONS", "--trace-sigint"),),
)

RUNNERS = (
    Runner(
        "jest",
        "jest",
        listen=_listen,
        narrows=True,
        not_in_name="› ",  # noqa: RUF001
        written=_jest_cases,
        listing=Listing(),
        files=Files(_TEST_FILE, start=("node_modules/.bin/jest",)),
        plant=_PLANT,
        stack=_STACK,
        parameters=r".*",  # a title is any string
        names_repeat=True,
    ),
    Runner(
        "vitest",
        "vitest",
        listen=_listen,
        narrows=True,
        not_in_name=r"^.*?\.[cm]?[jt]sx?(?: > |$)|(?<= )> ",
        written=_jest_cases,
        listing=Listing(),
        files=Files(
            _TEST_FILE, lambda _, paths: ["run", *paths], start=("node_modules/.bin/vitest",)
        ),
        plant=_PLANT,
        stack=_STACK,
        parameters=r".*",
        names_repeat=True,
    ),
    Runner(
        "mocha",
        "_?mocha",
        listen=_listen,
        narrows=True,
        written=hook_cases,
        listing=Listing(),
        files=Files(_TEST_FILE, start=("node_modules/.bin/mocha",)),
        plant=_PLANT,
        stack=_STACK,
        parameters=r".*",
        names_repeat=True,
    ),
    Runner(
        "node:test",
        "node|tsx",
        "--test",
        listen=_listen,
        narrows=True,
        prints=r"\s*(?:ok\s|not\sok\s|[✔✖﹣⚠ℹ]|#\s|TAP\s|location:\s|test\sat\s)",  # noqa: RUF001
        printed=_tap_cases,
        files=Files(_TEST_FILE, _not_found_by_node),
        plant=_PLANT,
        stack=_STACK,
        parameters=r".*",
        names_repeat=True,
    ),
    Runner("karma", "karma"),
    Runner("playwright", "playwright", "test"),
)
WRAPPERS = (Wrapper("npm", "npm|pnpm|yarn|bun", r"test[\w:-]*"),)
