"""Edits that a test's author would make without thinking: a rename carried over, a typo fixed."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from functools import cached_property
from pathlib import PurePosixPath
from typing import NamedTuple

from regreen.ecosystems import language as languages
from regreen.ecosystems.roles import is_check_path, is_test_path, language_of
from regreen.ecosystems.rules import pattern_in
from regreen.ecosystems.syntax import is_readable
from regreen.proof.diff import FileDiff, TextPatch
from regreen.source.symbols import definitions

_MOST_SOURCES, _MOST_PARSED, _MOST_HOMES = 3000, 12, 3
_MOST_SWAPS, _MOST_LINES = 20, 400
_TYPO = 0.8  # how alike two spellings of one name are
_WORD = re.compile(r"\w+")
_STRING = re.compile(r"""(["'`])(?:\\.|(?!\1)[^\\\n])*+\1""")
_NAMES_CODE = re.compile(r"(?i)patch|mock|spy|stub|attr\(|import|require")
_COMMENT = re.compile(r"(?m)^[ \t]*+(#|//)(?![\[!]|include|go:).*")
_CONFLICT_MARKER = re.compile(r"(?m)^(<{7}|={7}|>{7}).*")
_PUNCTUATION = re.compile(r"""[\s()\[\]{},:;"'`\\]""")


class Swap(NamedTuple):
    line: int  # of the earlier text, from 1
    span: tuple[int, int]
    old: str
    new: str


def without_upkeep(patch: TextPatch) -> TextPatch:
    """The patch as if its tests had followed the source's renames, and had parsed, all along."""
    edits = [
        e for e in patch.where(_is_test_code) if is_readable(e.before) and is_readable(e.after)
    ]
    swaps = {edit: list(_swaps(edit)) for edit in edits}
    pairs = Counter((each.old, each.new) for found in swaps.values() for each in found)
    source = _Source(patch)
    renames = {pair for pair, _ in pairs.most_common(_MOST_SWAPS) if source.renames(*pair)}
    texts = {}
    for edit in edits:
        lines = edit.before.split("\n")
        for line, (start, end), old, new in reversed(swaps[edit]):
            if (old, new) in renames:
                lines[line - 1] = lines[line - 1][:start] + new + lines[line - 1][end:]
        text = "\n".join(lines)
        texts[edit.path] = edit.after if _only_fixes_syntax(edit, text) else text
    return patch.with_before(texts)


def brings_nothing_new(patch: TextPatch, paths: Sequence[str]) -> bool:
    """Whether these tests gain no value and no name, but for their imports and renames."""
    edits = [edit for edit in without_upkeep(patch).edits if edit.path in paths]
    modules = _Source(patch).modules
    if not all(_is_test_code(edit.path) and _new_words(edit) <= modules for edit in edits):
        return False
    # What a test checked cannot be read while it does not parse.
    return not any(_is_broken(edit.path, edit.before) for edit in edits)


def essence(path: str, text: str) -> str:
    """A test's text, less what a linter or a moved import changes."""
    if language_of(path):
        text = pattern_in(path, "imports").sub("", _COMMENT.sub("", text))
        text = re.sub(r",(?=\s*+[)\]}])|;", "", text.replace("'", '"'))
    return "".join(text.split())


def _is_test_code(path: str) -> bool:
    return is_test_path(path) and language_of(path) is not None


def _new_words(edit: FileDiff) -> set[str]:
    after = pattern_in(edit.path, "imports").sub("", _COMMENT.sub("", edit.after))
    known = set(_WORD.findall(edit.before)) | {"self", "async", "await"}
    # A test's name may follow that of what it tests.
    parts = {part.lower() for word in known for part in _parts(word)}
    return {
        word
        for word in set(_WORD.findall(after)) - known
        if not (word.lower().startswith("test") and parts.issuperset(map(str.lower, _parts(word))))
    }


def _parts(name: str) -> list[str]:
    return re.findall(r"[A-Z]?[a-z\d]+|[A-Z]+(?![a-z])", name)


def _only_fixes_syntax(edit: FileDiff, before: str) -> bool:
    texts = (_CONFLICT_MARKER.sub("", before), edit.after)
    if len({_PUNCTUATION.sub("", text) for text in texts}) > 1:
        return False
    return _is_broken(edit.path, before) and not _is_broken(edit.path, edit.after)


def _is_broken(path: str, text: str) -> bool:
    from ast_grep_py import SgRoot

    if (language := languages.language_of(path)) and language.syntax(b"") is not None:
        return language.syntax(text.encode(errors="replace")) is None
    pending = [SgRoot(text, language_of(path) or "").root()]
    while pending:
        node = pending.pop()
        pending += (parts := node.children())
        if node.kind() == "ERROR" or not (parts or node.text() or node.is_named()):  # or missing
            return True
    return False


def _swaps(edit: FileDiff) -> Iterator[Swap]:
    """Each name on a removed line that stands where the nearest added line has another."""
    added = defaultdict(list)
    for line in edit.added[:_MOST_LINES]:
        added[_shape(line.text)].append(_WORD.findall(line.text))
    for line in edit.removed[:_MOST_LINES]:
        words = list(_WORD.finditer(line.text))
        alike = added[_shape(line.text)]
        shared = [sum(a[0] == b for a, b in zip(words, other, strict=True)) for other in alike]
        strings = [] if _NAMES_CODE.search(line.text) else list(_STRING.finditer(line.text))
        if not alike:
            continue
        nearest = alike[shared.index(max(shared))]
        alike.remove(nearest)
        for old, new in zip(words, nearest, strict=True):
            is_quoted = any(each.start() < old.start() < each.end() for each in strings)
            if old[0] != new and old[0].isidentifier() and new.isidentifier() and not is_quoted:
                yield Swap(line.number, old.span(), old[0], new)


def _shape(line: str) -> str:
    return "".join(_WORD.sub("_", line).split())


class _Source:
    """The product as the patch leaves it."""

    def __init__(self, patch: TextPatch) -> None:
        self.patch = patch

    @cached_property
    def paths(self) -> list[str]:
        return [p for p in self.patch.after.paths if language_of(p) and not is_check_path(p)]

    @cached_property
    def texts(self) -> dict[str, str]:
        return self.patch.after.texts(self.paths[:_MOST_SOURCES])

    @cached_property
    def modules(self) -> set[str]:
        return {PurePosixPath(part).stem for path in self.paths for part in path.split("/")}

    @cached_property
    def imported(self) -> set[str]:
        """The words in the edited files' earlier imports."""
        found = (
            m for e in self.patch.edits for m in pattern_in(e.path, "imports").finditer(e.before)
        )
        return {word for statement in found for word in _WORD.findall(statement[0])}

    def renames(self, old: str, new: str) -> bool:
        """Whether `new` took the place of `old` lately, or `old` is a misspelling of it."""
        is_dead = not self._holding(old)
        if new in self.modules and old in self.imported - self.modules and not self._homes(old):
            return True
        is_alike = abs(len(old) - len(new)) < 2 and SequenceMatcher(None, old, new).ratio() >= _TYPO
        holders = self._holding(new)
        if holders and is_alike and is_dead:
            return True
        homes = self._homes(new) or holders
        return any(self._took_place(path, old, new) for path in homes[:_MOST_HOMES])

    def _holding(self, name: str) -> list[str]:
        """Those that the patch changes or its tests name come first."""
        word = re.compile(rf"\b{name}\b")
        paths = [path for path, text in self.texts.items() if name in text and word.search(text)]
        near = {w for e in self.patch.edits for w in _WORD.findall(f"{e.path} {e.after[:5000]}")}
        return sorted(paths, key=lambda path: PurePosixPath(path).stem not in near)

    def _homes(self, name: str) -> list[str]:
        paths = (
            path for path in self._holding(name)[:_MOST_PARSED] if is_readable(self.texts[path])
        )
        return [path for path in paths if name in _declared(path, self.texts[path])]

    def _took_place(self, path: str, old: str, new: str) -> bool:
        now = self.texts[path]
        versions = (self.patch.before.text(path), *self.patch.history(path))
        for then in (text for text in versions if old in text and is_readable(text)):
            had, has = _declared(path, then), _declared(path, now)
            if had[old] > has[old] and had[new] < has[new]:
                return True
            had, has = Counter(_WORD.findall(then)), Counter(_WORD.findall(now))
            if had[old] and not has[old] and not had[new]:
                return True
        return False


def _declared(path: str, text: str) -> Counter[str]:
    """The names of a file's definitions and of their parameters."""
    found = definitions(path, text)
    return Counter(w for each in found for w in {each.name, *_WORD.findall(each.signature)})
