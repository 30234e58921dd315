"""Which functions a patch bears on, and the trees in which they report their calls."""

from __future__ import annotations

import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import field
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING

from regreen.ecosystems.calls import Calls, Insertion, Plan, calls_in
from regreen.ecosystems.roles import is_source, is_test_path
from regreen.frozen import frozen
from regreen.repo.trees import Tree
from regreen.source.graph import importers, is_comment
from regreen.source.index import index_of
from regreen.source.symbols import innermost, syntax_tree

if TYPE_CHECKING:
    from ast_grep_py import SgNode

_MOST_WATCHED, _MOST_SIBLINGS = 24, 6
_MOST_FILES = 40  # of the commit's, and of those that may call a changed function
_TOKEN = re.compile(r"""\d+\.\d+|\w+|[-+*/%<>=!&|^~?]+""")
_WORD = re.compile(r"""(["'])([A-Za-z][\w .-]{0,30})\1""")
_KEY = re.compile(r"""["']([A-Za-z][\w .-]{0,30})["']|[{,]\s*([A-Za-z]\w*): ?(?=[\[{\d"'ntf])""")
_STRING = re.compile(r"""(["'`])((?:(?!\1)[^\\\n]){0,40})\1|[(,] ?/\^?\\?([^/\\\n$]{1,8})\$?/""")
_NUMBER = re.compile(r"(?<![\w.])\d[\d_]{0,11}(?:\.\d{1,9})?(?![\w.])")


@frozen
class Function:
    path: str
    name: str  # with those of the classes and functions around it
    node: SgNode

    @property
    def id(self) -> str:
        return f"{self.path}:{self.name}"

    @property
    def line(self) -> int:
        return self.node.range().start.line + 1

    @cached_property
    def code(self) -> str:
        return code_of(self.node.text())

    @property
    def parameters(self) -> list[str]:
        """Their tokens."""
        given = self.node.field("parameters") or self.node.field("parameter")
        return list(tokens(given.text())) if given else []

    @cached_property
    def defaults(self) -> dict[str, bool]:
        """The names of its parameters, and whether a call may leave each out."""
        given = self.node.field("parameters")
        texts = (each.text() for each in given.children() if each.is_named()) if given else ()
        return {found[0]: "=" in text for text in texts if (found := re.match(r"\w+", text))}

    @property
    def parts(self) -> list[str]:
        return re.findall(r"[\w$]+", self.name)

    @property
    def called_as(self) -> str:
        """A constructor, an operator or a closure goes by the name around it."""
        *around, name = self.parts or [self.name]
        is_implicit = around and (name.startswith("__") or name in ("constructor", "returned"))
        return around[-1] if is_implicit else name

    def mentions(self, names: Iterable[str]) -> bool:
        return not tokens(self.code).keys().isdisjoint(names)


def code_of(text: str) -> str:
    lines = (line.rstrip() for line in text.split("\n"))
    return "\n".join(line for line in lines if line and not is_comment(line))


def tokens(code: str) -> Counter[str]:
    return Counter(_TOKEN.findall(code))


def literals(code: str) -> list[str | float]:
    numbers = (float(each) if "." in each else int(each) for each in _spelled_numbers(code))
    return list(dict.fromkeys([*(found[2] for found in _WORD.finditer(code)), *numbers]))


def strings(code: str) -> list[str]:
    """With the patterns that are only a few characters."""
    return list(
        dict.fromkeys(filter(None, (each[2] or each[3] for each in _STRING.finditer(code))))
    )


def _names(code: str) -> list[str]:
    """Words in quotes, and keys that need none."""
    return list(dict.fromkeys(each[1] or each[2] for each in _KEY.finditer(code)))


def _spelled_numbers(code: str) -> Iterator[str]:
    return (each.replace("_", "") for each in _NUMBER.findall(code))


def functions(tree: Tree, path: str) -> dict[str, Function]:
    return _functions(path, index_of(tree).text(path))


@lru_cache(maxsize=256)
def _functions(path: str, text: str) -> dict[str, Function]:
    calls, root = calls_in(path), syntax_tree(path, text)
    if calls is None or root is None:
        return {}
    found: dict[str, Function] = {}
    scopes = (*calls.functions, *calls.classes)
    for node in root.find_all(any=[{"kind": kind} for kind in calls.functions]):
        if name := calls.name(node):
            around = [calls.name(each) for each in node.ancestors() if each.kind() in scopes]
            name = ".".join([*filter(None, reversed(around)), name]).replace(":", " ")
            while f"{path}:{name}" in found:  # a property's setter, or an overload
                name += "#"
            found[f"{path}:{name}"] = Function(path, name, node)
    return found


