import random
import re

import pytest

from regreen.logs.raw import open_raw


@pytest.mark.parametrize("seed", range(3))
def test_a_search_on_two_cores_finds_each_mark_once_and_leaves_line_numbers_right(seed, tmp_path):
    chance = random.Random(seed)
    lines = [b"x" * chance.randrange(200) + b"\n" for _ in range(500)] + [b"<mark>\n"]
    data = bytearray(b"".join(chance.choices(lines, k=95_000)))
    for edge in range(1 << 18, len(data) - 8, 1 << 18):  # across the end of each block
        start = edge - chance.randrange(7)
        data[start : start + 6] = b"<mark>"
    (tmp_path / "log").write_bytes(data)
    span = (chance.randrange(1, 999) if seed else 0, len(data) - chance.randrange(999))

    with open_raw(tmp_path / "log") as raw:
        found, never = raw.search(["<mark>", "<none>"], span)
        numbers = [raw.line_at(offset) for offset in found[::40]]

    assert list(found) == [each.end() - 1 for each in re.compile(b"<mark>").finditer(data, *span)]
    assert not never
    assert numbers == [data.count(b"\n", 0, offset) + 1 for offset in found[::40]]
