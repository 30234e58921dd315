"""What a lint fix does to loading a module, by reading: which imports act when they load."""

import re
from collections.abc import Iterator, Sequence

from regreen.ecosystems.javascript.language import JAVASCRIPT
from regreen.ecosystems.language import Files
from regreen.ecosystems.loading import Change, Run, reading
from regreen.ecosystems.roles import language_of

_LOADS = re.compile(
    r"""(?m)^(?!\s*(?:import|export) type\b)(?:(?P<bare>import\s*|require\(\s*)"""
    r"""|(?:import|export)\b[^;'"]*?\bfrom\s*|(?:const|let|var)\b[^;'"(]*?\brequire\(\s*)"""
    r"""["'](?P<name>[^"'\n]+)["']"""
)
_MOST_FOLLOWED = 50


def changes(before: Files, after: Files, paths: Sequence[str], run: Run) -> Iterator[Change]:
    for path in paths:
        old, new = _loaded(before, path), _loaded(after, path)
        kept = [name for name in old if name in new]
        for name, is_bare in old.items():
            order = [each for each in new if each in old]
            is_moved = name in new and {*kept[: kept.index(name)]} != {*order[: order.index(name)]}
            if name in new and not is_moved:
                continue
            verb = "moves" if is_moved else "drops"
            own = [*filter(None, JAVASCRIPT.imports(reading(before, path, f"from '{name}'"), path))]
            if is_bare:
                yield Change(path, f"it {verb} the import of {name}, which is there for its effect")
            elif act := _first_act(before, own, follows=not is_moved):
                yield Change(path, f"it {verb} the import of {name}, which runs {act}")
            elif not (own or is_moved or name.startswith("node:")):
                yield Change(path, f"whether importing {name} has an effect", is_shown=False)


def _loaded(files: Files, path: str) -> dict[str, bool]:
    """What it imports, in order, and whether it takes nothing from that."""
    return {found["name"]: bool(found["bare"]) for found in _LOADS.finditer(files.text(path))}


def _first_act(files: Files, paths: list[str], *, follows: bool) -> str | None:
    """A statement at the top of a module that reaches into what that module did not make."""
    from ast_grep_py import SgRoot

    for path in paths:
        text, grammar = files.text(path), language_of(path)
        made = re.findall(r"\b(?:class|function|const|let|var) +([\w$]+)\b(?! *= *require\()", text)
        for node in SgRoot(text, grammar).root().children() if grammar else ():
            root = re.match(r"[\w$]+", node.text())
            is_own = not root or root[0] in (*made, "module", "exports", "Object")
            if node.kind() == "expression_statement" and not is_own:
                return f"`{node.text().splitlines()[0]:.80}` in {path}"
        if follows and len(paths) < _MOST_FOLLOWED and re.search(r"(?m)^import\s*['\"]", text):
            bare = "\n".join(re.findall(r"(?m)^import\s*['\"].*", text))
            more = JAVASCRIPT.imports(reading(files, path, bare), path)
            paths += [each for each in more if each and each not in paths]
    return None


LOADING = changes