@frozen
class Versions:
    """The source before the commit, after it, and with the patch. All have today's tests."""

    green: Tree
    red: Tree
    patched: Tree
    _watching: dict[str, Tree] = field(default_factory=dict)

    @cached_property
    def patch_paths(self) -> list[str]:
        return _sources(self.red, self.patched)

    @cached_property
    def commit_paths(self) -> list[str]:
        paths = _sources(self.green, self.red)
        return sorted(paths, key=lambda path: path not in self.patch_paths)[:_MOST_FILES]

    @cached_property
    def own(self) -> dict[str, Function]:
        """Those that the patch changes, in their text or in a definition that they name."""
        return _changed(self.red, self.patched, self.patch_paths)

    @cached_property
    def committed(self) -> dict[str, Function]:
        return _changed(self.green, self.red, self.commit_paths)

    @cached_property
    def watched(self) -> dict[str, Function]:
        """The patch's, their callers and the commit's, as they are with the patch."""
        callers = (each.id for id in self.own for each in self.callers[id])
        ids = list(dict.fromkeys([*self.own, *callers, *self.committed]))[:_MOST_WATCHED]
        found = ((id, functions(self.patched, id.rpartition(":")[0]).get(id)) for id in ids)
        return {id: function for id, function in found if function}

    @cached_property
    def callers(self) -> dict[str, list[Function]]:
        """Of each of the patch's functions, by name, outside the tests."""
        paths = [path for path in self._users if not is_test_path(path)][:_MOST_FILES]
        known = [each for path in paths for each in functions(self.patched, path).values()]
        return {
            id: [each for each in known if each.id != id and each.mentions([function.called_as])]
            for id, function in list(self.own.items())[:_MOST_WATCHED]
        } | {id: [] for id in list(self.own)[_MOST_WATCHED:]}

    @cached_property
    def _users(self) -> list[str]:
        return [*self.patch_paths, *sorted(importers(index_of(self.patched), self.patch_paths))]

    @cached_property
    def untested(self) -> dict[str, Function]:
        """Those in and around the changed files that the patch leaves alone and no test names."""
        index = index_of(self.patched)
        changed = [*self.patch_paths, *self.commit_paths]
        paths = dict.fromkeys([*changed, *sorted(importers(index, changed))])
        tests = tokens("\n".join(index.texts(filter(is_test_path, paths)).values()))
        sources = [path for path in paths if not is_test_path(path)][:_MOST_FILES]
        return {
            id: each
            for path in sources
            for id, each in functions(self.patched, path).items()
            if id not in self.own and each.called_as not in tests
            if not each.parts[-1].startswith("_") and id in functions(self.green, path)
        }

    def _siblings(self, function: Function) -> dict[str, list[str]]:
        """Those that a call of this function has all the arguments for."""
        found: dict[str, list[str]] = {}
        if not self.commit_paths or self.own.keys() == self.committed.keys():
            return found  # the patch is just where the fault came in
        for id, each in self.untested.items():
            needed = [name for name, has_one in each.defaults.items() if not has_one]
            is_akin = each.parts[:-1] in ([], function.parts[:-1]) and id != function.id
            if needed and is_akin and function.defaults.keys() >= {*needed}:
                found[id] = needed
        return dict(list(found.items())[:_MOST_SIBLINGS])

    def is_internal(self, id: str) -> bool:
        """Only changed code calls it, so what it should do may have changed with them."""
        callers = self.callers.get(id)
        if not callers or any(c.id not in self.own and c.id not in self.committed for c in callers):
            return False
        tests = index_of(self.patched).texts(filter(is_test_path, self._users))
        return not any(self.own[id].called_as in tokens(text) for text in tests.values())

    def code(self, tree: Tree) -> str:
        """Of the files that the commit or the patch changes."""
        paths = sorted({*self.patch_paths, *self.commit_paths})
        return "\n".join(map(code_of, index_of(tree).texts(paths).values()))

    @cached_property
    def marks(self) -> dict[str, Function]:
        """The plain statements that the commit wrote and the patch keeps."""
        old = "".join(self.code(self.green).split())
        return {
            mark: self.watched[id]
            for id, function in self.committed.items()
            if id in self.watched
            for mark in sorted(_statements(function).keys() & _statements(self.watched[id]).keys())
            if "".join(mark.removeprefix(f"{id} ").split()) not in old
        }

    @cached_property
    def patched_strings(self) -> list[str]:
        return strings(self.code(self.patched))

    @cached_property
    def pieces(self) -> list[str]:
        """The strings that the patch brings in, and that neither older version has."""
        old = strings(f"{self.code(self.green)}\n{self.code(self.red)}")
        return [each for each in self.patched_strings if each not in old]

    @cached_property
    def plans(self) -> dict[str, Plan]:
        green, red, patched = (literals(self.code(t)) for t in (self.green, self.red, self.patched))
        new = [each for each in dict.fromkeys([*patched, *red]) if each not in {*green} & {*red}]
        plans = {}
        for id, function in self.watched.items():
            before = functions(self.red, function.path).get(id, function)
            old = functions(self.green, function.path).get(id)
            file = code_of(index_of(self.red).text(function.path))
            near, known = (
                [e for e in literals(code) if e not in new] for code in (before.code, file)
            )
            names = _names(f"{file}\n{self.code(self.red)}")
            numbers = (each for each in [*near, *known] if not isinstance(each, str) and each > 1)
            plans[id] = Plan(
                own_words=[each for each in near if isinstance(each, str)][:8],
                words=[each for each in names if each not in new][:500],
                numbers=list(dict.fromkeys(numbers))[:6],
                symbols=[each for each in strings(old.code if old else "") if len(each) < 4][:10],
                pieces=self.pieces[:6],
                new=new[:10],
                siblings=self._siblings(function) if id in self.own else {},
            )
        return plans

    def watching(self, tree: Tree) -> Tree:
        """The tree with each watched function, and each marked statement, reporting."""
        if tree.id not in self._watching:
            self._watching[tree.id] = tree.with_files(self._rewritten(tree))
        return self._watching[tree.id]

    def _rewritten(self, tree: Tree) -> dict[str, bytes]:
        files = {}
        for path in {function.path for function in self.watched.values()}:
            present = [each for id, each in functions(tree, path).items() if id in self.watched]
            if present and (calls := calls_in(path)):
                insertions = _insertions(calls, present, self.marks)
                files[path] = _inserted(index_of(tree).text(path), insertions).encode()
        return files


