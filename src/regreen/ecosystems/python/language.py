"""Python: relative imports, src layouts and the import roots that a project declares."""

import ast
import posixpath
import re
import sys
import warnings
from collections.abc import Iterator

from regreen.ecosystems.language import Files, Language
from regreen.ecosystems.layout import ancestors, join, nearest_first

_FROM = r"(?m)^[ \t]*from[ \t]+(\.*)([\w.]*)[ \t]+import[ \t]*(\([^()]*\)|(?:.*\\\r?\n)*.*)"
_IMPORT = r"(?m)^[ \t]*import[ \t]+([\w., \t]+)"
_BY_STRING = r"""(?:import_module|patch|importorskip)\(\s*["']([\w.]+)["']"""
_ROOT_SETTING = (
    r"(?m)^[ \t]*(?:pythonpath|where|package[-_]dir|python-source)\s*=\s*(\[[^\]]*\]|.*)"
)
_SETTINGS = ("pyproject.toml", "pytest.ini", "setup.cfg", "tox.ini")


def _imports(files: Files, path: str) -> Iterator[str | None]:
    text, roots = files.text(path), import_roots(files, path)
    for dots, module, names in re.findall(_FROM, text):
        members = re.findall(r"(?:^|[,(])[\s\\]*(\w+)", re.sub(r"#.*", "", names))
        for name in (module, *(f"{module}.{member}".lstrip(".") for member in members)):
            if dots:
                yield _in_root(files, join(path, *[".."] * len(dots)), name)
            else:
                yield _absolute(files, path, roots, name)
    for names in re.findall(_IMPORT, text):
        for name in re.findall(r"(?:^|,)\s*([\w.]+)", names):
            yield _absolute(files, path, roots, name)
    for name in re.findall(_BY_STRING, text):
        module = name.rpartition(".")[0]
        yield _absolute(files, path, roots, name) or _absolute(files, path, roots, module)


def import_roots(files: Files, path: str) -> list[str]:
    """Where imports start: declared roots, then the directories around that are no packages."""
    declared: list[str] = []
    around: list[str] = []
    for directory in ancestors(path):
        for text in files.texts(join(directory, name) for name in _SETTINGS).values():
            values = " ".join(re.findall(_ROOT_SETTING, text))
            declared += [join(directory, root) for root in re.findall(r"[\w./-]+", values)]
        if not directory or join(directory, "__init__.py") not in files.layout.paths:
            around += [directory, join(directory, "src")]
    return declared + around


def _in_root(files: Files, root: str, module: str) -> str | None:
    base = join(root, *module.split("."))
    return files.layout.first([join(base, "__init__.py"), f"{base}.py", f"{base}.pyi"])


def _absolute(files: Files, path: str, roots: list[str], module: str) -> str | None:
    if not module or module.partition(".")[0] in sys.stdlib_module_names:
        return None
    if found := next(filter(None, (_in_root(files, root, module) for root in roots)), None):
        return found
    # Another package of the same repository, installed beside this one.
    tail = module.replace(".", "/")
    elsewhere = [
        other
        for ending in (f"{tail}.py", f"{tail}/__init__.py")
        for other in files.layout.ending(ending)
        if posixpath.join(other.removesuffix(ending), "__init__.py") not in files.layout.paths
    ]
    return next(iter(nearest_first(elsewhere, [path])), None)


def parsed(content: str | bytes) -> ast.Module | None:
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(content)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None


def _syntax(content: bytes) -> str | None:
    """Less what formatters change in it: the white space of docstrings, `u""` and `del (a, b)`."""
    if (module := parsed(content)) is None:
        return None
    for node in ast.walk(module):
        match node:
            case ast.Expr(ast.Constant(str(text)) as docstring):
                docstring.value = " ".join(text.split())
            case ast.Constant():
                node.kind = None
            case ast.Delete([ast.Tuple(targets)]):
                node.targets = targets
    module.type_ignores = []
    try:
        return ast.dump(module)
    except (ValueError, RecursionError):
        return None


PYTHON = Language(
    grammars=("python",),
    kinds={
        "function_definition": "function",
        "class_definition": "class",
        "assignment": "variable",
    },
    imports=_imports,
    is_public=lambda name, _signature, _member: not name.startswith("_") or name.endswith("__"),
    wrappers=("decorated_definition", "expression_statement"),
    docstrings=({"kind": "string", "inside": {"kind": "expression_statement"}},),
    preamble=("decorator",),
    constructors=("__init__", "__post_init__", "__call__"),
    syntax=_syntax,
    barrels=("__init__",),
    module_endings=(".py", "/__init__.py"),
    fixture_file="conftest.py",
    declares_test=r"\bdef test|TestCase\b",
    missing_module=r"No module named",
    installed=r"site-packages|dist-packages",
    toolchain=r"/lib/(python|pypy)[\d.]*/|/lib-python/|/Python[\d.]*/([\w.]+/)*[Ll]ib/",
)
LANGUAGES = (PYTHON,)
