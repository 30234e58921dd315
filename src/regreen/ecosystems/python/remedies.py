"""Python's remedies, and what its imports bind and do."""

import ast
import builtins
import re
import sys
from collections.abc import Iterator

from regreen.ecosystems.fixer import Replacement
from regreen.ecosystems.layout import stem
from regreen.ecosystems.python import findings
from regreen.ecosystems.python.language import parsed
from regreen.ecosystems.remedy import Imports, Remedies, Source

_ACTS_ON_IMPORT = ("readline", "rlcompleter", "site", "sitecustomize")
_INERT_DECORATORS = re.compile(
    r"(\w+\.)?(dataclass|cache|lru_cache|wraps|contextmanager|overload|final|total_ordering)\b"
)


def _package(path: str) -> list[str]:
    *folders, _ = path.split("/")
    return folders[folders.index("src") + 1 :] if "src" in folders else folders


def _bound(path: str, text: str) -> Iterator[tuple[str, str]]:
    """An origin is the statement that imports that name alone, with no relative module."""
    for node in ast.walk(parsed(text) or ast.Pass()):
        if isinstance(node, ast.Import):
            for alias in node.names:
                yield alias.asname or alias.name.partition(".")[0], f"import {ast.unparse(alias)}"
        elif isinstance(node, ast.ImportFrom):
            package = _package(path)
            start = package[: len(package) - node.level + 1] if node.level else []
            module = ".".join([*start, *filter(None, [node.module])]) or "."
            for alias in node.names:
                yield alias.asname or alias.name, f"from {module} import {ast.unparse(alias)}"


def _add(source: Source, _name: str, origin: str) -> list[Replacement]:
    """Into the statement that imports from that module, or else among its like, in order."""
    body = (parsed(source.text) or ast.Module([], [])).body
    imports = [node for node in body if isinstance(node, ast.Import | ast.ImportFrom)]
    statement = _as_written_here(source, origin, imports)
    head, _, alias = statement.partition(" import ")
    for node in imports:
        if alias and ast.unparse(node).startswith(f"{head} import ") and node.names[0].name != "*":
            later = next((a for a in node.names if a.name.lower() > alias.lower()), None)
            anchor = later or node.names[-1]
            is_own_line = anchor.lineno > node.lineno
            gap = f",\n{source.indent(anchor.lineno)}" if is_own_line else ", "
            at = source.start(anchor.lineno) + anchor.col_offset
            at += 0 if later else len(ast.unparse(anchor))
            return [Replacement(at, at, alias + gap if later else gap + alias)]
    if earlier := [node for node in imports if _order(ast.unparse(node)) <= _order(statement)]:
        at = source.start((earlier[-1].end_lineno or 0) + 1)
        is_apart = _order(ast.unparse(earlier[-1]))[0] != _order(statement)[0]
        return [Replacement(at, at, "\n" * is_apart + f"{statement}\n")]
    if imports:
        at = source.start(imports[0].lineno)
        is_apart = _order(ast.unparse(imports[0]))[0] != _order(statement)[0]
        return [Replacement(at, at, f"{statement}\n" + "\n" * is_apart)]
    if body and isinstance(body[0], ast.Expr) and isinstance(body[0].value, ast.Constant):
        at = source.start((body[0].end_lineno or 0) + 1)
        return [Replacement(at, at, f"\n{statement}\n")]
    at = re.match(r"(#.*\n)*", source.text).end()  # type: ignore[union-attr]
    gap = "\n\n" if re.match(r"@|(async )?def |class ", source.text[at:]) else "\n"
    return [Replacement(at, at, f"{statement}\n{gap}")]


def _as_written_here(
    source: Source, origin: str, imports: list[ast.Import | ast.ImportFrom]
) -> str:
    is_relative = any(getattr(node, "level", 0) for node in imports)
    own = re.escape(".".join(_package(source.path)))
    return re.sub(rf"^from {own}(\.|(?= ))", "from .", origin) if own and is_relative else origin


def _order(statement: str) -> tuple[int, bool, str]:
    module = statement.split()[1]
    top = module.partition(".")[0]
    group = 0 if top == "__future__" else 1 if top in sys.stdlib_module_names else 2 if top else 3
    return group, statement.startswith("from"), module.lower()


