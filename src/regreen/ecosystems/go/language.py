"""Go: a package is a directory, found through the repository's go.mod files."""

import posixpath
import re
from collections.abc import Iterator

from regreen.ecosystems.language import Files, Language
from regreen.ecosystems.layout import join, nearest_first

_IMPORTS = r'(?m)^import\s*(\([^()]*\)|[\w. ]*"[^"\n]+")'


def _imports(files: Files, path: str) -> Iterator[str]:
    homes: dict[str, str] = {}
    for manifest, text in files.texts(nearest_first(files.layout.named("go.mod"), [path])).items():
        if module := re.search(r'(?m)^module\s+"?([^\s"]+)', text):
            homes.setdefault(module[1], posixpath.dirname(manifest))
    own = files.layout.inside(posixpath.dirname(path))
    sees_tests = path.endswith("_test.go")
    yield from (p for p in own if p.endswith(".go") and (sees_tests or not p.endswith("_test.go")))
    for name in re.findall(r'"([^"\n]+)"', " ".join(re.findall(_IMPORTS, files.text(path)))):
        if modules := [module for module in homes if f"{name}/".startswith(f"{module}/")]:
            longest = max(modules, key=len)
            inside = files.layout.inside(join(homes[longest], "." + name.removeprefix(longest)))
            yield from (p for p in inside if p.endswith(".go") and not p.endswith("_test.go"))


GO = Language(
    grammars=("go",),
    kinds={
        "function_declaration": "function",
        "method_declaration": "function",
        "type_spec": "type",
        "type_alias": "type",
        "const_spec": "constant",
        "var_spec": "variable",
    },
    imports=_imports,
    is_public=lambda name, _signature, _member: name[:1].isupper(),
    wrappers=("type_declaration", "const_declaration", "var_declaration"),
    closures=("func_literal",),
    sees_directory=True,
    declares_test=r"\bfunc (?:Test|Example)",
    missing_module=r"[Cc]annot find package|no required module provides package",
    installed=r"pkg/mod",
    toolchain=r"^/usr/local/go/",
)
LANGUAGES = (GO,)
