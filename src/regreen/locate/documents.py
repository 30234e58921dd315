"""What a repository's documents say: specs that bear on a failure, and its conventions."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence

from regreen import shell
from regreen.ecosystems.layout import ancestors, join, nearest_first, stem
from regreen.ecosystems.roles import is_document, why_dormant, why_foreign
from regreen.ecosystems.runner import find_start
from regreen.ecosystems.tasks import followed
from regreen.evidence import Candidate, Evidence
from regreen.frozen import frozen
from regreen.locate.call_graph import failing_path
from regreen.locate.clues import Clues, read_clues
from regreen.locate.excerpts import Excerpt, excerpt
from regreen.repo.trees import SYMLINK, Tree
from regreen.source.index import Index, index_of
from regreen.source.symbols import decode

_GUIDES = ("AGENTS.md", "CLAUDE.md", "CONTRIBUTING.md", "CONTRIBUTING.rst", "CONTRIBUTING")
_ROOT_GUIDES = (".github/CONTRIBUTING.md", "docs/CONTRIBUTING.md")
_READMES = ("README.md", "README.rst", "README")
_DIARIES = ("changelog", "changes", "history", "news", "license", "notice", "authors")
_MAX_DOCUMENTS, _MAX_SPECS, _MAX_SECTION = 1000, 2, 30
_NAME_OR_VALUE = re.compile(
    r"""\b\d[\d.]*\d{2}\b|\b\w+(?:_\w+|[a-z][A-Z]\w*)|["']([\w -]{4,40})["']"""
)


@frozen
class Conventions:
    documents: tuple[Excerpt, ...]  # the nearest first, which outranks the rest
    excluded: tuple[Candidate, ...]  # documents that give another command than CI's


def find_specs(tree: Tree, evidence: Evidence) -> list[Excerpt]:
    """The sections of documents that speak of the names and values in the failing assertion."""
    if evidence.category != "test":
        return []
    index = index_of(tree)
    clues = read_clues(index, evidence)
    terms = _spec_terms(index, evidence, clues)
    near = [place.path for place in clues.places[:4]]
    documents = nearest_first(filter(_may_be_a_spec, filter(is_document, tree.entries)), near)
    hits = index.search(terms, documents[:_MAX_DOCUMENTS])
    holders = Counter(path for paths in hits.values() for path in paths)
    sections = [
        (path, span, matched)
        for path in index.texts(path for path, _ in holders.most_common(30))
        for span, matched in _matching_sections(
            index.lines(path), [t for t in hits if path in hits[t]]
        )
    ]
    spread = Counter(term for *_, matched in sections for term in matched)

    telling = (section for section in sections if _is_telling(section[2]))
    best = sorted(telling, key=lambda section: -sum(spread[t] ** -0.5 for t in section[2]))
    return [
        excerpt(
            index, path, span, f"speaks of {', '.join(matched)}", [*matched.values()], _MAX_SECTION
        )
        for path, span, matched in best[:_MAX_SPECS]
    ]


def _is_telling(terms: Collection[str]) -> bool:
    """A compound name, a code or a phrase is; a number only beside another term; a word is not."""
    is_distinct = any(re.search(r"_|[A-Za-z]\d|[a-z][A-Z]| |^[A-Z]{4,}$", term) for term in terms)
    return is_distinct or (len(terms) > 1 and any(term[0].isdigit() for term in terms))


def _may_be_a_spec(path: str) -> bool:
    return not (why_foreign(path) or why_dormant(path) or stem(path).lower() in _DIARIES)


def _spec_terms(index: Index, evidence: Evidence, clues: Clues) -> list[str]:
    texts = [t for f in evidence.failures[:3] for t in (f.assertion, f.expected, f.actual) if t]
    tests = [place for place in clues.places if place.kind == "test"]
    units = failing_path(index, tests[:4], clues.tests)
    for unit in [unit for unit in units if unit.depth == 0][:3]:
        texts += index.lines(unit.path)[unit.lines[0] - 1 : unit.lines[1]][:_MAX_SECTION]
    used = [unit.name.rpartition(".")[2] for unit in units if unit.depth == 1 and unit.name]
    found = [
        match[1] or match[0] for text in texts for match in _NAME_OR_VALUE.finditer(text[:500])
    ]
    return [
        t
        for t in dict.fromkeys([*clues.terms, *found, *used])
        if not t.startswith(("assert", "__"))
    ][:40]


