"""What failing tests expected and got: from a probe where there is one, else as printed."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from difflib import SequenceMatcher
from typing import TYPE_CHECKING

from regreen.ecosystems.expectation import PROBE, Assertion, Part, expectations_for, operands
from regreen.ecosystems.fixer import Replacement, replaced
from regreen.ecosystems.remedy import Source, lines_of, replacing, span_of
from regreen.evidence import Failure
from regreen.frozen import frozen
from regreen.proposers.expectations.literals import Literal, of_string, parse
from regreen.proposers.protocol import Task
from regreen.repo.trees import Tree

if TYPE_CHECKING:
    from ast_grep_py import SgNode

_MAX_RECORDS, _MAX_PROBED_BYTES = 200, 8 << 20
_ALIKE = 0.6
_SLACK = 12  # tokens by which the start or end of a text may have grown or shrunk
_CALLS = re.compile(r"Expected: [\w.]+(?P<expected>\(.*\))\n.*Actual: [\w.]+(?P<actual>\(.*\))")
_TOKEN = re.compile(r"\w+|\s+|.")


@frozen
class Mismatch:
    path: str
    line: int
    actual: Literal
    expected: Literal
    assertion: Assertion | None = None
    arguments: tuple[Literal, ...] = ()  # of the test, which tell its row in a table
    tests: tuple[str, ...] = ()  # and so may its name


def probed(task: Task, tree: Tree, tests: list[tuple[Source, list[range]]]) -> list[Mismatch]:
    """One run shows every stale assertion on these lines, with both values whole."""
    sites = [(source, each) for source, lines in tests for each in _assertions(source, lines)]
    if not sites:
        return []
    with task.workspace.copy(tree) as copy:
        output = copy.reports / "values"
        for source, _ in tests:
            own = [(n, each) for n, (home, each) in enumerate(sites) if home is source]
            text = _with_probes(source, own, str(output)) if own else source.text
            (copy.path / source.path).write_bytes(text.encode(errors="surrogateescape"))
        copy.run(task.command, "read the values that tests compare")
        is_plain = output.is_file() and not output.is_symlink()
        rows = output.read_bytes()[:_MAX_PROBED_BYTES].splitlines() if is_plain else []
    found = []
    for row in list(dict.fromkeys(rows))[:_MAX_RECORDS]:
        with suppress(ValueError, TypeError, IndexError):  # the tests can write anything there
            number, *texts = json.loads(row)
            source, site = sites[number]
            actual, expected, *arguments = (parse(source.path, str(text)) for text in texts)
            if site.part and expected.kind != "code":
                actual = of_string(_in_its_place(expected.string, actual.string, site.part))
            line = lines_of(site.whole).start
            found.append(Mismatch(source.path, line, actual, expected, site, tuple(arguments)))
    return found


def printed(failure: Failure, path: str, line: int) -> Iterator[Mismatch]:
    """Each way in which the output can be read. At most one will be found in the test."""
    if failure.expected and failure.actual:
        sides = failure.actual, failure.expected
        for actual, expected in ((parse(path, side) for side in sides), map(of_string, sides)):
            yield Mismatch(path, line, actual, expected, tests=failure.tests)
    if calls := _CALLS.search(failure.excerpt):  # of a mock, whose name the test does not spell
        actual, expected = (Literal("code", calls[side]) for side in ("actual", "expected"))
        yield Mismatch(path, line, actual, expected)
    for shape in expectations_for(path).wrong_messages:
        if found := re.search(shape, failure.excerpt):
            pattern, text = (parse(path, found[name]).string for name in ("pattern", "text"))
            start, plain, end = re.fullmatch(r"(?s)(\^?)(.*?)(\$?)", pattern).groups()  # type: ignore[union-attr]
            plain = re.sub(r"\\(\W)", r"\1", plain)
            if part := nearest_part(plain, text):
                special = r"[(){}\[\]*+?|\\$^" + "." * ("\\." in pattern) + "]"
                escaped = start + re.sub(special, r"\\\g<0>", part) + end
                for new, old in ((escaped, pattern), (part, plain)):
                    yield Mismatch(path, line, of_string(new), of_string(old))


def _in_its_place(wanted: str, text: str, part: Part) -> str:
    if part == "anywhere" or not (wanted and text):
        return nearest_part(wanted, text) or wanted
    tokens, count = _TOKEN.findall(text), len(_TOKEN.findall(wanted))
    lengths = sorted(range(max(1, count - _SLACK), count + _SLACK), key=lambda n: abs(n - count))
    edges = ["".join(tokens[:n] if part == "start" else tokens[-n:]) for n in lengths]
    best = max(edges, key=lambda edge: SequenceMatcher(None, wanted, edge).ratio())
    return best if SequenceMatcher(None, wanted, best).ratio() >= _ALIKE else edges[0]


def nearest_part(wanted: str, text: str) -> str | None:
    """The stretch of `text` that `wanted` has turned into, if any is much like it."""
    ours, best, found = _TOKEN.findall(wanted), _ALIKE, None
    lines = text.splitlines(keepends=True)[:2000]
    for at in range(len(lines)):
        theirs = _TOKEN.findall("".join(lines[at : at + wanted.count("\n") + 1])[:2000])
        blocks = SequenceMatcher(None, ours, theirs, False).get_matching_blocks()
        if blocks := [b for b in blocks if "".join(ours[b.a : b.a + b.size]).strip()]:
            first, last = blocks[0], blocks[-1]
            part = "".join(theirs[max(0, first.b - first.a) : last.b + len(ours) - last.a])
            part = part if wanted[-1].isspace() else part.rstrip()
            if (ratio := SequenceMatcher(None, wanted, part).ratio()) >= best:
                best, found = ratio, part
    return found


def _assertions(source: Source, tests: list[range]) -> Iterator[Assertion]:
    read, stack = expectations_for(source.path).assertion, [source.root] if source.root else []
    while stack:
        node = stack.pop()
        lines = lines_of(node)
        if any(lines.start < test.stop and test.start < lines.stop for test in tests):
            if found := read(node):
                yield found
            else:
                stack += reversed(node.children())


def _with_probes(source: Source, sites: list[tuple[int, Assertion]], output: str) -> str:
    parts = []
    for number, site in sites:
        values = (f"({side.text()})" for side in (site.actual, site.expected))
        words = [str(number), f"'{site.part}'", *values, f"[{', '.join(parameters(site))}]"]
        parts.append(replacing(site.whole, f"{PROBE}({', '.join(words)})"))
    *_, top, _ = [sites[0][1].whole, *sites[0][1].whole.ancestors()]
    at = span_of(top)[0]
    probe = expectations_for(source.path).probe.replace("OUTPUT", json.dumps(output))
    return replaced(source.text, [Replacement(at, at, f"{probe}\n"), *parts])


def parameters(site: Assertion) -> list[str]:
    lists = (node.field("parameters") for node in site.whole.ancestors())
    written: list[SgNode] = operands(next(filter(None, lists), None))
    names = (re.match(r"[A-Za-z_]\w*", each.text()) for each in written)
    return [name[0] for name in names if name]
