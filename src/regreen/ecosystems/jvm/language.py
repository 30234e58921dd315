"""Java and Kotlin: classes by their file's name, and Kotlin's top-level functions by package."""

import re
from collections.abc import Iterator

from regreen.ecosystems.language import Files, Language
from regreen.ecosystems.layout import stem
from regreen.ecosystems.namespaces import (
    CLASS_KINDS,
    classes_used,
    not_private,
    says_public,
    visible_namespaces,
)


def _imports(files: Files, path: str) -> Iterator[str]:
    yield from classes_used(files, path, (".java", ".kt"))
    if path.endswith(".kt"):
        yield from _kotlin_functions(files, path, visible_namespaces(files.text(path)))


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


JAVA = Language(
    grammars=("java",),
    comments=("line_comment", "block_comment"),
    kinds=CLASS_KINDS
    | {
        "record_declaration": "class",
        "annotation_type_declaration": "class",
        "constructor_declaration": "function",
        "variable_declarator": "variable",
    },
    imports=_imports,
    is_public=says_public,
    wrappers=("field_declaration",),
    closures=("lambda_expression",),
    module_endings=(".java", ".kt", ".scala", ".groovy"),
    shared_roots=("com", "org", "net", "io"),
    declares_test=r"@\w*Test\b|TestCase\b",
    missing_module=r"package(?= \S+ does not exist)|NoClassDefFoundError:",
)
KOTLIN = Language(
    grammars=("kotlin",),
    comments=("line_comment", "multiline_comment"),
    kinds={
        "class_declaration": "class",
        "object_declaration": "class",
        "function_declaration": "function",
        "property_declaration": "variable",
        "type_alias": "type",
    },
    imports=_imports,
    is_public=not_private,
    closures=("lambda_literal",),
    name_nodes=("simple_identifier", "type_identifier", "variable_declaration"),
    spellings=lambda _stem, defined: defined,
)
LANGUAGES = (JAVA, KOTLIN)
