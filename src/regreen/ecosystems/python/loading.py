"""What a lint fix does to importing a module. Reading settles most; the rest is run."""

import ast
import json
import posixpath
import re
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

from regreen.ecosystems.language import Files
from regreen.ecosystems.loading import Change, Run, reading
from regreen.ecosystems.python.language import PYTHON, import_roots, parsed
from regreen.frozen import frozen

_MOST_FILES = 5000
_ACT_WHEN_IMPORTED = ("readline", "rlcompleter")
_SAYS_IT_IS_NEEDED = re.compile(
    r"#.*(?i:regist|side.effect|patch|plug-?in|needed|required|enabl|install|load|must)"
)


@frozen
class _Import:
    name: str  # that it binds
    source: str
    files: tuple[str, ...]  # the project's own that it loads
    is_whole: bool  # it names a module, and nothing in one
    line: str

    @property
    def is_standard(self) -> bool:
        top = self.source.partition(".")[0]
        return top in sys.stdlib_module_names and top not in _ACT_WHEN_IMPORTED


def changes(before: Files, after: Files, paths: Sequence[str], run: Run) -> Iterator[Change]:
    unsure = {}
    for path in paths:
        old, new = (_steps(files, path) for files in (before, after))
        if new is None:
            yield Change(path, "syntax that is newer than regreen's own Python", is_shown=False)
        if old is None or new is None:
            continue
        kept = [each for each in new if isinstance(each, _Import)]
        names = {(each.name, each.source) for each in kept}
        gone = [i for i in old if isinstance(i, _Import) and (i.name, i.source) not in names]
        yield from _dropped(after, path, gone, kept)
        foreign = {each.source for each in gone if not each.files} - {i.source for i in kept}
        if _order(old, foreign) != _order(new, foreign) and path.endswith(".py"):
            unsure[path] = any(each.is_whole and each.files for each in gone)
    if unsure:
        yield from _by_running(before, after, paths, unsure, run)


def _steps(files: Files, path: str) -> list[_Import | str] | None:
    """What importing the module does, in order. The bodies of its functions do not run."""
    text = files.text(path)
    if (module := parsed(text.encode())) is None:
        return None
    for node in ast.walk(module):
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
            node.body = []
    steps: list[_Import | str] = []
    for node in module.body:
        nested = [n for n in ast.walk(node) if isinstance(n, ast.Import | ast.ImportFrom)]
        steps += [i for each in nested for i in _imports(files, path, each, text.split("\n"))]
        if node not in nested:
            steps.append(re.sub(r"(?:\\n|\s)+", "", ast.dump(node)))
    return steps


def _imports(
    files: Files, path: str, node: ast.Import | ast.ImportFrom, lines: list[str]
) -> Iterator[_Import]:
    for alias in node.names:
        if isinstance(node, ast.Import):
            source, statement = alias.name, f"import {alias.name}"
        else:
            source = "." * node.level + (node.module or "")
            statement = f"from {source} import {alias.name}"
        own = tuple(filter(None, PYTHON.imports(reading(files, path, statement), path)))
        stems = (each.removesuffix(".py").removesuffix("/__init__") for each in own)
        is_whole = isinstance(node, ast.Import) or alias.name in map(posixpath.basename, stems)
        name = alias.asname or alias.name.partition(".")[0]
        yield _Import(name, source, own, is_whole, "".join(lines[alias.lineno - 1 : alias.lineno]))


def _order(steps: list[_Import | str], dropped: set[str]) -> list[object]:
    """Less what running could not tell apart: the order of other people's packages in a row."""
    order: list[object] = []
    loaded: set[str] = set()
    for step in steps:
        if isinstance(step, str):
            order.append(step)
        elif step.files:
            order += [file for file in step.files if file not in loaded]
            loaded.update(step.files)
        elif not step.is_standard and step.source not in dropped:
            if order and isinstance(order[-1], set):
                order[-1].add(step.source)
            else:
                order.append({step.source})
    return order


