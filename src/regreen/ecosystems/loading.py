"""Whether changed modules load as before. An ecosystem's `loading.py` offers one as `LOADING`."""

from collections.abc import Callable, Iterable, Mapping, Sequence

from regreen.ecosystems import offered
from regreen.ecosystems.language import Files
from regreen.frozen import frozen

# Runs the first of these files on regreen's own interpreter, in a sandbox that holds nothing else.
# It answers with the output, or with None if that failed.
Run = Callable[[Mapping[str, bytes]], str | None]


@frozen
class Change:
    path: str
    text: str
    is_shown: bool = True  # or else it is what could not be checked


# Given the files before and after, and those of this ecosystem that changed.
Loading = Callable[[Files, Files, Sequence[str], Run], Iterable[Change]]


def loadings() -> dict[str, Loading]:
    return offered("loading", "LOADING")


def reading(files: Files, path: str, statement: str) -> Files:
    """The files as if `path` held one statement, to ask which of them that imports."""
    return _Reading(files, path, statement)


class _Reading:
    def __init__(self, files: Files, path: str, statement: str) -> None:
        self.layout, self.texts = files.layout, files.texts
        self.holding, self.imports = files.holding, files.imports
        self._files, self._path, self._statement = files, path, statement

    def text(self, path: str) -> str:
        return self._statement if path == self._path else self._files.text(path)
