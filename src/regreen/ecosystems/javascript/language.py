"""JavaScript and TypeScript: relative imports, tsconfig paths and workspace packages."""

import json
import posixpath
import re
from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache
from typing import Any

from regreen.ecosystems.language import Files, Language
from regreen.ecosystems.layout import join, nearest_first

_SPECIFIER = r"""\b(?:from|import|require|mock|requireActual)\s*(?:\(\s*)?["']([^"'\n]+)["']"""
_ENDINGS = (".ts", ".tsx", ".js", ".jsx", ".mts", ".mjs", ".cts", ".cjs", ".d.ts", ".json")
_STRING = r'("(?:[^"\\\n]|\\.)*")'
_COMPILED = re.compile(r"(^|/)(dist|lib|out|build)/(.*)\.[cm]?js$")
_FUNCTIONS = ("arrow_function", "function_expression", "generator_function")
_MAX_EXTENDS = 5


def _imports(files: Files, path: str) -> Iterator[str | None]:
    for specifier in dict.fromkeys(re.findall(_SPECIFIER, files.text(path))):
        if specifier.startswith("."):
            yield _file(files, join(path, "..", specifier)) or _entry(
                files, join(path, "..", specifier), "."
            )
        else:
            aliased = (_file(files, base) for base in _aliases(files, path, specifier))
            yield next(filter(None, aliased), None) or _in_workspace(files, path, specifier)


def _file(files: Files, base: str) -> str | None:
    bare = re.sub(r"\.[cm]?jsx?$", "", base)  # TypeScript names the file that it will emit
    indexes = (join(base, f"index{ending}") for ending in _ENDINGS)
    return files.layout.first([base, *(bare + ending for ending in _ENDINGS), *indexes])


@lru_cache(maxsize=4096)
def read_json(text: str) -> dict[str, Any]:
    """An object in JSON with comments and trailing commas; empty if it is anything else."""
    for noise in (r"//[^\n]*|/\*[\s\S]*?(?:\*/|\Z)", r",(?=\s*[}\]])"):
        text = re.sub(f"{_STRING}|{noise}", lambda match: match[1] or "", text)
    try:
        return table(json.loads(text))
    except (ValueError, RecursionError):
        return {}