def _sources(older: Tree, newer: Tree) -> list[str]:
    return [
        path for path in older.changed_paths(newer) if calls_in(path) and is_source(newer, path)
    ]


def _changed(older: Tree, newer: Tree, paths: list[str]) -> dict[str, Function]:
    rewritten, affected = {}, {}
    for path in paths:
        before, after = functions(older, path), functions(newer, path)
        names = _definitions_changed(older, newer, path)
        for id, function in after.items():
            if id not in before or before[id].code != function.code:
                rewritten[id] = function
            elif function.mentions(names) or names.intersection(function.parts):
                affected[id] = function
    return rewritten | affected


def _definitions_changed(older: Tree, newer: Tree, path: str) -> set[str]:
    """The constants and classes of a file in which a line outside any watched function changed."""
    names = set()
    for tree, other in ((older, newer), (newer, older)):
        index, known = index_of(tree), set(index_of(other).lines(path))
        for number, line in enumerate(index.lines(path), 1):
            is_new = line not in known and code_of(line)
            if is_new and (found := innermost(index.definitions(path), number)):
                is_function = f"{path}:{found.qualified}" in functions(tree, path)
                is_data = not is_function or found.name == "constructor"
                names |= set(found.qualified.split(".")) if is_data else set()
    return names


def _statements(function: Function) -> dict[str, SgNode]:
    """Those with no block inside, by their marks."""
    calls = calls_in(function.path)
    assert calls
    return {
        f"{function.id} {code_of(node.text())}": node
        for block in function.node.find_all(kind=calls.block)
        for node in block.children()
        if node.kind().endswith(("_statement", "_declaration"))
        and not node.find(kind=calls.block)
        and not node.text().startswith(('"', "'"))
    }


def _insertions(
    calls: Calls, present: list[Function], marks: Mapping[str, Function]
) -> Iterator[Insertion]:
    yield calls.prelude(present[0].node.get_root().root())
    for function in present:
        for mark, node in _statements(function).items():
            if mark in marks:
                yield node.range().start.index, calls.mark.format(json.dumps(mark))
        yield from calls.watch(function.node, json.dumps(function.id))


def _inserted(text: str, insertions: Iterable[Insertion]) -> str:
    pieces, done = [], 0
    for at, piece in sorted(insertions, key=lambda each: each[0]):
        pieces += [text[done:at], piece]
        done = at
    return "".join([*pieces, text[done:]])
