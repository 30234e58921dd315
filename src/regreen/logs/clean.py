"""Strip what CI systems and terminals add to a line, and keep one entry for each raw line."""

import re

from regreen.text import without_escapes

ERROR_MARK = "##[error]"

_ISO = r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(?:\.\d+)?Z"
# Every pattern opens with a literal, which lets `re` skip ahead instead of trying each position.
_CONTINUED = re.compile(rf"\n{_ISO} [0-9a-f]{{2}}[OE]\+")
_CLOCK = re.compile(
    rf"\n(?:{_ISO}(?: [0-9a-f]{{2}}[OE] | |(?=\r?\n))|\[{_ISO}\] "
    rf"|[^\t\n]{{1,200}}+\t[^\t\n]{{1,300}}+\t{_ISO} ?)"
)
_SPELLED_ESCAPE = re.compile(r"\^\[(?=\[[0-9;]{0,30}[mK])")  # how `gh` prints ESC
_FOLDS = (
    re.compile(r"travis_(?:fold|time):(?:start|end):[^\s\x1b]*+\r?"),
    re.compile(r"section_(?:start|end):\d++:[^\s\x1b]*+\r?"),
)
_MARKER = re.compile(r"\n(?:##\[(?!error\])[a-z-]+(?: [^\]\n]{0,300})?\]|\[command\])")
_INVISIBLE = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u2028\u2029]")
_JOINT = "\ufeff"  # free to stand for something else once the real ones are gone


def clean_lines(raw: bytes) -> list[str]:
    """The text of each LF-ended line, without clock, colour, markers or redrawn progress."""
    return [last_drawn(line).removeprefix(ERROR_MARK) for line in marked_lines(raw)]


def marked_lines(raw: bytes) -> list[str]:
    """Like `clean_lines`, but error marks and redraws are still there."""
    if not raw:
        return []
    text = "\n" + raw.removesuffix(b"\n").decode("utf-8", "replace").replace("\ufeff", "") + "\n"
    text = _CLOCK.sub("\n", _CONTINUED.sub(_JOINT, text))
    for fold in _FOLDS:
        text = fold.sub("", text)
    text = _MARKER.sub("\n", without_escapes(_SPELLED_ESCAPE.sub("\x1b", text)))
    lines = _INVISIBLE.sub("", text)[1:-1].split("\n")
    if _JOINT in text:
        lines = [part for line in lines for part in _joined(line)]
    return lines if len(text) > 1 else [""]


def last_drawn(line: str) -> str:
    line = line.rstrip()
    return line[line.rfind("\r") + 1 :]


def _joined(line: str) -> list[str]:
    """GitLab splits a long line; it is read whole at its first number."""
    return [line.replace(_JOINT, ""), *[""] * line.count(_JOINT)]
