"""What a failure's evidence says about a repository: places in it, and terms to look for."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from regreen.evidence import Evidence, Failure
from regreen.repo.index import Index
from regreen.repo.layout import Layout
from regreen.repo.roles import is_test_path

_PATH = re.compile(
    r"(?<![\w.@+\-/\\])((?:[A-Za-z]:)?[\w.@+\-/\\]{1,300}\.[A-Za-z]\w{0,9})(?![\w/\\])"
    r"(?:(?:\", line |:\[?|\()(\d{1,7}))?"
)
_QUOTED = re.compile(r"""(?<!\w)(?:'([^'\n]{3,80})'|"([^"\n]{3,80})"|`([^`'\n]{3,80})[`'])""")
_COMPOUND = re.compile(
    r"\b(?=\w*(?:[a-z][A-Z]|[A-Za-z0-9]_[A-Za-z]|[A-Z]{3}\d))[A-Za-z_]\w{3,79}\b"
)
_PHRASE = re.compile(r"\b[A-Za-z]+(?: [A-Za-z]+){3,11}\b")
_TOOL_WORD = re.compile(r"^(assert|expect|to[A-Z]|__)|(Error|Exception|Warning|Failure)$")
_MAX_FAILURES, _MAX_FRAMES, _MAX_TESTS, _MAX_TERMS = 12, 12, 8, 24


@dataclass(frozen=True)
class Place:
    path: str
    line: int | None
    kind: Literal["test", "frame", "diagnostic", "mention"]
    failure: int  # which failure names it; 0 is the cause
    rank: int = 0  # among that failure's frames; 0 is the nearest to the fault


@dataclass(frozen=True)
class Clues:
    places: tuple[Place, ...]
    tests: tuple[str, ...]  # the failing tests' own names, without file, class or parameters
    terms: tuple[str, ...]


def read_clues(index: Index, evidence: Evidence) -> Clues:
    causes = [failure for failure in evidence.failures if not failure.consequence]
    failures = (causes or evidence.failures)[:_MAX_FAILURES]
    directory = (evidence.step.directory if evidence.step else None) or ""
    texts = [failure.excerpt for failure in failures]
    # Paths with directories are rarely ambiguous, and show which package the bare names are in.
    near = [path for path, _ in mentioned(index.layout, "\n".join(texts), directory, bare=False)][
        :20
    ]
    places = [
        place
        for number, failure in enumerate(failures)
        for place in _places(index.layout, failure, number, near, directory)
    ]
    for number, text in enumerate([*texts, evidence.brief]):
        named = mentioned(index.layout, text, directory, near)
        places += [Place(path, line, "mention", number) for path, line in named]
    tests = [test_name(test) for failure in failures for test in failure.tests[:_MAX_TESTS]]
    return Clues(tuple(places), _distinct(tests, _MAX_TESTS), failure_terms(failures))


def _places(
    layout: Layout, failure: Failure, number: int, near: Sequence[str], directory: str
) -> Iterator[Place]:
    printed = [failure.test_file] if failure.test_file else []
    tests = (
        layout.resolve(test, near, directory) for test in [*printed, *failure.tests[:_MAX_TESTS]]
    )
    for path in dict.fromkeys(filter(None, tests)):
        yield Place(path, None, "test", number)
    rank = 0
    for frame in failure.frames[:_MAX_FRAMES]:
        # A JVM frame has a bare file name, and its package in the symbol.
        by_class = "/" not in frame.path and layout.resolve(frame.symbol or "", near)
        same_file = by_class and by_class.endswith(f"/{frame.path}")
        if found := by_class if same_file else layout.resolve(frame.path, near, directory):
            if failure.category != "test":
                yield Place(found, frame.line, "diagnostic", number, rank)
            else:
                yield Place(
                    found, frame.line, "test" if is_test_path(found) else "frame", number, rank
                )
            rank += 1


def mentioned(
    layout: Layout, text: str, directory: str = "", near: Sequence[str] = (), bare: bool = True
) -> Iterator[tuple[str, int | None]]:
    """The repository's files that a text names, each with the line that follows the name."""
    for printed, line in dict.fromkeys(_PATH.findall(text)):
        if (bare or re.search(r"[/\\]", printed)) and (
            path := layout.resolve(printed, near, directory)
        ):
            yield path, int(line) if line else None


def test_name(test: str) -> str:
    """`tests/a.py::A::test_b[1]` as `test_b`, `a.B.c(D)` as `c`, and `a > b c` as `b c`."""
    if called := re.fullmatch(r"([\w.$#]+) ?[(\[].*[)\]]", test):
        test = called[1]
    last = re.split(r"::| [>\u203a] ", re.sub(r"\[.*\]$", "", test))[-1].strip()
    if re.match(r"Test\w*/", last):
        return last.partition("/")[0]
    return last if " " in last else re.split(r"[.#:]", last)[-1]


def failure_terms(failures: Iterable[Failure]) -> tuple[str, ...]:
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
