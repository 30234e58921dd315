"""Java, Kotlin, C# and PHP: a file is named after its class, and says which namespace it is in."""

import re
from collections.abc import Iterator

from regreen.ecosystems.language import Files, Language
from regreen.ecosystems.layout import nearest_first, stem

_NAMESPACE = r"(?m)^[ \t]*(?:<\?php\s+)?(?:package|namespace)\s+([\w.\\]+)"
_IMPORT = r"(?m)^[ \t]*(?:global\s+)?(?:import|using|use)\s+(?:static\s+)?([\w.\\]+)"
_EXTENSIONS = (".java", ".kt", ".cs", ".php")


def _imports(files: Files, path: str) -> Iterator[str]:
    text = files.text(path)
    own = _namespace(text)
    imported = {name.replace("\\", ".").strip(".") for name in re.findall(_IMPORT, text)}
    # An import names a class, one of its members, or a whole namespace.
    visible = {own, *imported, *(name.rpartition(".")[0] for name in imported)}
    named = {
        name: [other for end in _EXTENSIONS for other in files.layout.named(name + end)]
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
    if path.endswith(".kt"):
        yield from _kotlin_functions(files, path, visible)
    for name in re.findall(r"""\b(?:require|include)(?:_once)?\b[^;'"]*['"][./]*([^'"]+)""", text):
        yield from nearest_first(files.layout.ending(name), [path])[:1]


def _namespace(text: str) -> str:
    found = re.search(_NAMESPACE, text)
    return found[1].replace("\\", ".") if found else ""


def _kotlin_functions(files: Files, path: str, packages: set[str]) -> Iterator[str]:
    """A top-level function may be in any file of its package."""
    tails = tuple(f"/{package.replace('.', '/')}" for package in packages if package)
    homes = [home for home in files.layout.by_directory if f"/{home}".endswith(tails)]
    kotlin = [
        other for home in homes for other in files.layout.inside(home) if other.endswith(".kt")
    ]
    words = set(re.findall(r"\w+", files.text(path)))
    for other, text in files.texts(kotlin).items():
        declared = re.findall(
            r"(?m)^(?:\w+ )*(?:fun|val|class|object) (?:[^(=:\n]*[ .])?(\w+)", text
        )
        if stem(other) not in words and words.intersection(declared):
            yield other


def _says_public(_name: str, signature: str, _member: bool) -> bool:
    return bool(re.search(r"\b(public|protected)\s", signature))


def _not_private(_name: str, signature: str, _member: bool) -> bool:
    return not re.search(r"\b(private|internal)\s", signature.partition("(")[0])


_CLASSES = dict.fromkeys(
    ("class_declaration", "interface_declaration", "enum_declaration"), "class"
) | {"method_declaration": "function"}

JAVA = Language(
    grammars={".java": "java"},
    kinds=_CLASSES
    | {
        "record_declaration": "class",
        "annotation_type_declaration": "class",
        "constructor_declaration": "function",
        "variable_declarator": "variable",
    },
    imports=_imports,
    is_public=_says_public,
    wrappers=("field_declaration",),
)
KOTLIN = Language(
    grammars={".kt": "kotlin", ".kts": "kotlin"},
    kinds={
        "class_declaration": "class",
        "object_declaration": "class",
        "function_declaration": "function",
        "property_declaration": "variable",
        "type_alias": "type",
    },
    imports=_imports,
    is_public=_not_private,
)
CSHARP = Language(
    grammars={".cs": "csharp"},
    kinds=_CLASSES
    | {
        "record_declaration": "class",
        "struct_declaration": "class",
        "constructor_declaration": "function",
        "property_declaration": "variable",
        "variable_declarator": "variable",
    },
    imports=_imports,
    is_public=_says_public,
    wrappers=("variable_declaration", "field_declaration"),
)
PHP = Language(
    grammars={".php": "php"},
    kinds=_CLASSES
    | {
        "trait_declaration": "class",
        "function_definition": "function",
        "const_element": "constant",
    },
    imports=_imports,
    is_public=_not_private,
    wrappers=("const_declaration",),
)
