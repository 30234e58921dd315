import dataclasses
import json
import time

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import TypeAdapter

from regreen.locate.culprit import Culprit, find_culprit
from regreen.locate.rank import rank_files
from regreen.locate.reduce import shrink
from regreen.repo.alignment import align, split_lines
from tests.repo.support import Check, changed_lines, failing, helpers

TEST = "from shop import total\n\nassert total(200, 10) == 180\n"
TOTAL = """\
def total(subtotal, percent):
    rate = percent / 100
    amount = subtotal * rate
    result = subtotal - amount
    return round(result)
"""
BROKEN = TOTAL.replace("subtotal * rate", "rate")
GREEN = {"shop.py": helpers(20) + TOTAL, "other.py": helpers(30), "tests/test_it.py": TEST}
NOISE = helpers(20, "return {n} + 0")
FIX = ["-    amount = rate", "+    amount = subtotal * rate"]


def culprit_of(red, max_runs=40, known_green=None):
    check = Check()
    located = rank_files(red, failing(frames=[("tests/test_it.py", 3)]), None)
    found = find_culprit(red, known_green, check, max_runs, located)
    assert check.runs <= max_runs
    if found and found.patch:
        assert found.runs == check.runs
        assert check(red.apply(found.patch)) is False
    return found


def test_one_line_of_a_large_refactor_in_few_runs(commit):
    green = commit(GREEN)
    bad = commit({"shop.py": NOISE + BROKEN, "other.py": helpers(30, "pass")}, "Refactor")
    found = culprit_of(commit({"README.md": "later"}))
    assert (found.commit, found.subject, found.green) == (bad.commit, "Refactor", green.commit)
    assert changed_lines(found.patch) == FIX
    assert found.runs == 3
    assert "+    amount = rate" in found.text
    assert TypeAdapter(Culprit).validate_json(json.dumps(dataclasses.asdict(found))) == found


@pytest.mark.slow
def test_without_a_failing_path_it_takes_a_few_more_runs(commit):
    commit(GREEN)
    red = commit({"shop.py": NOISE + BROKEN, "other.py": helpers(30, "return x + {n}")})
    found = find_culprit(red, None, Check(), 40)
    assert changed_lines(found.patch) == FIX
    assert found.runs <= 18


REFACTORS = {
    "the hunk changes the lines around it too": (
        {
            "shop.py": NOISE
            + BROKEN.replace("percent / 100", "0.01 * percent").replace("round(", "int(")
        },
        FIX,
    ),
    "the line's variables were renamed": (
        {"shop.py": NOISE + BROKEN.replace("amount", "off").replace("subtotal", "gross")},
        ["-    off = rate", "+    off = gross * rate"],
    ),
    "the file was renamed": (
        {"shop.py": "from pricing import total\n", "pricing.py": helpers(20) + BROKEN},
        FIX,
    ),
    "the function moved into a class in another file": (
        {
            "shop.py": helpers(20) + "from pricing import Price\n\ntotal = Price.total\n",
            "pricing.py": "class Price:\n" + "".join(f"    {row}\n" for row in BROKEN.splitlines()),
        },
        [row.replace("    ", "        ") for row in FIX],
    ),
    "a new test needs the new code": (
        {
            "shop.py": NOISE + BROKEN + "\n\ndef fresh():\n    return 1\n",
            "tests/test_it.py": "from shop import fresh, total\n\nassert total(200, 10) == 180\n",
        },
        FIX,
    ),
    "a line was lost in a move": (
        {
            "shop.py": helpers(20) + "from pricing import total\n",
            "pricing.py": "rate = 0\n" + TOTAL.replace("    rate = percent / 100\n", ""),
        },
        ["+    rate = percent / 100"],
    ),
    "the line endings were changed": (
        {"shop.py": (helpers(20) + BROKEN).replace("\n", "\r\n")},
        FIX,
    ),
    "two lines are wrong": (
        {"shop.py": NOISE + BROKEN.replace("round(result)", "round(-result)")},
        [*FIX, "-    return round(-result)", "+    return round(result)"],
    ),
}


@pytest.mark.slow
@pytest.mark.parametrize("case", REFACTORS)
def test_only_the_fault_is_put_back(commit, case):
    files, fix = REFACTORS[case]
    commit(GREEN)
    assert changed_lines(culprit_of(commit(files)).patch) == fix


def kinds(*order, suffix="''"):
    rows = (f"    if isinstance(x, {k}):\n        return '{k}' + {suffix}\n" for k in order)
    return f"def kind(x):\n{''.join(rows)}"


@pytest.mark.parametrize("suffix", ["''", "str()"])
@pytest.mark.parametrize(
    "moved", [("str", "int", "float", "list", "bool"), ("int", "str", "bool", "float", "list")]
)
def test_lines_that_moved_go_back_and_leave_no_copy(commit, moved, suffix):
    test = "from shop import kind\n\nassert kind(True) == 'bool'\n"
    commit({"shop.py": kinds("str", "bool", "int", "float", "list"), "tests/test_it.py": test})
    red = commit({"shop.py": kinds(*moved, suffix=suffix)})
    restored = red.apply(culprit_of(red).patch).read("shop.py").decode()
    assert [restored.count(f"(x, {each})") for each in moved] == [1] * 5


