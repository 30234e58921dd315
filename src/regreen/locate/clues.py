"""What a failure's evidence says about a repository: places in it, and terms to look for."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Literal

from regreen.ecosystems.language import any_language, languages
from regreen.ecosystems.layout import Layout
from regreen.ecosystems.roles import is_test_path
from regreen.evidence import Evidence, Failure, Location
from regreen.frozen import frozen
from regreen.source.graph import holds_tests
from regreen.source.index import Index

# helper: test support code in a stack. cited: named by the failure's message. mention: by the log.
Kind = Literal["diagnostic", "cited", "frame", "test", "helper", "mention"]

_PATH = re.compile(
    r"(?<![\w.@+\-/\\])((?:[A-Za-z]:)?[\w.@+\-/\\]{1,300}\.[A-Za-z]\w{0,9})(?![\w/\\])"
    r"(?:(?:\"?, line |:\[?|\()(\d{1,7}))?"
)
_QUOTED = re.compile(r"""(?<!\w)(?:'([^'\n]{3,80})'|"([^"\n]{3,80})"|`([^`'\n]{3,80})[`'])""")
_COMPOUND = re.compile(
    r"\b(?=\w*(?:[a-z][A-Z]|[A-Za-z0-9]_[A-Za-z]|[A-Z]{3}\d))[A-Za-z_]\w{3,79}\b"
)
_PHRASE = re.compile(r"\b[A-Za-z]+(?: [A-Za-z]+){3,11}\b")
_TOOL_WORD = re.compile(r"^(assert|expect|to[A-Z]|__)|(Error|Exception|Warning|Failure)$")
_STACK = re.compile(r'(?m)^\s*(File ".*", line \d+, in |at \S.*:\d+\)?$|Traceback )')
_DOES_NOT_PARSE = re.compile(r"\b(Syntax|Indentation|Tab|Parse)Error\b")
_MODULE_AFTER = r"{}\s+[`'\"]?([@\w][\w@./-]*)"
_MAX_NAMESAKES = 200
_MAX_FAILURES, _MAX_FRAMES, _MAX_TESTS, _MAX_TERMS = 12, 12, 8, 24


@frozen
class Place:
    path: str
    line: int | None
    kind: Kind
    failure: int  # which failure names it; 0 is the cause
    rank: int = 0  # among that failure's frames; 0 is the nearest to the fault


@frozen
class Clues:
    places: tuple[Place, ...]
    tests: tuple[str, ...]  # the failing tests' own names, without file, class or parameters
    terms: tuple[str, ...]
    missing: str | None  # a module that could not be imported, and that is not the repository's


def read_clues(index: Index, evidence: Evidence) -> Clues:
    causes = [failure for failure in evidence.failures if not failure.consequence]
    failures = (causes or evidence.failures)[:_MAX_FAILURES]
    step, layout = evidence.step, index.layout
    directory = (step.directory if step else None) or ""
    texts = [failure.excerpt for failure in failures]
    near = _whereabouts(index, evidence, failures)
    places = [
        place
        for number, failure in enumerate(failures)
        for place in _places(index, failure, number, near, directory)
    ]
    in_command = {path for path, _ in mentioned(layout, (step.command if step else None) or "")}
    for number, text in enumerate([*texts, evidence.brief]):
        named = mentioned(layout, text, directory, near)
        places += [
            Place(p, line, "mention", number) for p, line in named if line or p not in in_command
        ]
    tests = [name_of_test(test) for failure in failures for test in failure.tests[:_MAX_TESTS]]
    missing = _missing_module(layout, failures[0]) if failures else None
    return Clues(tuple(places), _distinct(tests, _MAX_TESTS), _terms(failures), missing)


def _whereabouts(index: Index, evidence: Evidence, failures: Sequence[Failure]) -> list[str]:
    """Paths that settle which package a relative name is in, from the surest kind of hint."""
    layout = index.layout
    holders = []
    for failure in failures:
        for test in failure.tests[:1]:
            namesakes = layout.ending(re.split(r"::| > ", failure.test_file or test)[0])
            texts = index.texts(namesakes[:_MAX_NAMESAKES])
            holders += [path for path, text in texts.items() if name_of_test(test) in text]
    command = (evidence.step.command if evidence.step else None) or ""
    said = "\n".join([command, evidence.brief, *(failure.excerpt for failure in failures)])
    words = set(re.findall(r"[\w.-]+", command))
    packages = [
        f"{home}/"
        for home in layout.packages
        if f"/{home}/" in said or f"/{home}\n" in said or home.rpartition("/")[2] in words
    ]
    in_both = [path for path in holders if path.startswith(tuple(packages))]
    in_full = [path for path, _ in mentioned(layout, said) if path in said]
    return (in_both or holders or [*packages, *in_full])[:20]


def _places(
    index: Index, failure: Failure, number: int, near: Sequence[str], directory: str
) -> Iterator[Place]:
    layout = index.layout
    printed = [*filter(None, [failure.test_file]), *failure.tests[:_MAX_TESTS]]
    tests = dict.fromkeys(filter(None, (layout.resolve(test, near, directory) for test in printed)))
    yield from (Place(path, None, "test", number) for path in tests)
    frames = [
        (path, frame)
        for frame in failure.frames[:_MAX_FRAMES]
        if (path := _file_of(layout, frame, near, directory))
    ]
    is_stack = failure.category == "test" or _STACK.search(failure.excerpt)
    for rank, (path, frame) in enumerate(frames):
        kind: Kind = "frame"
        if not is_stack or (rank == 0 and _DOES_NOT_PARSE.search(failure.message)):
            kind = "diagnostic"
        elif path in tests or is_test_path(path):
            kind = "test" if path in tests or holds_tests(index, path) else "helper"
        yield Place(path, frame.line, kind, number, rank)
    in_stack = {path for path, _ in frames}
    for path, line in mentioned(layout, failure.message[:1000], directory, near):
        if path not in in_stack:
            yield Place(path, line, "cited" if line else "mention", number)


def _file_of(layout: Layout, frame: Location, near: Sequence[str], directory: str) -> str | None:
    """A frame may have a bare file name, and its package in the symbol."""
    by_class = (
        layout.resolve(frame.symbol, near) if frame.symbol and "/" not in frame.path else None
    )
    if by_class and by_class.endswith(f"/{frame.path}"):
        return by_class
    return layout.resolve(frame.path, near, directory)


def _missing_module(layout: Layout, failure: Failure) -> str | None:
    found = any_language("missing_module", _MODULE_AFTER).search(failure.message)
    if found is None or found[1].startswith("@/"):
        return None
    parts = re.split(r"[./]", found[1])
    is_shared = any(parts[0] in each.shared_roots for each in languages())
    home = "/".join(parts[: 3 if is_shared else 1])
    directories = (f"/{directory}/" for directory in layout.by_directory)
    is_own = any(
        home in each.own_roots or any(layout.named(home + end) for end in each.module_endings)
        for each in languages()
    )
    return None if is_own or any(f"/{home}/" in name for name in directories) else found[1]


def mentioned(
    layout: Layout, text: str, directory: str = "", near: Sequence[str] = ()
) -> Iterator[tuple[str, int | None]]:
    """The repository's files that a text names, each with the line that follows the name."""
    for printed, line in dict.fromkeys(_PATH.findall(text)):
        if path := layout.resolve(printed, near, directory):
            yield path, int(line) if line else None


def name_of_test(test: str) -> str:
    """`tests/a.py::A::test_b[1]` as `test_b`, `a.B.c(D)` as `c`, and `a > b c` as `b c`."""
    if called := re.fullmatch(r"([\w.$#]+) ?[(\[].*[)\]]", test):
        test = called[1]
    last = re.split(r"::| [>\u203a] ", re.sub(r"\[.*\]$", "", test))[-1].strip()
    if re.match(r"Test\w*/", last):
        return last.partition("/")[0]
    return last if " " in last else re.split(r"[.#:]", last)[-1]


def _terms(failures: Iterable[Failure]) -> tuple[str, ...]:
    """The quoted values, compound names and phrases in failures' messages and assertions."""
    terms: list[str] = []
    for failure in failures:
        parts = (failure.message, failure.assertion, failure.expected, failure.actual)
        text = "\n".join(part[:1000] for part in parts if part)
        text = _PATH.sub(lambda m: " " if "/" in m[0] else m[0], text)
        terms += ["".join(groups).strip() for groups in _QUOTED.findall(text)]
        terms += _COMPOUND.findall(text) + _PHRASE.findall(text)
    telling = (t for t in terms if re.search(r"[A-Za-z]{3}", t) and not _TOOL_WORD.search(t))
    return _distinct(telling, _MAX_TERMS)


def _distinct(words: Iterable[str], most: int) -> tuple[str, ...]:
    return tuple(dict.fromkeys(word for word in words if len(word) > 2))[:most]