def _standard(source: Source, name: str) -> str | None:
    is_used_so = name in sys.stdlib_module_names and re.search(
        rf"(?<![\w.]){name}\.\w", source.text
    )
    return f"import {name}" if is_used_so else None


def _doubt(source: Source, after: str) -> str | None:
    """An import that nothing in its file uses may still be there for a reason."""
    kept = {name for name, _ in _bound(source.path, after)}
    for name, origin in _bound(source.path, source.text):
        if name not in kept and (why := _why_imported(source, name, origin)):
            return f"{source.path} may need its import of {name}: {why}"
    return None


def _why_imported(source: Source, name: str, origin: str) -> str | None:
    files, words = source.files, origin.split()
    imported = ".".join(words[1:4:2] if words[0] == "from" else words[1:2])
    if imported.partition(".")[0] in sys.stdlib_module_names:
        return "importing it has an effect" if imported in _ACTS_ON_IMPORT else None
    tail = f"/{imported.strip('.').replace('.', '/')}"
    own = [
        p
        for p in files.imports(source.path)
        if f"/{p}".endswith((f"{tail}.py", f"{tail}/__init__.py"))
    ]
    if own and _acts_on_import(files.text(own[0])):
        return f"importing {own[0]} has an effect"
    if stem(source.path) == "conftest" or re.search(rf"def test\w*\([^)]*\b{name}\b", source.text):
        return "it may be a fixture"
    module = ".".join([*_package(source.path), stem(source.path)]).removesuffix(".__init__")
    for path, text in files.holding(module.rpartition(".")[2]).items():
        is_taken = f"from {module} import {name}" in {
            o.split(" as ")[0] for _, o in _bound(path, text)
        }
        if path != source.path and (is_taken or f"{module.rpartition('.')[2]}.{name}" in text):
            return f"{path} gets it from there"
    use = re.compile(rf"(?m)^(?!\s*(?:from|import) ).*\b{name}\.\w")
    is_plain = not own and origin == f"import {imported}"
    if is_plain and not any(map(use.search, [source.before, *files.holding(name).values()])):
        return "nothing uses its names, so it may be there for its effect"
    return None


def _acts_on_import(text: str) -> bool:
    for node in (parsed(text) or ast.Module([], [])).body:
        targets = node.targets if isinstance(node, ast.Assign) else []
        decorators = map(ast.unparse, getattr(node, "decorator_list", ()))
        if (
            (isinstance(node, ast.Expr) and isinstance(node.value, ast.Call))
            or isinstance(node, ast.For | ast.With)
            or any(isinstance(target, ast.Attribute | ast.Subscript) for target in targets)
            or not all(map(_INERT_DECORATORS.match, decorators))
        ):
            return True
    return False


REMEDIES = Remedies(
    findings=(
        findings.by_ruff,
        findings.by_autopep8,
        findings.long_lines,
        findings.late_imports,
        findings.bare_excepts,
    ),
    doubt=_doubt,
    imports=Imports(_bound, _add, _standard),
    built_in={
        *sys.stdlib_module_names,
        *(n for t in (builtins, str, list, dict, set) for n in dir(t)),
    },
    undefined=r"""[Uu]ndefined (?:name|variable) ['`](\w+)|["'](\w+)["'] is not defined""",
    unknown=r"""(?:has no (?:attribute|exported member)|cannot import name|No name"""
    r"""|[Uu]nexpected keyword argument|does not have the attribute) ["'](\w+)|no '(\w+)' member""",
    suggested=r"""(?:Did you mean:?|maybe|did you mean) ["'](\w+)["']\?""",
    suppression=r"# *(?:(?:type|pyright|ty): *ignore(?:\[[^\]]*\])?"
    r"|noqa(?:: *[A-Z]+\d+(?:, *[A-Z]+\d+)*)?|pylint: *disable=[\w-]+(?:, *[\w-]+)*"
    r"|pragma: no \w+|fmt: \w+|nosec)",
    unused_suppression=r"""[Uu]n(?:used|necessary) ["`#\s]*(?:type|pyright|ty): ignore[\["`]"""
    r"|Useless suppression|M001|NQA10\d",
)