def test_a_hunk_comes_back_with_the_one_that_it_depends_on(commit):
    uses_math = TOTAL.replace("round(result)", "math.ceil(result - 0.5)")
    commit({**GREEN, "shop.py": "import math\n" + helpers(20) + uses_math})
    found = culprit_of(commit({"shop.py": NOISE + TOTAL.replace("round(result)", "result - 0.5")}))
    assert changed_lines(found.patch) == [
        "+import math",
        "-    return result - 0.5",
        "+    return math.ceil(result - 0.5)",
    ]


def test_a_test_that_is_new_in_the_red_commit(commit):
    green = commit({"shop.py": GREEN["shop.py"]})
    found = culprit_of(commit({"shop.py": NOISE + BROKEN, "tests/test_it.py": TEST}))
    assert (found.green, changed_lines(found.patch)) == (green.commit, FIX)


def test_a_deleted_data_file_comes_back(commit):
    test = "import os\n\nassert os.path.exists('logo.png')\n"
    commit({**GREEN, "tests/test_it.py": test, "logo.png": b"\0\xff"})
    red = commit({"logo.png": None, "shop.py": NOISE + TOTAL})
    assert [(c.path, c.after) for c in red.changes(red.apply(culprit_of(red).patch))] == [
        ("logo.png", b"\0\xff")
    ]


@pytest.mark.slow
def test_bisects_a_long_history_past_a_commit_that_cannot_tell(commit):
    commit(GREEN)
    commit({"shop.py": "def ("})
    bad = commit({"shop.py": NOISE + BROKEN})
    red = [commit({"log": str(number)}) for number in range(20)][-1]
    found = culprit_of(red)
    assert (found.commit, found.certain, changed_lines(found.patch)) == (bad.commit, False, FIX)


def test_uncommitted_work_is_the_newest_change(project, repository, commit):
    green = commit(GREEN)
    project.write({"shop.py": NOISE + BROKEN})
    found = culprit_of(repository.working_tree())
    assert (found.commit, found.green, changed_lines(found.patch)) == (None, green.commit, FIX)


def test_looks_inside_a_merge(project, repository, commit):
    commit(GREEN)
    project.git("switch", "-qc", "topic")
    bad = commit({"shop.py": NOISE + BROKEN})
    commit({"later": ""})
    project.git("switch", "-q", "main")
    commit({"other.py": ""})
    project.git("merge", "-q", "--no-edit", "topic")
    found = culprit_of(repository.tree("HEAD"))
    assert (found.commit, changed_lines(found.patch)) == (bad.commit, FIX)


def test_a_command_that_was_never_green_has_no_culprit(commit):
    first = commit({**GREEN, "shop.py": BROKEN})
    assert culprit_of(first) is None
    assert culprit_of(commit({"later": ""}), known_green=first.commit) is None


@pytest.mark.slow
@pytest.mark.parametrize("max_runs", [1, 2, 3, 5])
def test_a_small_budget_still_names_the_commit(commit, max_runs):
    commit(GREEN)
    red = commit(REFACTORS["two lines are wrong"][0])
    assert culprit_of(red, max_runs).commit == red.commit


@given(
    st.integers(1, 80).flatmap(
        lambda n: st.tuples(st.just(n), st.sets(st.integers(0, n - 1), min_size=1))
    )
)
def test_shrink_finds_exactly_what_is_needed(case):
    count, needed = case
    assert set(shrink(range(count), needed.issubset)) == needed


LINES = st.lists(st.sampled_from([b"a = b\n", b"a = c\n", b"x\n", b"\n", b"f(a)\r\n"]), max_size=9)


@given(LINES, LINES)
def test_an_alignment_covers_both_sides_in_order(old, new):
    spans = align(old, new)
    assert [line for span in spans for line in span.old] == list(range(len(old)))
    assert [line for span in spans for line in span.new] == list(range(len(new)))
    assert split_lines(b"".join(old)) == old


def test_new_code_with_its_new_test_is_not_blamed_on_the_test(commit):
    commit({**GREEN, "tests/test_it.py": "import shop\n\n"})
    test = "import shop\n\nassert shop.fresh() == 1\n"
    code = GREEN["shop.py"] + "\n\ndef fresh():\n" + "".join(f"    x{n} = 2\n" for n in range(30))
    found = culprit_of(commit({"shop.py": code, "tests/test_it.py": test}))
    assert (found.hunks, found.patch) == ((), "")
    assert "together with the code" in found.text
    assert found.runs <= 8


def test_the_search_ends_with_its_time_however_many_runs_are_left(commit):
    commit(GREEN)
    red = [commit({"shop.py": BROKEN, "notes": str(n)}) for n in range(4)][-1]
    check = Check()

    def after_a_slow_set_up(tree):
        time.sleep(1)
        return check(tree)

    assert find_culprit(red, None, after_a_slow_set_up, 40, seconds=1) is None
    assert check.runs == 1
