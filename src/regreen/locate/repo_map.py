"""A map of the repository, ranked towards the failure: where things live and who owns them."""

import posixpath
import re
from collections import Counter
from collections.abc import Callable, Iterator

from regreen.ecosystems.layout import ancestors, nearest_first
from regreen.ecosystems.roles import why_dormant, why_foreign
from regreen.locate.located import Located
from regreen.repo.trees import Tree
from regreen.source.index import Index, index_of
from regreen.text import CountTokens, count_tokens

_CODEOWNERS = (".github/CODEOWNERS", "CODEOWNERS", "docs/CODEOWNERS", ".gitlab/CODEOWNERS")
_MAX_NAMES, _MAX_NEIGHBOURS, _MAX_DIRECTORIES = 6, 40, 40


def repository_map(
    tree: Tree, located: Located, tokens: int = 800, count_tokens: CountTokens = count_tokens
) -> str:
    """Directories and files with the names that they define. `tokens` is a ceiling."""
    index = index_of(tree)
    describe = _Describer(index, located)
    rows: dict[str, str] = {}
    for path in _by_interest(index, located):
        wanted = [
            path,
            *(f"{home}/" for home in [posixpath.dirname(path)] if home and not path.endswith("/")),
        ]
        new = {key: describe(key) for key in wanted if key not in rows}
        cost = sum(count_tokens(f"{row}\n") for row in new.values())
        if cost <= tokens:
            rows, tokens = rows | new, tokens - cost
    return "\n".join(rows[key] for key in sorted(rows, key=posixpath.split))


def _by_interest(index: Index, located: Located) -> Iterator[str]:
    """Files, and directories (which end in a slash), from the most telling to the least."""
    near = [c.path for c in located.candidates if c.path in index.layout.paths]
    directories = {
        home for path in index.layout.by_directory for home in ancestors(f"{path}/") if home
    }
    top = nearest_first((f"{home}/" for home in directories if "/" not in home), near[:3])
    packages = nearest_first((f"{home}/" for home in index.layout.packages if home), near[:3])
    homes = dict.fromkeys(posixpath.dirname(path) for path in near[:3]) or [""]
    neighbours = [path for home in homes for path in index.layout.inside(home)][:_MAX_NEIGHBOURS]
    index.texts([*near, *neighbours])
    yield from [*near[:5], *top[:12], *packages[:8], *near[5:]]
    yield from index.layout.packages.get(located.package or "", [])
    yield from (path for path in neighbours if not why_foreign(path))
    yield from nearest_first((f"{home}/" for home in directories), near[:3])[:_MAX_DIRECTORIES]


class _Describer:
    def __init__(self, index: Index, located: Located) -> None:
        self._index = index
        self._on_path = {(unit.path, unit.name) for unit in located.units}
        self._sizes: Counter[str] = Counter()
        for directory, paths in index.layout.by_directory.items():
            self._sizes.update(dict.fromkeys(ancestors(f"{directory}/"), len(paths)))
        self._owners = _owner_rules(index)

    def __call__(self, path: str) -> str:
        directory, name = posixpath.split(path)
        owners = self._owners_of(path)
        if not name:
            size = self._sizes[directory]
            notes = [f"{size} file{'s' * (size != 1)}", why_foreign(path) or why_dormant(path)]
            notes += ["package" if directory in self._index.layout.packages else None, owners]
            return f"{path} ({', '.join(filter(None, notes))})"
        row = f"  {name}" if directory else name
        if owners and (not directory or owners != self._owners_of(f"{directory}/")):
            row += f" ({owners})"
        return f"{row}: {names}" if (names := self._names(path)) else row

    def _names(self, path: str) -> str:
        """What is on the failing path, then the other public names, then the rest."""
        on_path = self._on_path
        defined = [
            d
            for d in self._index.definitions(path)
            if not d.parent or (d.kind == "method" and (path, d.qualified) in on_path)
        ]
        defined.sort(key=lambda d: ((path, d.qualified) not in on_path, not d.public))
        names = list(dict.fromkeys(d.qualified for d in defined))
        return ", ".join(names[:_MAX_NAMES]) + (", ..." if len(names) > _MAX_NAMES else "")

    def _owners_of(self, path: str) -> str:
        """As on GitHub, the last rule that matches decides."""
        asked = f"{path}_" if path.endswith("/") else path
        return next((owners for matches, owners in reversed(self._owners) if matches(asked)), "")


def _owner_rules(index: Index) -> list[tuple[Callable[[str], object], str]]:
    rules = []
    for line in index.lines(index.layout.first(_CODEOWNERS) or ""):
        words = re.findall(r"(?:\\.|\S)+", re.sub(r"(^|\s)#.*", "", line))
        if words and not words[0].startswith(("[", "^[", "!")):
            rules.append((_matcher(words[0]), " ".join(words[1:])))
    return rules


def _matcher(pattern: str) -> Callable[[str], object]:
    from pathspec import GitIgnoreSpec

    try:
        matches = GitIgnoreSpec.from_lines([pattern]).match_file
    except ValueError:  # forges skip a rule that is not valid
        return lambda _: False
    if pattern.endswith("/*") and "**" not in pattern:  # unlike in .gitignore, not recursive
        return lambda path: path.count("/") == pattern.lstrip("/").count("/") and matches(path)
    return matches