def table(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def strings(value: object) -> list[str]:
    """Every string in a JSON value."""
    if isinstance(value, dict | list):
        members = value.values() if isinstance(value, dict) else value
        return [text for member in members for text in strings(member)]
    return [value] if isinstance(value, str) else []


def _mapped(mapping: object, specifier: str) -> Iterator[str]:
    """The targets of a `paths`, `imports` or `exports` table, the most exact pattern first."""
    for pattern in sorted(table(mapping), key=lambda key: -len(key.partition("*")[0])):
        head, star, tail = pattern.partition("*")
        fits = star and specifier.startswith(head) and specifier.endswith(tail)
        if fits or specifier == pattern:
            middle = specifier.removeprefix(head).removesuffix(tail)
            yield from (target.replace("*", middle) for target in strings(table(mapping)[pattern]))


def _aliases(files: Files, path: str, specifier: str) -> Iterator[str]:
    if specifier.startswith("#") and (manifest := files.layout.above(path, "package.json")):
        targets = _mapped(read_json(files.text(manifest)).get("imports"), specifier)
        yield from (join(manifest, "..", target) for target in targets)
    options = list(
        _compiler_options(files, files.layout.above(path, "tsconfig.json", "jsconfig.json"))
    )
    bases = [join(home, base) for home, own in options for base in strings(own.get("baseUrl"))]
    for home, own in [(home, own) for home, own in options if "paths" in own][:1]:
        targets = _mapped(own["paths"], specifier)
        yield from (join(bases[0] if bases else home, target) for target in targets)
    yield from (join(base, specifier) for base in bases[:1])


def _compiler_options(
    files: Files, config: str | None, depth: int = 0
) -> Iterator[tuple[str, dict[str, Any]]]:
    """The options of a tsconfig and of those that it extends, each with its directory."""
    if config is None or depth > _MAX_EXTENDS:
        return
    content, home = read_json(files.text(config)), posixpath.dirname(config)
    yield home, table(content.get("compilerOptions"))
    for parent in reversed(strings(content.get("extends"))):
        found = files.layout.first([join(home, parent), join(home, f"{parent}.json")])
        yield from _compiler_options(files, found, depth + 1)


def _in_workspace(files: Files, path: str, specifier: str) -> str | None:
    name = "/".join(specifier.split("/")[: 2 if specifier.startswith("@") else 1])
    manifests = files.texts(files.layout.named("package.json"))
    quoted = f'"{name}"'
    own = [
        p for p, text in manifests.items() if quoted in text and read_json(text).get("name") == name
    ]
    if not own:
        return None
    home = posixpath.dirname(nearest_first(own, [path])[0])
    return _entry(files, home, "." + specifier.removeprefix(name))


def _entry(files: Files, home: str, subpath: str) -> str | None:
    """The source behind a package's entry point, which often names compiled output."""
    manifest = read_json(files.text(join(home, "package.json")))
    exports = manifest.get("exports")
    targets = list(_mapped(exports, subpath))
    if subpath == "." and not targets:
        targets = strings([manifest.get("source"), exports, manifest.get("main")])
    sources = [re.sub(r"^(\./)?(dist|lib|build|out)/", "src/", target) for target in targets]
    guesses = [*sources, *targets, subpath, f"src/{subpath}"] if manifest else []
    return next(filter(None, (_file(files, join(home, guess)) for guess in guesses)), None)


def _is_public(name: str, signature: str, member: bool) -> bool:
    if member:
        return not (name.startswith(("#", "_")) or re.search(r"\bprivate\s", signature))
    return bool(re.match(r"export\s|(module\.)?exports\.", signature))


def _exported_by_name(text: str) -> set[str]:
    lists = r"(?m)^(?:export\s+(?:default\s+)?|module\.exports\s*=\s*)(\{[^{}]*\}|\w+;?\s*$)"
    return set(re.findall(r"[\w$]+", " ".join(re.findall(lists, text))))


def _sources(path: str) -> list[str]:
    return [_COMPILED.sub(rf"\1src/\3.{ending}", path) for ending in ("ts", "tsx")]


JAVASCRIPT = Language(
    grammars=("javascript",),
    kinds={
        "function_declaration": "function",
        "generator_function_declaration": "function",
        "method_definition": "function",
        "class_declaration": "class",
        "variable_declarator": "variable",
        "assignment_expression": "variable",
        "field_definition": "variable",
    },
    imports=_imports,
    is_public=_is_public,
    wrappers=(
        "export_statement",
        "lexical_declaration",
        "variable_declaration",
        "expression_statement",
    ),
    preamble=("decorator",),
    closures=_FUNCTIONS,
    function_values=_FUNCTIONS,
    not_in_name=r"^(module\.)?exports\.|prototype\.",
    exported=_exported_by_name,
    constructors=("constructor",),
    is_import=lambda line: re.search(r"=\s*require\([^()]*\)[\w$.]*;?\s*$", line),
    barrels=("index",),
    declares_test=r"\b(?:it|test|describe)[.( ]",
    missing_module=r"[Cc]annot find (?:module|package)|Failed to (?:resolve import|load url)",
    installed=r"node_modules",
    toolchain=r"^node:|^internal/.*js$",
    sources=_sources,
)

TYPESCRIPT = replace(
    JAVASCRIPT,
    grammars=("typescript", "tsx"),
    kinds={
        **{node: kind for node, kind in JAVASCRIPT.kinds.items() if node != "field_definition"},
        "public_field_definition": "variable",
        "abstract_class_declaration": "class",
        "abstract_method_signature": "function",
        "interface_declaration": "type",
        "type_alias_declaration": "type",
        "enum_declaration": "type",
        "internal_module": "module",
    },
)
LANGUAGES = (JAVASCRIPT, TYPESCRIPT)
