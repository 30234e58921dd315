"""Where a name that a file lacks should be imported from, and how sure that is."""

import posixpath
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

from regreen.ecosystems.layout import stem
from regreen.ecosystems.remedy import Diagnostic, Fix, Source, remedies_for
from regreen.ecosystems.roles import ecosystem_of, is_test_path
from regreen.source.intent import code_lines
from regreen.source.spelling import WORD
from regreen.source.symbols import definers


def missing(source: Source, name: str) -> Fix | None:
    imports = remedies_for(source.path).imports
    if imports is None or name in dict(imports.bound(source.path, source.text)):
        return None
    # If this file imported it before, that is the one.
    had = dict(imports.bound(source.path, source.before)).get(name)
    origins = [had] if had else [origin for origin, _ in _origins(source, name).most_common()]
    origins = origins or list(filter(None, [imports.standard(source, name)]))
    if not origins or not (parts := imports.add(source, name, origins[0])):
        return None
    if not had:
        return Fix(parts, f"Import {name}", _doubt(source, name, origins))
    then, now = _lines_with(name, source.before), _lines_with(name, source.text)
    doubt = f"Other uses of {name} went with its import, so this one may be left over"
    return Fix(parts, f"Import {name}", doubt if now < then - 1 else None)


def from_elsewhere(source: Source, found: Diagnostic) -> Iterator[Fix]:
    """An editor may import a name from any installed module that happens to hold it."""
    imports = remedies_for(source.path).imports
    line = source.line(found.line)
    bound = list(imports.bound(source.path, f"{line}\n")) if imports else []
    if imports and len(bound) == 1:
        [(name, wrong)] = bound
        origins = _origins(source, name)
        if origins and wrong not in origins:
            right = origins.most_common()[0][0]
            added = imports.add(replace(source, text="", root=None), name, right)
            text = "".join(part.text for part in added).strip()
            doubt = _doubt(source, name, list(origins))
            if text:
                yield Fix(
                    [source.with_line(found.line, text)], f"Import {name} as other files do", doubt
                )


def _origins(source: Source, name: str) -> Counter[str]:
    """Where the project's other files get a name from."""
    imports, kind = remedies_for(source.path).imports, ecosystem_of(source.path)
    return Counter(
        origin
        for path, text in source.files.holding(name).items()
        if imports and path != source.path and ecosystem_of(path) == kind
        for origin in {origin for bound, origin in imports.bound(path, text) if bound == name}
    )


def _lines_with(name: str, text: str) -> int:
    lines = code_lines(text.encode(errors="replace")).elements()
    return sum(name in WORD.findall(line) for line in lines)


def _doubt(source: Source, name: str, origins: Sequence[str]) -> str | None:
    """Many libraries have an `escape` or a `load`, and a test may not tell them apart."""
    words = set(WORD.findall(origins[0]))
    own = [path for path in definers(source.files, name) if not is_test_path(path)]
    is_own = any(words & {stem(path), stem(posixpath.dirname(path))} for path in own)
    if len(origins) > 1 or (own and not is_own):
        return f"The project has more than one {name}"
    is_called = re.search(rf"(?<![\w.]){re.escape(name)}\(", source.text)
    is_plain = name.isalpha() and name.islower()
    return (
        f"Another library's {name} may be meant" if is_plain and is_called and not is_own else None
    )
