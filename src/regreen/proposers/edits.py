"""Turn a model's edit into new file content, or into advice on why it did not fit."""

import difflib
import re
from collections.abc import Callable, Container, Sequence

from regreen.frozen import frozen
from regreen.repo.alignment import split_lines
from regreen.text import indent_of

_NUMBERED = re.compile(r" *\d+[:|] ?")
_BOM = b"\xef\xbb\xbf"

Span = tuple[int, int]  # line indexes, the end left out


class EditMissed(Exception):
    """The message is for the model."""


@frozen
class Source:
    """A file as its real bytes and as the model saw it (decoded, redacted), line for line."""

    path: str
    bom: bytes
    raw: list[bytes]
    shown: list[str]

    @classmethod
    def of(cls, path: str, content: bytes, redact: Callable[[str], str]) -> "Source":
        body = content.removeprefix(_BOM)
        raw = split_lines(body)
        shown = redact(body.decode(errors="replace")).replace("\r\n", "\n").split("\n")
        return cls(path, content[: len(content) - len(body)], raw, shown[: len(raw)])


def replace_text(source: Source, search: str, replacement: str, seen: Container[int] = ()) -> bytes:
    """Of several places that hold the text, one among the lines `seen` is the one meant."""
    search, replacement = (text.replace("\r\n", "\n") for text in (search, replacement))
    if not "".join(_lines(search)).strip():
        raise EditMissed(f"{source.path} exists: give the text to search for.")
    whole = "\n".join(source.shown)
    starts = [found.start() for found in re.finditer(f"(?={re.escape(search)})", whole)]
    if len(in_view := [at for at in starts if whole.count("\n", 0, at) + 1 in seen]) == 1:
        starts = in_view
    _refuse_several(source, starts, lambda start: whole.count("\n", 0, start))
    if starts and not _starts_inside_indent(whole, starts[0], search):
        before, after = whole[: starts[0]], whole[starts[0] + len(search) :]
        edited = before.rpartition("\n")[2] + replacement + after.partition("\n")[0]
        first = before.count("\n")
        return _splice(source, (first, first + search.count("\n") + 1), edited.split("\n"))
    wanted, new = _lines(search), _lines(replacement)
    span = _find_loosely(source, wanted)
    return _splice(source, span, _reindent(new, wanted, source.shown[span[0] : span[1]]))


def replace_all(source: Source, pattern: str, replacement: str) -> bytes:
    whole = "\n".join(source.shown)
    new = re.sub(pattern, lambda _: replacement, whole)
    if new == whole:
        raise EditMissed(f"{source.path} does not hold that text.")
    return _splice(source, (0, len(source.shown)), new.split("\n"))


def replace_lines(source: Source, lines: tuple[int, int], replacement: str) -> bytes:
    """Put a whole definition in place of the one at `lines` (1-based, inclusive)."""
    first, new = lines[0] - 1, _lines(replacement.replace("\r\n", "\n"))
    if not new:
        raise EditMissed("The new definition is empty.")
    # A model that repeats only the signature and body keeps the decorators and doc above them.
    openings = [_squeezed(line) for line in source.shown[first : lines[1]]]
    if _squeezed(new[0]) in openings:
        first += openings.index(_squeezed(new[0]))
    return _splice(source, (first, lines[1]), _reindent(new, new[:1], [source.shown[first]]))


def _lines(text: str) -> list[str]:
    lines = text.strip("\n").rstrip().split("\n") if text.strip() else []
    if lines and all(_NUMBERED.match(line) for line in lines):
        return [_NUMBERED.sub("", line, count=1) for line in lines]
    return lines


def _squeezed(line: str) -> str:
    return "".join(line.split())


def _starts_inside_indent(whole: str, start: int, search: str) -> bool:
    """Whether the model dropped indentation, so that its further lines would lack it too."""
    before = whole[whole.rfind("\n", 0, start) + 1 : start]
    line = whole[start:].split("\n", 1)[0]
    return before.isspace() and line.strip() == search.strip()


def _find_loosely(source: Source, wanted: Sequence[str]) -> Span:
    """The one run of lines that equals `wanted` but for spacing and blank lines."""
    keys = [key for key in map(_squeezed, wanted) if key]
    filled = [index for index, line in enumerate(source.shown) if line.strip()]
    texts = [_squeezed(source.shown[index]) for index in filled]
    found = [at for at in range(len(texts)) if texts[at : at + len(keys)] == keys]
    _refuse_several(source, found, filled.__getitem__)
    if not found:
        raise EditMissed(f"The search text is not in {source.path}.{_nearest(source, wanted)}")
    return filled[found[0]], filled[found[0] + len(keys) - 1] + 1


def _refuse_several(source: Source, found: Sequence[int], line_of: Callable[[int], int]) -> None:
    if len(found) > 1:
        places = ", ".join(str(line_of(each) + 1) for each in found[:6])
        raise EditMissed(
            f"The search text is in {source.path} {len(found)} times (lines {places}). "
            "Add neighbouring lines so that it matches once."
        )


def _nearest(source: Source, wanted: Sequence[str]) -> str:
    stripped = [line.strip() for line in source.shown]
    anchor = max(wanted, key=lambda line: len(line.strip()))
    close = difflib.get_close_matches(anchor.strip(), stripped, n=1, cutoff=0.3)
    if not close:
        return ""
    first = max(stripped.index(close[0]) - wanted.index(anchor), 0)
    lines = source.shown[first : first + min(len(wanted) + 1, 12)]
    return f" The nearest real lines, from line {first + 1}:\n" + "\n".join(lines)


def _reindent(lines: Sequence[str], written: Sequence[str], real: Sequence[str]) -> list[str]:
    """Give `lines` the file's indentation, learnt from how the model wrote the lines it quoted."""
    pairs = zip(filter(str.strip, written), filter(str.strip, real), strict=False)
    known = {indent_of(theirs): indent_of(ours) for theirs, ours in reversed(list(pairs))}

    def moved(line: str) -> str:
        prefix = max((each for each in known if line.startswith(each)), key=len, default=None)
        return line if prefix is None or not line.strip() else known[prefix] + line[len(prefix) :]

    return [moved(line) for line in lines]


def _splice(source: Source, span: Span, new: Sequence[str]) -> bytes:
    """Lines that the model left as it saw them keep their bytes, secrets and encoding included."""
    start, end = span
    old_raw = source.raw[start:end]
    ending = b"\r\n" if source.raw and source.raw[0].endswith(b"\r\n") else b"\n"
    matcher = difflib.SequenceMatcher(None, source.shown[start:end], new)
    lines: list[bytes] = []
    for kind, old_from, old_to, new_from, new_to in matcher.get_opcodes():
        if kind == "equal":
            lines += old_raw[old_from:old_to]
        else:
            lines += [_encoded(source, line) + ending for line in new[new_from:new_to]]
    lines = [line if line.endswith(b"\n") else line + ending for line in lines]
    content = b"".join([*source.raw[:start], *lines, *source.raw[end:]])
    if source.raw and not source.raw[-1].endswith(b"\n"):
        content = content.removesuffix(ending)
    return source.bom + content


def _encoded(source: Source, line: str) -> bytes:
    if not line.isascii() and any("\ufffd" in each for each in source.shown):
        raise EditMissed(f"{source.path} is not UTF-8: keep the lines that you change to ASCII.")
    return line.encode(errors="replace")