def _matching_sections(
    lines: Sequence[str], terms: Sequence[str]
) -> Iterator[tuple[tuple[int, int], dict[str, int]]]:
    """Each section that holds any of the terms, with the first line that holds each."""
    patterns = {term: re.compile(rf"(?<!\w){re.escape(term)}(?!\w)") for term in terms}
    starts = sorted({1, *_headings(lines)})
    for first, after in zip(starts, [*starts[1:], len(lines) + 1], strict=True):
        matched: dict[str, int] = {}
        for number in range(first, after):
            for term, pattern in patterns.items():
                if term in lines[number - 1] and pattern.search(lines[number - 1]):
                    matched.setdefault(term, number)
        if matched:
            yield (first, after - 1), matched


def _headings(lines: Sequence[str]) -> Iterator[int]:
    fenced = False
    for number, line in enumerate(lines, 1):
        fenced ^= line.lstrip().startswith("```")
        if not fenced and re.match(r"(#{1,6}|={1,6}) \S", line):
            yield number
        elif not fenced and number > 1 and re.fullmatch(r"([=~^*#+-])\1{2,}\s*", line):
            yield number - 1 if lines[number - 2].strip() else number


def conventions(tree: Tree, paths: Sequence[str], ci_command: str | None) -> Conventions:
    """The guides that apply to `paths`: each to its own directory and what lies below it."""
    index = index_of(tree)
    homes = {"", *(directory for path in paths for directory in ancestors(path))}
    nearest = sorted(homes, key=lambda home: (-len(home.split("/")) if home else 0, home))
    guides = {join(home, name): home for home in nearest for name in _GUIDES}
    guides |= dict.fromkeys(_ROOT_GUIDES, "")
    readmes = [join(home, name) for home in nearest for name in _READMES]
    texts = index.texts([*(_followed(tree, path) for path in guides), *readmes])
    stale = {path: _stale_commands(index, path, ci_command) for path in texts}
    documents = {
        tree.entries[real].blob: _guide(index, real, home, stale[real])
        for path, home in guides.items()
        if texts.get(real := _followed(tree, path))
    }
    excluded = [
        Candidate(
            path,
            f"says to run `{next(iter(own.values()))}`, but CI ran `{ci_command}`",
            lines=tuple(own),
        )
        for path, own in stale.items()
        if own
    ]
    return Conventions(tuple(documents.values()), tuple(excluded))


def _followed(tree: Tree, path: str) -> str:
    is_link = path in tree.entries and tree.entries[path].mode == SYMLINK
    return join(path, "..", decode(tree.read(path) or b"")) if is_link else path


def _guide(index: Index, path: str, home: str, stale: Iterable[int]) -> Excerpt:
    whole = (1, len(index.lines(path)))
    reason = f"applies to {home + '/' if home else 'the whole repository'}"
    return excerpt(index, path, whole, reason, hidden=set(stale))


def _stale_commands(index: Index, path: str, ci_command: str | None) -> dict[int, str]:
    """A document's test commands by line, if none of them runs what CI ran."""
    ran = _runners(index, path, ci_command or "")
    commands = {
        number: command
        for number, command in _commands(index.lines(path))
        if any(find_start(call.words) for call in shell.calls(command))
    }
    agrees = any(ran & _runners(index, path, command) for command in commands.values())
    return commands if ran and not agrees else {}


def _commands(lines: Sequence[str]) -> Iterator[tuple[int, str]]:
    fenced = False
    for number, line in enumerate(lines, 1):
        fenced ^= line.lstrip().startswith("```")
        if fenced or line.startswith(("    ", "\t", "$ ")):
            yield number, line.strip().removeprefix("$ ")[:200]
        else:
            yield from ((number, code) for code in re.findall(r"`([^`]{1,200})`", line))


def _runners(index: Index, path: str, command: str) -> set[str]:
    """The test runners that a command names, and those that its script or task runner starts."""

    def read(name: str) -> str:
        return index.text(index.layout.above(path, name) or "")

    starts = (find_start(call.words) for call in followed(read, ("sh", "-c", command)))
    return {f"{start.tool.name} {start.verb}" for start in starts if start}
