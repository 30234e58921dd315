"""Imports in languages where a file is named after its class, and says which namespace it is in."""

import re
from collections.abc import Iterator, Sequence

from regreen.ecosystems.language import Files
from regreen.ecosystems.layout import nearest_first

CLASS_KINDS = {
    "class_declaration": "class",
    "interface_declaration": "class",
    "enum_declaration": "class",
    "method_declaration": "function",
}

_NAMESPACE = r"(?m)^[ \t]*(?:<\?\w+\s+)?(?:package|namespace)\s+([\w.\\]+)"
_IMPORT = r"(?m)^[ \t]*(?:global\s+)?(?:import|using|use)\s+(?:static\s+)?([\w.\\]+)"


def classes_used(files: Files, path: str, extensions: Sequence[str]) -> Iterator[str]:
    text = files.text(path)
    own, imported, visible = _namespace(text), _imported(text), visible_namespaces(text)
    named = {
        name: [other for end in extensions for other in files.layout.named(name + end)]
        for name in dict.fromkeys(re.findall(r"\b[A-Z]\w*", text))
    }
    texts = files.texts(other for others in named.values() for other in others)
    for name, others in named.items():
        spaces = {
            other: _namespace(texts.get(other, "")) for other in nearest_first(others, [path])
        }
        exact = [other for other, space in spaces.items() if f"{space}.{name}" in imported]
        implied = [
            other
            for other, space in spaces.items()
            if space in visible or own.startswith(f"{space}.") or f"{space}.{name}" in text
        ]
        yield from (exact or implied)[:1]


def visible_namespaces(text: str) -> set[str]:
    """An import names a class, one of its members, or a whole namespace."""
    imported = _imported(text)
    return {_namespace(text), *imported, *(name.rpartition(".")[0] for name in imported)}


def says_public(_name: str, signature: str, _member: bool) -> bool:
    return bool(re.search(r"\b(public|protected)\s", signature))


def not_private(_name: str, signature: str, _member: bool) -> bool:
    return not re.search(r"\b(private|internal)\s", signature.partition("(")[0])


def _imported(text: str) -> set[str]:
    return {name.replace("\\", ".").strip(".") for name in re.findall(_IMPORT, text)}


def _namespace(text: str) -> str:
    found = re.search(_NAMESPACE, text)
    return found[1].replace("\\", ".") if found else ""
