"""Remedies for a linter's findings that are the same in every language, then the ecosystem's."""

import re
import unicodedata
from collections.abc import Iterator, Sequence

from regreen.ecosystems.fixer import Replacement
from regreen.ecosystems.remedy import Diagnostic, Fix, Source, lines_of, remedies_for, span_of
from regreen.source.prose import prose_spans

_TRAILING_SPACE = re.compile(r"(?i)trailing.(white)?space|blank line contains whitespace")
_NO_FINAL_NEWLINE = re.compile(r"(?i)no new ?line (character )?at (the )?end|final newline missing")
_MISSPELT = re.compile(r"(\w+) ==> (\w+), ")
_MARKER = re.compile(r"\s*(?:(?:#+:?|//[/!]?|\*)(?: +|$))?")
_ITEM = re.compile(r"(?:[-*+]|\d+[.)]) +")
_FIELD = re.compile(r"[:@]\w|\w+(?: \(.*\))?: ")
_NOT_TEXT = re.compile(r">>>|\.\.\. |\$ |[|+].*[|+]$")  # an example, or a table
_RUNS_ON = re.compile(r"[\w,]\n[a-z]+ [a-z]|(,|\b(an?|the|of|to|in|by|for|and|or|is|during))\n\w")
_MAX_REFILLED = 4
_STATEMENT = re.compile(r"statement$|declaration$|definition$")


def fixes_for(source: Source, found: Sequence[Diagnostic]) -> Iterator[Fix]:
    """Where two fixes touch, the earlier one has it."""
    prose, left = prose_spans(source.path, source.text), []
    yield from _suppressions(source, found)
    for each in found:
        if fix := _wrapped(source, each, prose) or _plain(source, each, prose):
            yield fix
        else:
            left.append(each)
    for remedy in remedies_for(source.path).findings if left else ():
        yield from remedy(source, left)


def _plain(source: Source, found: Diagnostic, prose: list[range]) -> Fix | None:
    line, end = source.line(found.line), len(source.text)
    if _TRAILING_SPACE.search(found.message) and line != line.rstrip():
        last = source.start(found.line) + len(line) - 1
        strings = (span_of(node) for node in source.nodes(found.line) if "string" in node.kind())
        in_value = any(a <= last < b for a, b in strings) and not any(last in s for s in prose)
        doubt = "The spaces are inside a string" if in_value else None
        return Fix([source.with_line(found.line, line.rstrip())], "Remove trailing spaces", doubt)
    if _NO_FINAL_NEWLINE.search(found.message) and not source.text.endswith("\n"):
        return Fix([Replacement(end, end, "\n")], "End the last line")
    if words := _MISSPELT.match(found.message):
        spelt = source.with_line(found.line, re.sub(rf"\b{words[1]}\b", words[2], line))
        return Fix([spelt], f"Spell {words[1]} as {words[2]}", "Other spellings are possible")
    return None


def _wrapped(source: Source, found: Diagnostic, prose: list[range]) -> Fix | None:
    """A long comment or docstring. A comment after code goes above it."""
    limit, number = found.line_limit, found.line
    line, start = source.line(number), source.start(number)
    span = next((span for span in prose if start + len(line.rstrip()) - 1 in span), None)
    if not (limit and span):
        return None
    cut = max(0, span.start - start)
    code, text, indent = line[:cut].rstrip(), line[cut:].strip(), source.indent(number)
    if re.search(remedies_for(source.path).suppression, text):
        return None
    if not code:
        rows = _refilled(line, limit, is_whole=span.start >= start)
        return _with_overflow(source, number, rows, limit, prose) if len(rows) > 1 else None
    above = source.line(number - 1) if number > 1 else ""
    is_continued = above.endswith("\\") or any(
        "string" in node.kind() and lines_of(node).start < number for node in source.nodes(number)
    )
    if is_continued or not _MARKER.match(text)[0]:  # type: ignore[index]
        return None
    rows = [*_refilled(indent + text, limit, is_whole=True), code]
    return Fix([source.with_line(number, "\n".join(rows))], "Move a long comment above its line")


