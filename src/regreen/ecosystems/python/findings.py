"""Findings of flake8, pyflakes, pycodestyle, pydocstyle and pylint, fixed by ruff and autopep8.

Both only parse the text that they are handed. Of what they would change, only the reported lines
are taken.
"""

import ast
import json
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from regreen import process
from regreen.ecosystems.fixer import Replacement, replaced
from regreen.ecosystems.python.language import parsed
from regreen.ecosystems.remedy import Diagnostic, Fix, Source, lines_of, replacing

_CODES = {
    "W0611": "F401", "W0612": "F841", "W0404": "F811", "W1309": "F541", "W1401": "W605",
    "W0301": "E703", "W0107": "PIE790", "W0311": "E111", "C0305": "W391", "C0321": "E701",
    "C0410": "E401", "C0121": "E711", "C0117": "SIM208", "C0209": "UP031", "C3001": "E731",
    "R0205": "UP004", "R1725": "UP008", "R1705": "RET505", "R1720": "RET506", "R1723": "RET508",
    "R1724": "RET507", "R1734": "C408", "R1735": "C408", "W0702": "E722", "C0413": "E402",
}  # fmt: skip
_WITHOUT_CODES = {  # as pyflakes, pyright and mypy word them
    "imported but unused": "F401",
    "is assigned to but never used": "F841",
    "f-string is missing placeholders": "F541",
    "redefinition of unused": "F811",
    "use ==/!= to compare": "F632",
    "reportUnusedImport": "F401",
    "missing a return type annotation": "ANN20",
}
_NEEDS_SETTINGS = re.compile(r"(I|Q|TCH?|TID|PT|ICN)\d|RUF100")
_LAYOUT = re.compile(r"E[123]\d\d|E50[12]|E70[1-4]|W[23]\d\d|W50[34]")
_MAX_LONG_LINES = 50  # of a file, in one round


def by_ruff(source: Source, found: Sequence[Diagnostic]) -> Iterator[Fix]:
    wanted = {(_code(each), each.line) for each in found if not _NEEDS_SETTINGS.match(each.code)}
    if not any(code for code, _ in wanted):
        return
    options = ("--preview", "--unsafe-fixes", "--select=ALL", "--output-format=json")
    for each in json.loads(_ruff(source, "check", *options) or "[]"):
        edits = each["fix"]["edits"] if each["fix"] else []
        rows = [one[end]["row"] for one in (each, *edits) for end in ("location", "end_location")]
        codes = (each["code"], str(each["code"])[:-1])  # a finding may stand for a family of rules
        first = min(rows) - str(each["code"]).startswith("D")  # some tools point at the `def`
        if edits and any(
            (code, row) in wanted for code in codes for row in range(first, max(rows) + 1)
        ):
            parts = [_replacement(source, edit) for edit in edits]
            is_safe = each["fix"]["applicability"] == "safe" or _is_harmless(source, each, parts)
            doubt = (
                None if is_safe else f"The fix for {each['code']} could change what the code does"
            )
            yield Fix(parts, f"Fix {each['code']}", doubt)


def by_autopep8(source: Source, found: Sequence[Diagnostic]) -> Iterator[Fix]:
    import autopep8

    layout = [each for each in found if _LAYOUT.fullmatch(_code(each))]
    for code in dict.fromkeys(map(_code, layout)):
        own = [each for each in layout if _code(each) == code]
        limit = own[0].line_limit
        lines = {each.line for each in own if not (limit and _has_comment(source, each.line))}
        # Where the limit is not known, it must not decide a layout.
        options = {"max_line_length": limit or 200, "experimental": bool(limit)}
        select = ["E501", "E12", "E13"] if limit else ["E101", "E11"] if code < "E12" else [code]
        fixed = autopep8.fix_code(source.text, options | {"select": select}) if lines else ""
        for part in source.changes_to(fixed or source.text):
            near = range(source.line_at(part.start) - 1, source.line_at(part.end) + 1)
            if lines.intersection(near) and _is_layout(source, part, limit):
                yield Fix([part], "Wrap long lines" if limit else f"Fix {code}")


def long_lines(source: Source, found: Sequence[Diagnostic]) -> Iterator[Fix]:
    """Those that autopep8 leaves: the statement is formatted, or a string is split."""
    long = [each for each in found if each.line_limit and not _has_comment(source, each.line)]
    for each in long[:_MAX_LONG_LINES]:
        limit = each.line_limit or 0
        style = ("--config=format.quote-style='preserve'", f"--line-length={min(limit, 320)}")
        text = _ruff(source, "format", *style, f"--range={each.line}-{each.line + 1}")
        parts = list(source.changes_to(text)) if text else []
        if parts and all(_fits(part, limit) for part in parts) and _is_same(source, parts):
            yield Fix(parts, "Wrap long lines")
        elif (split := _split_string(source, each.line, limit)) and _is_same(source, [split]):
            yield Fix([split], "Split long strings")


def late_imports(source: Source, found: Sequence[Diagnostic]) -> Iterator[Fix]:
    import autopep8

    if any(_code(each) == "E402" for each in found):
        parts = list(source.changes_to(autopep8.fix_code(source.text, {"select": ["E402"]})))
        yield Fix(parts, "Move imports to the top", "The code above them may have to run first")


