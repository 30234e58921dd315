"""Whether a patch changes only how its files are written, so that no test could tell."""

from __future__ import annotations

import posixpath
import re
import tomllib
from collections.abc import Callable, Iterator
from itertools import zip_longest
from typing import TYPE_CHECKING

from regreen.ecosystems.language import Language, language_of
from regreen.ecosystems.roles import is_document, is_test_path
from regreen.evidence import FileChange
from regreen.repo.trees import Tree
from regreen.source.symbols import syntax_tree

if TYPE_CHECKING:
    from ast_grep_py import SgNode

# What these group or separate is in the shape of the tree.
_PUNCTUATION = frozenset("(),;'\"")
# Comments that a kernel, a compiler or a bundler acts on.
_DIRECTIVE = re.compile(
    r"#!|//\w+:\w|//export |/// *<reference|#.*\b(coding|frozen_\w+)[:=]|.*@jsx"
)


def same_syntax(red: Tree, patched: Tree) -> bool:
    """False wherever that cannot be shown."""
    return all(map(is_same, red.changes(patched)))


def is_same(change: FileChange) -> bool:
    path, before, after = change.path, change.before, change.after
    if before is None or after is None or before == after:  # the last: its mode changed
        return False
    if language := language_of(path):
        own = language.syntax(before), language.syntax(after)
        return own[0] == own[1] if any(own) else _same_nodes(language, path, before, after)
    if load := _LOADERS.get(posixpath.splitext(path)[1]):
        return not is_test_path(path) and _same_data(load, before, after)
    return is_document(path) and not is_test_path(path)


def _same_nodes(language: Language, path: str, before: bytes, after: bytes) -> bool:
    roots = [syntax_tree(path, side.decode("latin-1")) for side in (before, after)]
    walks = [_nodes(root, language) for root in roots if root and not root.find(kind="ERROR")]
    return len(walks) == 2 and all(one == other for one, other in zip_longest(*walks))


def _nodes(root: SgNode, language: Language) -> Iterator[tuple[int, str]]:
    """Each node's depth, and its kind or text."""
    pending = [(0, root)]
    while pending:
        depth, node = pending.pop()
        kind, children = node.kind(), node.children()
        if kind in language.comments:
            if _DIRECTIVE.match(node.text()):
                yield 0, node.text().rstrip()
        elif kind == "parenthesized_expression" and "?." not in node.text():
            pending += [(depth, child) for child in reversed(children)]
        elif "string" in kind and not any(child.children() for child in children):
            yield depth, re.sub(r"(?s)\A'(.*)'\Z", r'"\1"', node.text())
        elif children:
            yield depth, kind
            pending += [(depth + 1, child) for child in reversed(children)]
        elif node.is_named() or _is_significant(node):
            yield depth, node.text()


def _is_significant(token: SgNode) -> bool:
    """A comma counts where it makes a tuple of one, or leaves a hole in an array."""
    if token.kind() != ",":
        return bool(token.text().strip()) and token.kind() not in _PUNCTUATION
    before, parent = token.prev(), token.parent()
    is_hole = before is not None and before.kind() in ("[", ",")
    return is_hole or (parent is not None and "tuple" in parent.kind() and not parent.child(4))


def _yaml(text: str) -> object:
    import yaml

    try:
        return [repr(event) for event in yaml.parse(text, yaml.SafeLoader)]
    except yaml.YAMLError as error:
        raise ValueError from error


def _json(text: str) -> object:
    import json

    return json.dumps(json.loads(text))


_LOADERS: dict[str, Callable[[str], object]] = {
    ".json": _json,
    ".toml": lambda text: repr(tomllib.loads(text)),
    ".yaml": _yaml,
    ".yml": _yaml,
}


def _same_data(load: Callable[[str], object], before: bytes, after: bytes) -> bool:
    try:
        return load(before.decode()) == load(after.decode())
    except (ValueError, RecursionError):
        return False
