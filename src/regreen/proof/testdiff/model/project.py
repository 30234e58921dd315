"""One side of a patch as its tests import it: their own helpers, the product, and libraries."""

import posixpath
import sys
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import PurePosixPath

from regreen.ecosystems.roles import is_test_path, is_tool_settings
from regreen.ecosystems.syntax import family_of, parse
from regreen.proof.diff import Files
from regreen.proof.testdiff.model.machine import Machine, Scope
from regreen.proof.testdiff.model.terms import Term, symbol

_SCRIPT_ENDINGS = ("", ".js", ".ts", ".mjs", ".cjs", ".tsx", ".jsx", "/index.js", "/index.ts")
# Their names mean the same whether imported or global.
_FRAMEWORKS = {"vitest", "@jest/globals", "test", "bun:test", "mocha", "chai", "@playwright/test"}
_FRAMEWORKS |= {"ava", "tape", "tap"}


@dataclass
class Project:
    files: Files
    renamed: Mapping[str, str] = field(default_factory=dict)  # the product's names, as they end up
    steps: int = 0  # of evaluation, so far

    def unknown(self, name: str, language: str) -> Term:
        """A name that the test neither defines nor imports by name."""
        name = self.renamed.get(name, name)
        shares_the_products_scope = language in ("go", "rust", "java") and not name.endswith("!")
        return Term("product", "", text=name) if shares_the_products_scope else symbol(name)

    def is_product(self, value: Term) -> bool:
        return any(part.op in ("product", "module") for part in value.subterms())

    def module(self, run: Machine, name: str, importer: str) -> Term:
        if run.language == "python":
            return self._python_module(run, name, importer)
        if run.language == "javascript":
            return self._script_module(run, name, importer)
        if run.language == "rust" and (helpers := self._rust_helpers(name, importer)):
            return self.load(run, helpers)
        return symbol(name) if run.language == "go" else Term("module", "", text=name or "crate")

    def member(self, run: Machine, module: Term, name: str) -> Term:
        if module.op == "module":
            return self.imported(run, module.label, name)
        if module.op == "namespace":
            return module.label.get(name) or symbol(name)
        return symbol(name if module.text == "test" else f"{module.text}.{name}")

    def imported(self, run: Machine, module: str, name: str) -> Term:
        """The product's names go without their module, so that moving code changes no test."""
        inner = f"{module}/{name}".lstrip("/")
        if run.language == "python" and inner in self._python_modules:
            return self._python_module(run, inner.replace("/", "."), run.place.path)
        return Term("product", module, text=self.renamed.get(name, name))

    def load(self, run: Machine, path: str) -> Term:
        """The namespace of one of the tests' own files."""
        if path not in run.modules:
            scope, place = Scope(path), run.place
            run.modules[path] = own = Term("namespace", scope, text=PurePosixPath(path).stem)
            if run.language == "javascript":
                module = Scope(path, values={"exports": own})
                scope.values |= {"exports": own, "module": Term("namespace", module, text="module")}
            mark, text = len(run.journal), self.files.text(path)
            run.attempt(text, lambda: run.evaluate(parse(path, text), scope))
            del run.journal[mark:]  # a module is loaded once, whichever test came to it first
            if run.language == "javascript":
                run.modules[path] = module.values["exports"]
            run.place = place
        return run.modules[path]

    @cached_property
    def settings_text(self) -> str:
        """The tools' settings at the root, for asking whether they leave out a tag."""
        roots = [path for path in self.files.paths if "/" not in path]
        wanted = [p for p in roots if is_tool_settings(p) or p.startswith("build.gradle")]
        return "\n".join(self.files.texts(wanted).values())

    @cached_property
    def _python_modules(self) -> dict[str, list[str]]:
        """Each way to spell a module or package, with the files that it could mean."""
        found: dict[str, list[str]] = {}
        for path in self.files.paths:
            if path.endswith(".py"):
                words = path.removesuffix(".py").removesuffix("/__init__").split("/")
                for start in range(len(words)):
                    found.setdefault("/".join(words[start:]), []).append(path)
                    found.setdefault("/".join(words[start:-1]), [])
        return found

    def _python_module(self, run: Machine, name: str, importer: str) -> Term:
        spelled, directory = name.lstrip(".").replace(".", "/"), posixpath.dirname(importer)
        if dots := len(name) - len(name.lstrip(".")):
            spelled = posixpath.normpath(posixpath.join(directory, *[".."] * (dots - 1), spelled))
        top = spelled.partition("/")[0]
        if not dots and (top in sys.stdlib_module_names or top not in self._python_modules):
            return symbol(name.removeprefix("unittest.") if "mock" in name else name)
        candidates = self._python_modules.get(spelled, [])
        nearest = max(
            candidates, key=lambda p: len(posixpath.commonprefix([p, importer])), default=""
        )
        if is_test_path(nearest) and self.files.text(nearest).strip():
            return self.load(run, nearest)
        return Term("module", spelled, text=spelled.rpartition("/")[2] or ".")

    def _script_module(self, run: Machine, name: str, importer: str) -> Term:
        name = name.removeprefix("node:").removesuffix("/strict")
        if not name.startswith((".", "@/", "~/", "#", "src/")):
            return symbol("test" if name in _FRAMEWORKS else name)
        base = script_module(name, importer)
        for path in (base + ending for ending in _SCRIPT_ENDINGS):
            if path in self.files.paths and is_test_path(path) and family_of(path):
                return self.load(run, path)
        return Term("module", base, text=posixpath.basename(base.removesuffix("/index")) or ".")

    def _rust_helpers(self, name: str, importer: str) -> str | None:
        word, directory = name.rpartition("::")[2], posixpath.dirname(importer)
        places = (posixpath.join(directory, f"{word}{ending}") for ending in (".rs", "/mod.rs"))
        return next((p for p in places if p in self.files.paths and is_test_path(p)), None)


def script_module(name: str, importer: str) -> str:
    """The path, less its ending, that a JavaScript import names."""
    if name.startswith("."):
        name = posixpath.normpath(posixpath.join(posixpath.dirname(importer), name))
    name = name.removesuffix(PurePosixPath(name).suffix) if family_of(name) else name
    return "index" if name == "." else name
