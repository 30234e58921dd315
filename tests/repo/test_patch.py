import random

from regreen.repo.alignment import split_lines
from regreen.repo.patch import Patch, spliced


def test_a_renamed_file_keeps_its_lines_and_answers_to_both_names(commit):
    body = "".join(f"line {n}\n" for n in range(20))
    older = commit({"a b.txt": body, "blob": "\0"})
    edited = body.replace("line 7\n", "seven\n").encode()
    newer = older.with_files({"a b.txt": None, "c.txt": edited, "blob": b"\0\0"})
    patch = Patch.between(older, newer)
    assert patch is Patch.between(older, newer)
    assert patch.paths == ["a b.txt", "blob", "c.txt"]
    assert patch.file("a b.txt") == patch.file("c.txt")
    assert patch.spans()["blob"] == []
    [hunk] = patch.hunks()
    assert (hunk.span.new, hunk.removed, hunk.added) == (range(7, 8), (b"line 7\n",), (b"seven\n",))


def test_renames_are_counted_by_line(commit):
    older = commit({"a.py": "def total(x):\n\n\n\nprint(total(1), rate)\n"})
    newer = older.with_files({"a.py": b"def gross(x):\n\n\n\nprint(gross(1), tax)\n"})
    patch = Patch.between(older, newer)
    assert patch.renames() == [(b"total", b"gross")]
    assert patch.renames(at_least=1) == [(b"total", b"gross"), (b"rate", b"tax")]


def test_all_the_hunks_spliced_into_the_old_file_give_the_new(commit):
    chance = random.Random(1)

    def text():
        return "".join(chance.choices(["a\n", "b\n", "c\r\n", "\n", "@@ -1 +1 @@\n", "d"], k=12))

    old, new = ({f"{n}.txt": text().encode() for n in range(30)} for _ in range(2))
    older = commit({"README": "x"}).with_files(old)
    hunks = Patch.between(older, older.with_files(new)).hunks()
    for path in old:
        changes = [(hunk.span.old, hunk.added) for hunk in hunks if hunk.path == path]
        assert spliced(split_lines(old[path]), changes) == new[path]
