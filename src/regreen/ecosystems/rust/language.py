"""Rust: modules of this crate and of the workspace's other crates."""

import posixpath
import re
from collections.abc import Iterator

from regreen.ecosystems.language import Files, Language
from regreen.ecosystems.layout import join, nearest_first, stem

_ROOTS = ("lib", "main", "mod")


def _imports(files: Files, path: str) -> Iterator[str | None]:
    text = files.text(path)
    is_root = stem(path) in _ROOTS or path.split("/")[-2:-1] in (["tests"], ["examples"], ["bin"])
    here = posixpath.dirname(path) if is_root else path.removesuffix(".rs")
    starts = _crates(files, path) | {"self": here, "super": join(here, "..")}
    if manifest := files.layout.above(path, "Cargo.toml"):
        starts["crate"] = join(manifest, "../src")
    for name in re.findall(r"\bmod\s+(\w+)\s*;", text):
        yield _module(files, join(here, name))
    used = [name for tree in re.findall(r"\buse\s+([\w\s:{},*]+);", text) for name in _flat(tree)]
    for name in dict.fromkeys([*used, *re.findall(r"\b\w+(?:::\w+)+", text)]):
        first, *rest = name.split("::")
        directory = starts.get(first, join(here, first))
        yield _module(files, directory)
        for part in rest:
            directory = join(directory, ".." if part == "super" else part)
            yield _module(files, directory)


def _flat(use_tree: str) -> Iterator[str]:
    """`a::{b, c::d}` as `a::b` and `a::c::d`."""
    prefixes, last = [""], ""
    for token in re.findall(r"[\w:]+|[{}]", re.sub(r"\bas\s+\w+", "", use_tree)):
        if token == "{":
            prefixes.append(last)
        elif token == "}":
            prefixes = prefixes[:-1] or [""]
        else:
            last = prefixes[-1] + token
            yield last.rstrip(":")


def _crates(files: Files, path: str) -> dict[str, str]:
    manifests = files.texts(nearest_first(files.layout.named("Cargo.toml"), [path]))
    return {
        name.replace("-", "_"): join(manifest, "../src")
        for manifest, text in reversed(manifests.items())
        for name in re.findall(r'(?m)^\[(?:package|lib)\][^\[]*?^name\s*=\s*"([^"]+)"', text)
    }


def _module(files: Files, base: str) -> str | None:
    return files.layout.first([f"{base}.rs", *(join(base, f"{root}.rs") for root in _ROOTS)])


RUST = Language(
    grammars=("rust",),
    comments=("line_comment", "block_comment"),
    kinds={
        "function_item": "function",
        "function_signature_item": "function",
        "struct_item": "type",
        "enum_item": "type",
        "union_item": "type",
        "type_item": "type",
        "trait_item": "class",
        "impl_item": "impl",
        "mod_item": "module",
        "const_item": "constant",
        "static_item": "constant",
        "macro_definition": "macro",
    },
    imports=_imports,
    is_public=lambda _name, signature, _member: signature.startswith(("pub ", "impl")),
    preamble=("attribute_item",),
    name_fields={"impl_item": "type"},
    barrels=_ROOTS,
    own_roots=("crate", "super"),
    inline_tests=rb"(?m)^#\[cfg\(test\)\].*\n.*\{\s*?$",
    declares_test=r"#\[(?:\w+::)?test",
    missing_module=r"[Cc]annot find crate(?: for)?|unresolved import",
    toolchain=r"^/rustc/|/\.cargo/registry/",
)
LANGUAGES = (RUST,)