def bare_excepts(source: Source, found: Sequence[Diagnostic]) -> Iterator[Fix]:
    for each in found:
        if _code(each) == "E722":
            line = re.sub(r"\bexcept\s*:", "except Exception:", source.line(each.line), count=1)
            doubt = "It no longer catches an interrupt or an exit"
            yield Fix([source.with_line(each.line, line)], "Catch Exception", doubt)


def _code(found: Diagnostic) -> str:
    if found.line_limit:
        return "E501"
    if re.fullmatch(r"[CRWEF]\d{4}", found.code):
        return _CODES.get(found.code, f"PL{found.code}")
    worded = (code for words, code in _WITHOUT_CODES.items() if words in found.message)
    return next(worded, found.code)


def _ruff(source: Source, *words: str) -> str:
    from ruff.__main__ import find_ruff_bin

    own = ("--isolated", "--no-cache", "--stdin-filename", f"./{source.path}", "-")
    done = process.run([find_ruff_bin(), *words, *own], stdin=source.text.encode(errors="replace"))
    return done.stdout.decode() if done.exit_code in (0, 1) else ""


def _replacement(source: Source, edit: dict[str, Any]) -> Replacement:
    places = (edit["location"], edit["end_location"])
    start, end = (source.start(place["row"]) + place["column"] - 1 for place in places)
    return Replacement(start, end, edit["content"])


def _is_harmless(source: Source, found: dict[str, Any], parts: Sequence[Replacement]) -> bool:
    """Ruff calls a rule's fix unsafe for its worst case. These are not that case."""
    if any("#" in source.text[part.start : part.end] and "#" not in part.text for part in parts):
        return False
    line = source.line(found["location"]["row"])
    if found["code"] == "E711":  # a query builder's `== None` is no condition
        return bool(re.match(r"\s*(if|elif|while|assert) [^(\[]*$", line))
    if found["code"] == "E731":  # a lambda in a class may be an enum's member
        scopes = [node.kind() for node in source.nodes(found["location"]["row"])]
        definitions = [kind for kind in scopes if kind.endswith("_definition")]
        return definitions[-1:] != ["class_definition"]
    if found["code"].startswith("ANN20"):
        return [part.text for part in parts] == [" -> None"]
    if found["code"] == "F841":
        return _is_left_over(source, line)
    return _is_same(source, parts)


def _is_left_over(source: Source, line: str) -> bool:
    """The commit took away the variable's last use. In new code, a use may have been forgotten."""
    bound = re.match(r"\s*(\w+) = (?!.*\b([A-Z]\w*|open)\()", line)  # it may keep an object alive
    if not bound or line not in source.before:
        return False
    before, now = (Counter(re.findall(r"\w+", text)) for text in (source.before, source.text))
    return before[bound[1]] > now[bound[1]]


def _has_comment(source: Source, line: int) -> bool:
    """One that is still there is a directive, which has to stay with its code."""
    return any(node.kind() == "comment" for node in source.nodes(line))


def _is_layout(source: Source, part: Replacement, limit: int | None) -> bool:
    return (not limit or _fits(part, limit)) and _is_same(source, [part])


def _fits(part: Replacement, limit: int) -> bool:
    """With no break by a backslash, nor in a subscript."""
    rows = part.text.split("\n")
    return all(len(row) <= limit and not re.search(r"(\\|[\w)\]]\[)$", row) for row in rows)


def _is_same(source: Source, parts: Sequence[Replacement]) -> bool:
    """The same program, but for its docstrings."""
    dumps = []
    for text in (source.text, replaced(source.text, parts)):
        if (tree := parsed(text)) is None:
            return False
        for node in ast.walk(tree):
            if isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant):
                node.value.value = re.findall(r"\w+|>>>.*", str(node.value.value))  # type: ignore[assignment]
        dumps.append(ast.dump(tree))
    return dumps[0] == dumps[1]


def _split_string(source: Source, number: int, limit: int) -> Replacement | None:
    strings = [n for n in source.nodes(number) if n.kind() == "string" and len(lines_of(n)) == 1]
    node = max(strings, key=lambda each: len(each.text()), default=None)
    if node is None or (parent := node.parent()) is None:
        return None
    opening, *middle, closing = node.children()
    # Only text can be cut, and only after a space.
    marked = "".join(
        re.sub(r"( +)", "\\1\0", each.text()) if each.kind() == "string_content" else each.text()
        for each in middle
    )
    indent = source.indent(number)
    starts_line = source.line(number).lstrip().startswith(node.text())
    inner = indent if starts_line else f"{indent}    "
    tail = len(source.line(number)) - node.range().end.column if starts_line else 0
    room = limit - len(inner + opening.text() + closing.text()) - min(tail, 2)
    pieces = [""]
    for word in marked.split("\0"):
        if pieces[-1] and len(pieces[-1] + word) > room:
            pieces.append("")
        pieces[-1] += word
    if max(map(len, pieces)) > room or (starts_line and len(pieces) == 1):
        return None
    plain = re.sub("[fF]", "", opening.text())
    rows = [
        (opening.text() if re.search("[{}]", p) else plain) + p + closing.text() for p in pieces
    ]
    text = f"\n{inner}".join(rows)
    if starts_line:
        return replacing(node, text)
    text = f"\n{inner}{text}\n{indent}"
    return replacing(node, text if parent.text() == f"({node.text()})" else f"({text})")
