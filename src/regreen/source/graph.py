"""Questions about a tree's files: what a name means, and who uses what."""

import posixpath
import re
from collections.abc import Collection, Iterable

from regreen.ecosystems.language import any_language, language_of
from regreen.ecosystems.layout import nearest_first, stem
from regreen.ecosystems.roles import is_test_path
from regreen.evidence import Location
from regreen.repo.trees import Tree
from regreen.source.index import Index, index_of
from regreen.source.symbols import innermost

_IMPORT_HOPS = 4
_MAX_CALLERS = 200


def resolve_path(tree: Tree, printed: str) -> str | None:
    """The file meant by a path, class name or test id that a tool printed."""
    return index_of(tree).layout.resolve(printed)


def related_tests(tree: Tree, paths: Iterable[str]) -> list[str]:
    """The tests among `paths`, then those named after them, then those that import them."""
    index = index_of(tree)
    reached = frontier = set(paths)
    subjects = {subject_of(path) for path in reached if not index.is_barrel(path)}
    namesakes = [p for p in index.code_files() if subject_of(p) in subjects and is_test_path(p)]
    found = [*sorted(reached & tree.entries.keys()), *nearest_first(namesakes, reached)]
    for _ in range(_IMPORT_HOPS):
        frontier = importers(index, frontier) - reached
        found += sorted(frontier)
        reached = reached | frontier
    return [
        path for path in dict.fromkeys(found) if is_test_path(path) and holds_tests(index, path)
    ]


def callers(tree: Tree, name: str) -> list[Location]:
    """Where code uses a name, other than to define it. Matched by name, not by type."""
    index, word = index_of(tree), re.split(r"\.|::", name)[-1]
    use = re.compile(rf"(?<![\w$]){re.escape(word)}(?![\w$])")
    found = []
    for path in index.texts(index.search([word], index.code_files())[word][:_MAX_CALLERS]):
        defined = index.definitions(path)
        own = {definition.line for definition in defined if definition.name == word}
        for number, line in enumerate(index.lines(path), 1):
            if number not in own and use.search(line) and not is_comment(line):
                around = innermost(defined, number)
                found.append(Location(path, number, around.qualified if around else None))
    return found[:_MAX_CALLERS]


def is_comment(line: str) -> bool:
    return bool(re.match(r"\s*(#(\s|$)|//|/\*|\*(\s|/|$))", line))


def subject_of(path: str) -> str:
    """What a file is about: the same for `cart.py`, `test_cart.py` and `CartTest.java`."""
    bare = re.sub(r"^[Tt]ests?_?|[_-]?([Tt]ests?|[Ss]pec|IT)$", "", stem(path))
    return re.sub(r"[_-]", "", bare).lower()


def holds_tests(index: Index, path: str) -> bool:
    """A test file proper, not a helper or a fixture."""
    language = language_of(path)
    if language and posixpath.basename(path) == language.fixture_file:
        return False
    return bool(any_language("declares_test").search(index.text(path)))


def importers(index: Index, targets: Collection[str]) -> set[str]:
    """The files that import any target. Only one that spells its name or lies beside it can."""
    names = {name.encode(errors="replace") for path in targets for name in _names(index, path)}
    homes = {posixpath.dirname(path) for path in targets}
    languages = {language.imports for path in targets if (language := language_of(path))}
    kin = [
        path
        for path in (index.code_files() if targets else ())
        if (language := language_of(path)) and (language.imports in languages or not languages)
    ]
    suspects = [
        path
        for path, content in index.scan(kin)
        if posixpath.dirname(path) in homes or any(name in content for name in names)
    ]
    return {
        path for path in index.texts(suspects) if any(p in targets for p in index.imports(path))
    }


def _names(index: Index, path: str) -> set[str]:
    """The words by which an import may refer to a file."""
    language = language_of(path)
    if language and (index.is_barrel(path) or language.sees_directory):
        manifests = index.layout.packages.get(index.layout.package_of(path), [])
        declared = r"""(?m)^\s*\{?\s*(?:"name"\s*:|name\s*=|module)\s*"?([^\s",]+)"""
        packages = re.findall(declared, "\n".join(index.texts(manifests).values()))
        directory = posixpath.basename(posixpath.dirname(path)) or stem(path)
        spelled = {directory, *packages, *(name.replace("-", "_") for name in packages)}
        return spelled | {"..", *(f"{root}::" for root in language.own_roots)}
    own = {definition.name for definition in index.definitions(path) if not definition.parent}
    return {stem(path), *(language.spellings(stem(path), own) if language else ())}
