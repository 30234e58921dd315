"""Whatever the input: no crash, and every quoted line is in the log at the place cited."""

import re

from hypothesis import given, settings
from hypothesis import strategies as st

from regreen.logs import clean_lines
from regreen.text import count_tokens
from tests.logs.support import TOOLS, WRITERS

OUTPUTS = [path.read_text() for path in sorted(TOOLS.glob("*.log"))]
MARKERS = [line for write in WRITERS for line in write("make", "").encode().splitlines(True)]
LINES = [line for text in OUTPUTS for line in text.encode().splitlines(True)[:30]]
ODD = [b"\n", b"\r", b"\0", b"\x1b", b"\x1b[", b"\xef\xbb\xbf", b"\xff", b" ", b"##[error]"]
PIECES = st.sampled_from(MARKERS) | st.sampled_from(LINES) | st.sampled_from(ODD) | st.binary()


@st.composite
def damaged_logs(draw):
    write = draw(st.sampled_from(list(WRITERS)))
    lines = write("make", draw(st.sampled_from(OUTPUTS))).encode().splitlines(True)
    for _ in range(draw(st.integers(0, 5))):
        at = draw(st.integers(0, len(lines)))
        lines[at : at + draw(st.integers(0, 8))] = draw(st.lists(PIECES, max_size=3))
    return b"".join(lines)


LOGS = damaged_logs() | st.lists(PIECES, max_size=40).map(b"".join)


def quoted(brief):
    _, _, excerpt = brief.partition("\n----- log (")
    for line in excerpt.split("\n")[1:]:
        if label := re.fullmatch(r"\[(\d+)(?:-(\d+))?\](?: another step:)?", line):
            first, last = int(label[1]), int(label[2] or label[1])
        else:
            yield first, last, line


@settings(max_examples=250)
@given(LOGS, st.sampled_from([None, None, 0, 1]), st.sampled_from([20, 300, 2000]))
def test_every_quote_is_where_it_is_cited(read, log, exit_code, budget):
    evidence = read(log, exit_code=exit_code, budget=budget)
    lines = clean_lines(log)
    assert (
        evidence.total_lines == len(lines) == len(log.removesuffix(b"\n").split(b"\n")) * bool(log)
    )
    assert count_tokens(evidence.brief) <= budget
    assert exit_code is None or bool(evidence.failures) == bool(exit_code)
    excerpts = [(*f.lines, line) for f in evidence.failures for line in f.excerpt.split("\n")]
    for first, last, line in [*quoted(evidence.brief), *excerpts]:
        cited = "\n".join(lines[first - 1 : last])
        if "[REDACTED" not in line:
            assert line.removesuffix("…") in cited
    for first, last in (failure.lines for failure in evidence.failures):
        assert 1 <= first <= last <= max(1, len(lines))
        assert last - first < 40