def _dropped(after: Files, path: str, gone: list[_Import], kept: list[_Import]) -> Iterator[Change]:
    bound, sources = {each.name for each in kept}, {each.source for each in kept}
    for each in gone:
        is_unbound = each.name not in bound and each.name != "*"
        if is_unbound and (user := _user_of(after, path, each.name)):
            yield Change(path, f"it no longer has `{each.name}`, which {user} takes from it")
        elif is_unbound and each.files and not each.is_whole and path.endswith("__init__.py"):
            yield Change(path, f"its package no longer offers `{each.name}`")
        elif not (each.files or each.is_standard or each.source in sources):
            if each.source in _ACT_WHEN_IMPORTED or _SAYS_IT_IS_NEEDED.search(each.line):
                yield Change(path, f"it drops `{each.line.strip()}`, which is there for its effect")
            else:
                yield Change(path, f"whether importing {each.source} has an effect", is_shown=False)


def _user_of(files: Files, path: str, name: str) -> str | None:
    """Another file that reaches a name through this module."""
    module = posixpath.basename(posixpath.splitext(path)[0].removesuffix("/__init__"))
    word, stem = re.escape(name), re.escape(module)
    listed = rf"(?:\([^()]*?|(?:.*\\\n)*.*?)(?<![\w.])(?:{word}\b|\*)"
    taking = re.compile(rf"from +(?:[\w.]*\b{stem}|\.+) +import *{listed}")
    for other, text in files.texts(_modules(files)).items():
        if other == path or name not in text:
            continue
        statements = (
            found[0].partition("import")[0] + "import _" for found in taking.finditer(text)
        )
        if any(path in PYTHON.imports(reading(files, other, each), other) for each in statements):
            has_its_own = re.search(rf"(?m)^(?:import|from (?![\w.]*\b{stem} )).*\b{word}\b", text)
            if not has_its_own and re.search(rf"(?<![\w.]){word}\b", text):
                return other
        if re.search(rf"\b{stem}\.{word}\b", text) and path in PYTHON.imports(files, other):
            return other
    return None


def _modules(files: Files) -> list[str]:
    return [path for path in files.layout.paths if path.endswith(".py")][:_MOST_FILES]


def _by_running(
    before: Files, after: Files, paths: Sequence[str], unsure: dict[str, bool], run: Run
) -> Iterator[Change]:
    modules = [
        {"path": path, "drops_a_module": is_whole, **_place(after, path)}
        for path, is_whole in unsure.items()
    ]
    here, sources = Path(__file__).parent, after.texts([*_modules(after), *unsure])
    output = run(
        {
            "hook.py": (here / "loading_hook.py").read_bytes(),
            "_regreen_values.py": (here / "values_hook.py").read_bytes(),
            "task.json": json.dumps({"modules": modules, "before": before.texts(paths)}).encode(),
            **{f"tree/{path}": text.encode() for path, text in sources.items()},
        }
    )
    try:
        found = dict(json.loads(output or ""))
    except (ValueError, TypeError):
        found = {}
    for path in unsure:
        if path not in found:
            yield Change(path, "an import that did not finish", is_shown=False)
        elif found[path]:
            yield Change(path, str(found[path]))


def _place(files: Files, path: str) -> dict[str, object]:
    """Its name under the nearest root that is no package, or else under the outermost."""
    roots = import_roots(files, path)
    above = sorted({r for r in roots if not r or path.startswith(f"{r}/")}, key=len)
    is_packaged = posixpath.join(posixpath.dirname(path), "__init__.py") in files.layout.paths
    root = above[-1] if is_packaged else next((r for r in above if r.endswith("src")), above[0])
    dotted = path.removeprefix(root).strip("/").removesuffix(".py").removesuffix("/__init__")
    return {"name": dotted.replace("/", "."), "roots": [root, *roots]}


LOADING = changes
