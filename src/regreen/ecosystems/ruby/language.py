"""Ruby: required files, and constants that an autoloader finds by their file's name."""

import re
from collections.abc import Iterator

from regreen.ecosystems.language import Files, Language
from regreen.ecosystems.layout import join, nearest_first


def _imports(files: Files, path: str) -> Iterator[str | None]:
    text = files.text(path)
    tails = []
    for relative, name in re.findall(r"""\brequire(_relative)?[ (]+["']([^"'\n]+)""", text):
        if relative:
            yield files.layout.first([join(path, "..", name.removesuffix(".rb") + ".rb")])
        else:
            tails.append(name.removesuffix(".rb"))
    for constant in dict.fromkeys(re.findall(r"\b[A-Z][a-z]\w*", text)):
        tails.append(re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "_", constant).lower())
    for tail in tails:
        yield from nearest_first(files.layout.ending(f"{tail}.rb"), [path])[:1]


RUBY = Language(
    grammars=("ruby",),
    kinds={
        "method": "function",
        "singleton_method": "function",
        "class": "class",
        "module": "class",
        "assignment": "variable",
    },
    imports=_imports,
    is_public=lambda name, _signature, _member: not name.startswith("_"),
    closures=("do_block",),
    constructors=("initialize",),
    spellings=lambda stem, _defined: [stem.title().replace("_", "")],
    declares_test=r"\b(?:def test|(?:it|test|describe)[.( ])",
    missing_module=r"cannot load such file --",
    installed=r"gems",
    toolchain=r"/lib/ruby/",
)
LANGUAGES = (RUBY,)
