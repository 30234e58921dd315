"""A tree's file names: which package holds a file, and which file a printed name means."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from functools import cached_property
from urllib.parse import unquote

from regreen.ecosystems.language import any_language, languages
from regreen.ecosystems.roles import marks_package, why_dormant, why_foreign


def ancestors(path: str) -> Iterator[str]:
    """The directories around a path, the nearest first; the root is ""."""
    while path:
        path = path.rpartition("/")[0]
        yield path


def join(*parts: str) -> str:
    joined = posixpath.normpath(posixpath.join(*parts))
    return "" if joined == "." else joined


def stem(path: str) -> str:
    return path.rpartition("/")[2].partition(".")[0]


def is_under(path: str, directory: str) -> bool:
    return not directory or path.startswith(f"{directory}/")


def shared_depth(one: str, other: str) -> int:
    """How many leading directories two paths have in common."""
    return posixpath.commonprefix([one, other]).count("/")


def nearest_first(paths: Iterable[str], near: Collection[str] = ()) -> list[str]:
    """Live code before retired code, then by closeness to `near`, then the shallowest."""

    def distance(path: str) -> tuple[bool, int, int, str]:
        shared = max((shared_depth(path, other) for other in near), default=0)
        return bool(why_foreign(path) or why_dormant(path)), -shared, path.count("/"), path

    return sorted(paths, key=distance)


class Layout:
    def __init__(self, paths: Collection[str]) -> None:
        self.paths = paths
        self.by_name: dict[str, list[str]] = defaultdict(list)
        self.by_directory: dict[str, list[str]] = defaultdict(list)
        self._by_parent: dict[str, dict[str, list[str]]] = {}
        for path in paths:
            directory, _, name = path.rpartition("/")
            self.by_name[name].append(path)
            self.by_directory[directory].append(path)

    def named(self, name: str) -> list[str]:
        return self.by_name.get(name, [])

    def inside(self, directory: str) -> list[str]:
        """The files directly in a directory."""
        return self.by_directory.get(directory, [])

    def ending(self, tail: str) -> list[str]:
        """The files whose last path components are `tail`."""
        *directories, name = tail.split("/")
        if not directories:
            return self.named(name)
        if name not in self._by_parent:  # thousands of files may be called the same
            self._by_parent[name] = defaultdict(list)
            for path in self.named(name):
                self._by_parent[name][f"/{path}".rsplit("/", 2)[-2]].append(path)
        found = self._by_parent[name].get(directories[-1], [])
        return [path for path in found if f"/{path}".endswith(f"/{tail}")]

    def first(self, paths: Iterable[str]) -> str | None:
        return next((path for path in paths if path in self.paths), None)

    def above(self, path: str, *names: str) -> str | None:
        """The nearest file with one of these names, in the directories around `path`."""
        return self.first(join(directory, name) for directory in ancestors(path) for name in names)

    @cached_property
    def packages(self) -> dict[str, list[str]]:
        """Each package's directory, with the files that declare it."""
        packages = defaultdict(list)
        for name in filter(marks_package, self.by_name):
            for path in self.by_name[name]:
                packages[posixpath.dirname(path)].append(path)
        return dict(packages)

    def package_of(self, path: str) -> str:
        return next((directory for directory in ancestors(path) if directory in self.packages), "")

    def resolve(self, printed: str, near: Collection[str] = (), directory: str = "") -> str | None:
        """The file meant by a path, class name or test id that a tool printed in `directory`."""
        name = re.sub(r"^(file|webpack)://", "", printed.strip()).replace("\\", "/")
        if name in self.paths and not directory:
            return name
        path = re.sub(r"(::.*| > .*|(:\d+)+:?|\(\d+(,\d+)?\)|\?.*)$", "", unquote(name))
        path = re.sub(r"^/?[A-Za-z]:/", "/", path)
        return self._by_path(path, near, directory) or self._by_qualified_name(printed, near)

    def _by_path(self, path: str, near: Collection[str], directory: str) -> str | None:
        if exact := self.first([join(directory, path), join(path)]):
            return exact
        if installed := list(any_language("installed", "(^|/){}/").finditer(path)):
            # The project itself may be installed; then its whole import path has to match.
            tail = path[installed[-1].end() :]
            found = [p for p in self.ending(tail) if "/" in tail and not why_foreign(p)]
            return next(iter(nearest_first(found, near)), None)
        if any_language("toolchain", "{}|/hostedtoolcache/").search(path):
            return None
        spellings = [path, *(source for each in languages() for source in each.sources(path))]
        found_by_spelling = (self._by_tail(join(s), near) for s in dict.fromkeys(spellings))
        return next(filter(None, found_by_spelling), None)

    def _by_tail(self, path: str, near: Collection[str]) -> str | None:
        """Either the printed path has a checkout's prefix, or it lacks a package's."""
        parts = [part for part in path.split("/") if part not in ("", "..")]
        for start in range(len(parts)):
            tail = "/".join(parts[start:])
            if start and tail in self.paths:
                return tail
            if (not start or "/" in tail) and (found := self.ending(tail)):
                return nearest_first(found, near)[0]
        return None

    def _by_qualified_name(self, printed: str, near: Collection[str]) -> str | None:
        """`a.b.C.method`, `a.b.C$Inner`, `A\\B\\C::method` or `C#method`."""
        printed = re.sub(r"^\w+ ?\(([\w.$]+)\)$", r"\1", printed)  # `method (a.b.C)`
        name = re.match(r"[\w$]+((\.|::|\\|#)[\w$]+)*(?=$|[(\[\s])", printed)
        parts = re.split(r"\.|::|\\|#", re.sub(r"\$\w*", "", name[0])) if name else []
        if parts and parts[-1] in self._extensions:
            return None
        endings = [ending for each in languages() for ending in each.module_endings]
        for end in range(len(parts), 0, -1):
            is_class = parts[end - 1][:1].isupper()
            # A capitalised namespace need not be a directory; a lower-case package is.
            starts = range(end) if is_class and parts[0][:1].isupper() else [0]
            for tail in ("/".join(parts[start:end]) for start in starts):
                found = [path for ending in endings for path in self.ending(tail + ending)]
                if found and (end > 1 or is_class or tail.startswith("test")):
                    return nearest_first(found, near)[0]
        return None

    @cached_property
    def _extensions(self) -> set[str]:
        return {name.rpartition(".")[2] for name in self.by_name if "." in name} - {"test"}