def _refilled(line: str, limit: int, *, is_whole: bool) -> list[str]:
    """`is_whole`: the comment or docstring opens on this line."""
    lead = _MARKER.match(line)[0]  # type: ignore[index]
    text = line[len(lead) :].rstrip()
    if _NOT_TEXT.match(text):
        return [line]
    item = _ITEM.match(text)
    hang = lead + (" * " if text.startswith("/*") else " " * item.end() if item else "")
    hang += "    " * bool(_FIELD.match(text) and not is_whole)
    closing = is_whole and re.fullmatch(r"""\w?("{3}|'{3}).+\1""", text)
    text = text[:-3] if closing else text
    rows = [lead]
    for space, word in re.findall(r"(\s*)((?:`[^`]{1,40}`|\S)+)", text):
        if rows[-1] == lead or _width(rows[-1] + space + word) <= limit:
            rows[-1] += space + word
        else:
            rows.append(hang + word)
    return [*rows, lead + closing[1]] if closing else rows


def _with_overflow(
    source: Source, number: int, rows: list[str], limit: int, prose: list[range]
) -> Fix:
    """The words left over flow into the next lines, as far as those go on with the sentence."""
    last, lead = number, _MARKER.match(rows[-1])[0]  # type: ignore[index]
    while last < number + _MAX_REFILLED:
        below = source.line(last + 1)
        rest = below.removeprefix(lead)
        is_prose = any(source.start(last + 1) + len(lead) in span for span in prose)
        is_text = below.startswith(lead) and not re.search(r"""^\W|"{3}|'{3}|\*/|[=:]""", rest)
        if not (is_prose and is_text and _RUNS_ON.search(f"{rows[-1]}\n{rest}")):
            break
        joined = _refilled(f"{rows[-1]} {rest}", limit, is_whole=False)
        rows, last = [*rows[:-1], *joined], last + 1
        if len(joined) == 1:
            break
    end = source.start(last) + len(source.line(last))
    return Fix([Replacement(source.start(number), end, "\n".join(rows))], "Wrap long comments")


def _width(text: str) -> int:
    return sum(1 + (unicodedata.east_asian_width(char) in "WF") for char in text.expandtabs(4))


def _suppressions(source: Source, found: Sequence[Diagnostic]) -> Iterator[Fix]:
    """A formatter can part a suppression from its line. One that silences nothing goes."""
    remedies = remedies_for(source.path)
    pattern = re.compile(rf"[ \t]*(?:{remedies.suppression})")
    unused = {d.line for d in found if re.search(remedies.unused_suppression, d.message)}
    for each in (d for d in found if d.line not in unused):
        for number in _statement_lines(source, each.line):
            comment = pattern.search(source.line(number))
            if comment and number != each.line and _was_meant_for(each, comment, number in unused):
                moved = source.with_line(each.line, source.line(each.line) + comment[0])
                unused.discard(number)
                yield Fix(
                    [_without(source, number, comment), moved], "Move a suppression to its line"
                )
                break
    for number in unused:
        if comment := pattern.search(source.line(number)):
            yield Fix([_without(source, number, comment)], "Remove an unused suppression")


def _was_meant_for(found: Diagnostic, comment: re.Match[str], is_unused: bool) -> bool:
    """It names this very rule, or names none and silences nothing where it is."""
    words = re.findall(r"[\w-]+", comment[0])
    return comment.start() > 0 and (found.code in words or (is_unused and "[" not in comment[0]))


def _statement_lines(source: Source, line: int) -> range:
    statements = [node for node in source.nodes(line) if _STATEMENT.search(node.kind())]
    if not statements:
        return range(0)
    lines, body = lines_of(statements[-1]), statements[-1].field("body")
    return range(lines.start, max(line + 1, lines_of(body).start)) if body else lines


def _without(source: Source, number: int, comment: re.Match[str]) -> Replacement:
    start = source.start(number)
    if comment[0] == comment.string:
        return Replacement(start, source.start(number + 1), "")
    return Replacement(start + comment.start(), start + comment.end(), "")
