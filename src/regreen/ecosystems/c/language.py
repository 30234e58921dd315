"""C and C++: an included header, and the source file that goes with it."""

import re
from collections.abc import Iterator
from dataclasses import replace

from regreen.ecosystems.language import Files, Language
from regreen.ecosystems.layout import join, nearest_first, stem

_SOURCES = (".c", ".cc", ".cpp", ".cxx")


def _imports(files: Files, path: str) -> Iterator[str]:
    for name in re.findall(r'(?m)^[ \t]*#[ \t]*include[ \t]*["<]([^">\n]+)', files.text(path)):
        beside = files.layout.first([join(path, "..", name)])
        for header in [beside] if beside else nearest_first(files.layout.ending(name), [path])[:1]:
            yield header
            sources = [p for ending in _SOURCES for p in files.layout.named(stem(header) + ending)]
            yield from nearest_first(sources, [header])[:1]


C = Language(
    grammars=("c",),
    kinds={
        "function_definition": "function",
        "struct_specifier": "class",
        "union_specifier": "class",
        "enum_specifier": "type",
        "type_definition": "type",
        "init_declarator": "variable",
        "preproc_def": "macro",
        "preproc_function_def": "macro",
    },
    imports=_imports,
    is_public=lambda _name, signature, member: member or not signature.startswith("static "),
    wrappers=("declaration",),
    needs_body=("struct_specifier", "union_specifier", "enum_specifier", "class_specifier"),
    declares_test=r"\bTEST\w*\(",
    toolchain=r"^/usr/(include|lib)",
)
CPP = replace(
    C,
    grammars=("cpp",),
    kinds={**C.kinds, "class_specifier": "class", "alias_declaration": "type"},
    wrappers=("declaration", "template_declaration"),
    closures=("lambda_expression",),
)
LANGUAGES = (C, CPP)
