"""Wrapping a long comment or docstring, in any language."""

import re
import unicodedata

from regreen.ecosystems.fixer import Replacement
from regreen.ecosystems.remedy import Diagnostic, Fix, Source, lines_of, remedies_for
from regreen.frozen import frozen

# What starts each line of a comment, by how the comment opens.
_MARKERS = {"#": r"#+:?", "//": r"//[/!]?", "/*": r"\*"}
_ITEM = re.compile(r"(?:[-*+]|\d+[.)]) +")
_FIELD = re.compile(r"[:@]\w|\w+(?: \(.*\))?: ")
_NOT_TEXT = re.compile(r">>>|\.\.\. |\$ |[|+].*[|+]$")  # an example, or a table
_NOT_A_SENTENCE = re.compile(r"""^\W|"{3}|'{3}|\*/|[=:]""")
_RUNS_ON = re.compile(r"[\w,]\n[a-z]+ [a-z]|(,|\b(an?|the|of|to|in|by|for|and|or|is))\n\w")
_MAX_REFILLED = 4


def wrapped(source: Source, found: Diagnostic, prose: list[range]) -> Fix | None:
    """A comment after code goes above it."""
    limit, number = found.line_limit, found.line
    line, start = source.line(number), source.start(number)
    span = next((span for span in prose if start + len(line.rstrip()) - 1 in span), None)
    if not (limit and span):
        return None
    cut = max(0, span.start - start)
    code, text = line[:cut].rstrip(), line[cut:].strip()
    if re.search(remedies_for(source.path).suppression, text):
        return None
    opening = next((each for each in _MARKERS if source.text.startswith(each, span.start)), None)
    filler = _Filler(limit, _MARKERS.get(opening or "", "(?!)"))
    if not code:
        rows = filler.rows(line, opens=span.start >= start)
        return _flowing_on(source, number, rows, filler, prose) if len(rows) > 1 else None
    above = source.line(number - 1) if number > 1 else ""
    is_continued = above.endswith("\\") or any(
        "string" in node.kind() and lines_of(node).start < number for node in source.nodes(number)
    )
    if is_continued or opening not in ("#", "//"):
        return None
    rows = [*filler.rows(source.indent(number) + text, opens=True), code]
    return Fix([source.with_line(number, "\n".join(rows))], "Move a long comment above its line")


@frozen
class _Filler:
    limit: int
    marker: str

    def lead(self, line: str) -> str:
        found = re.match(rf"\s*(?:{self.marker}(?: +|$))?", line)
        return found[0] if found else ""

    def rows(self, line: str, *, opens: bool) -> list[str]:
        """`opens`: the comment or docstring begins on this line."""
        lead = self.lead(line)
        text = line[len(lead) :].rstrip()
        is_unspaced = opens and re.match("#|//", text)  # code or a directive, and no sentence
        if _NOT_TEXT.match(text) or is_unspaced:
            return [line]
        item = _ITEM.match(text)
        hang = lead + (" * " if text.startswith("/*") else " " * item.end() if item else "")
        hang += "    " * bool(_FIELD.match(text) and not opens)
        closing = opens and re.fullmatch(r"""\w?("{3}|'{3}).+\1""", text)
        rows = [lead]
        for space, word in re.findall(
            r"(\s*)((?:`[^`]{1,40}`|\S)+)", text[:-3] if closing else text
        ):
            if rows[-1] == lead or _width(rows[-1] + space + word) <= self.limit:
                rows[-1] += space + word
            else:
                rows.append(hang + word)
        return [*rows, lead + closing[1]] if closing else rows


def _flowing_on(
    source: Source, number: int, rows: list[str], filler: _Filler, prose: list[range]
) -> Fix:
    """The words left over flow into the next lines, as far as those go on with the sentence."""
    last, lead = number, filler.lead(rows[-1])
    while last < number + _MAX_REFILLED:
        below = source.line(last + 1)
        rest = below.removeprefix(lead)
        is_prose = any(source.start(last + 1) + len(lead) in span for span in prose)
        is_text = below.startswith(lead) and not _NOT_A_SENTENCE.search(rest)
        if not (is_prose and is_text and _RUNS_ON.search(f"{rows[-1]}\n{rest}")):
            break
        joined = filler.rows(f"{rows[-1]} {rest}", opens=False)
        rows, last = [*rows[:-1], *joined], last + 1
        if len(joined) == 1:
            break
    end = source.start(last) + len(source.line(last))
    return Fix([Replacement(source.start(number), end, "\n".join(rows))], "Wrap long comments")


def _width(text: str) -> int:
    return sum(1 + (unicodedata.east_asian_width(char) in "WF") for char in text.expandtabs(4))
