"""What the index needs to know about a language. Files in no language are searched as text."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import field
from functools import cache
from typing import TYPE_CHECKING, Any, Literal, Protocol

from regreen.ecosystems import gathered, roles
from regreen.frozen import frozen

if TYPE_CHECKING:
    from regreen.ecosystems.layout import Layout


class Files(Protocol):
    @property
    def layout(self) -> Layout: ...

    def text(self, path: str) -> str: ...

    def texts(self, paths: Iterable[str]) -> dict[str, str]: ...

    def imports(self, path: str) -> list[str]: ...

    def holding(self, word: str) -> dict[str, str]: ...


@frozen
class Language:
    """An ecosystem's `language.py` lists its own as `LANGUAGES`."""

    grammars: tuple[str, ...]  # ast-grep's names, to which `paths.py` maps the extensions

    # Definitions. Nodes are named as in the grammar.
    kinds: Mapping[str, str]  # node -> the kind of definition that it is
    is_public: Callable[[str, str, bool], bool]  # given the name, the signature, and if a member
    imports: Callable[[Files, str], Iterable[str | None]]  # the files that a file can use
    comments: tuple[str, ...] = ("comment",)
    docstrings: tuple[Mapping[str, Any], ...] = ()  # rules for ast-grep
    wrappers: tuple[str, ...] = ()  # nodes around a definition that belong to it
    preamble: tuple[str, ...] = ()  # nodes above a definition that belong to it
    closures: tuple[str, ...] = ()  # what these define is local
    function_values: tuple[str, ...] = ()  # closures that make their variable a function
    needs_body: tuple[str, ...] = ()  # nodes that, without one, only refer to a definition
    name_fields: Mapping[str, str] = field(default_factory=dict)  # where it is not the usual one
    name_nodes: tuple[str, ...] = ()  # hold the name, where the grammar gives it no field
    not_in_name: str = ""  # a pattern for what is written as part of a name, and is not
    exported: Callable[[str], Collection[str]] = lambda _text: ()  # made public elsewhere in it
    constructors: tuple[str, ...] = ()  # members that run when a class is used
    # A file's syntax tree as text, where the language's own parser is at hand and takes it.
    syntax: Callable[[bytes], str | None] = lambda _content: None

    # Imports.
    is_import: Callable[[str], object] = lambda _line: False  # though it reads as a definition
    barrels: tuple[str, ...] = ()  # stems of files that stand for their directory
    sees_directory: bool = False  # a file uses its neighbours without importing them
    spellings: Callable[[str, Collection[str]], Collection[str]] = lambda _stem, _defined: ()
    """More words by which an import may mean a file, given its stem and what it defines."""
    module_endings: tuple[str, ...] = ()  # make a dotted name a path
    shared_roots: tuple[str, ...] = ()  # first parts of a module's name that strangers use too
    own_roots: tuple[str, ...] = ()  # first parts that always mean the project

    # Tests.
    fixture_file: str | None = None  # the tests below it see it without importing it
    inline_tests: bytes | None = None  # a pattern for where a source file's own tests begin

    # Patterns, which `any_language` joins.
    declares_test: str = ""  # in a file that holds tests
    missing_module: str = ""  # in a message, before the name of what could not be imported
    installed: str = ""  # a directory of installed packages
    toolchain: str = ""  # in the path of a file of the compiler or standard library
    sources: Callable[[str], Iterable[str]] = lambda _path: ()  # of a compiled file


@cache
def languages() -> tuple[Language, ...]:
    return gathered("language", "LANGUAGES")


def language_of(path: str) -> Language | None:
    return language_named(roles.language_of(path))


@cache
def any_language(
    fact: Literal["declares_test", "missing_module", "installed", "toolchain"], around: str = "{}"
) -> re.Pattern[str]:
    """One pattern for all languages, for text whose language is not known."""
    patterns = dict.fromkeys(filter(None, (getattr(each, fact) for each in languages())))
    return re.compile(around.replace("{}", f"(?:{'|'.join(patterns)})"))


@cache
def language_named(grammar: str | None) -> Language | None:
    return next((language for language in languages() if grammar in language.grammars), None)
