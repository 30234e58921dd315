"""What the index needs to know about a language."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Protocol

from regreen.ecosystems.layout import Layout


class Files(Protocol):
    @property
    def layout(self) -> Layout: ...

    def text(self, path: str) -> str: ...

    def texts(self, paths: Iterable[str]) -> dict[str, str]: ...


@dataclass(frozen=True)
class Language:
    grammars: Mapping[str, str]  # file extension -> ast-grep's name for the grammar
    kinds: Mapping[str, str]  # syntax node -> the kind of definition that it is
    imports: Callable[[Files, str], Iterable[str | None]]  # the files that a file can use
    is_public: Callable[[str, str, bool], bool]  # given the name, the signature, and if a member
    wrappers: tuple[str, ...] = ()  # nodes around a definition that belong to it
    barrels: tuple[str, ...] = ()  # stems of files that stand for their directory
