"""PHP: classes by their file's name and namespace, and required files."""

import re
from collections.abc import Iterator

from regreen.ecosystems.language import Files, Language
from regreen.ecosystems.layout import nearest_first
from regreen.ecosystems.namespaces import CLASS_KINDS, classes_used, not_private

_REQUIRED = r"""\b(?:require|include)(?:_once)?\b[^;'"]*['"][./]*([^'"]+)"""


def _imports(files: Files, path: str) -> Iterator[str]:
    yield from classes_used(files, path, (".php",))
    for name in re.findall(_REQUIRED, files.text(path)):
        yield from nearest_first(files.layout.ending(name), [path])[:1]


PHP = Language(
    grammars=("php",),
    kinds=CLASS_KINDS
    | {
        "trait_declaration": "class",
        "function_definition": "function",
        "const_element": "constant",
    },
    imports=_imports,
    is_public=not_private,
    wrappers=("const_declaration",),
    closures=("arrow_function",),
    name_nodes=("name",),
    constructors=("__construct",),
    module_endings=(".php",),
    declares_test=r"\bfunction test|TestCase\b",
)
LANGUAGES = (PHP,)
