import pytest
from hypothesis import given
from hypothesis import strategies as st

from regreen.proposers.actions import DiagnosisAction, RepairAction, parse_action
from regreen.proposers.edits import EditMissed, Source, replace_all, replace_lines, replace_text
from regreen.proposers.protocol import Miss

CODE = b"class Cart:\n    @cached\n    def total(self):\n        tax = 1\n        return tax\n"


def source(content, redact=str):
    return Source.of("cart.py", content, redact)


def test_part_of_a_line_is_replaced():
    assert replace_text(source(CODE), "= 1", "= 2") == CODE.replace(b"= 1", b"= 2")


@pytest.mark.parametrize("search", ["tax = 1", "tax=1", "  4:   tax = 1", "\t\ttax = 1\n"])
def test_spacing_is_tolerated_and_the_indentation_is_the_file_s(search):
    indent = search[: search.index("tax")].replace("  4: ", "")
    edited = replace_text(source(CODE), search, f"{indent}tax = 2\n{indent}tax += 1")
    assert edited == CODE.replace(b"tax = 1", b"tax = 2\n        tax += 1")


def test_two_matches_are_never_guessed_between():
    with pytest.raises(EditMissed, match=r"2 times \(lines 4, 5\)"):
        replace_text(source(CODE), "tax", "vat")


def test_a_miss_shows_the_nearest_real_lines():
    with pytest.raises(EditMissed, match="from line 5:\n        return tax"):
        replace_text(source(CODE), "return taxes", "return 0")


def test_a_definition_keeps_its_decorator_and_depth():
    edited = replace_lines(source(CODE), (2, 5), "def total(self):\n    return 3\n")
    assert edited == b"class Cart:\n    @cached\n    def total(self):\n        return 3\n"


def test_a_secret_that_the_model_saw_masked_keeps_its_bytes():
    masked = source(b"key = 'hunter2'\nn = 1\n", lambda text: text.replace("hunter2", "[MASK]"))
    edited = replace_text(masked, "key = '[MASK]'\nn = 1", "key = '[MASK]'\nn = 2")
    assert edited == b"key = 'hunter2'\nn = 2\n"


def test_lines_away_from_the_edit_keep_their_bytes_however_often_they_repeat():
    content = b"n = 1\n" + b"# caf\xe9\r\n" * 300 + b"m = 1\n"
    assert replace_text(source(content), "n = 1", "n = 2") == content.replace(b"n = 1", b"n = 2")


@pytest.mark.parametrize("value", ["NaN", "9" * 5000, '1, "suggested_fix": "\\ud800"'])
def test_what_json_cannot_carry_on_is_a_miss(value):
    answer = '{"diagnosis": {"root_cause": "r", "category": "test", "confidence": %s}}'
    assert parse_action(answer % 1, DiagnosisAction).diagnosis.confidence == 1
    assert isinstance(parse_action(answer % value, DiagnosisAction), Miss)


def test_another_encoding_survives_and_is_not_mixed():
    latin = source("# caf\xe9\nn = 1\n".encode("latin-1"))
    assert replace_text(latin, "n = 1", "n = 2") == b"# caf\xe9\nn = 2\n"
    with pytest.raises(EditMissed, match="not UTF-8"):
        replace_text(latin, "n = 1", "n = '\xe9'")


@given(
    others=st.lists(st.text("ab \t#é", max_size=6), max_size=8),
    at=st.integers(0, 8),
    ending=st.sampled_from(["\n", "\r\n"]),
    bom=st.sampled_from(["", "\ufeff"]),
    closed=st.booleans(),
)
def test_only_the_edited_line_changes(others, at, ending, bom, closed):
    def saved(line):
        text = ending.join([*others[:at], line, *others[at:]])
        return (bom + text + (ending if closed else "")).encode()

    assert replace_text(source(saved("x = 1")), "x = 1", "x = 2") == saved("x = 2")


def test_an_action_is_found_among_prose_and_fences():
    text = 'If {x} fails:\n```json\n{"edits": [{"path": "a", "replace": "b\nc"}]}\n```\nDone {}.'
    assert parse_action(text, RepairAction).edits[0].replace == "b\nc"


@pytest.mark.parametrize(
    ("text", "problem"),
    [("Fixed!", "no JSON"), ('{"edits": [', "broken"), ('{"edits": [{"path": 1}]}', "edits.0")],
)
def test_an_unusable_answer_says_why(text, problem):
    assert problem in parse_action(text, RepairAction).advice


@given(st.lists(st.sampled_from(['{"edits"', '{"look"', ":", "[", "]", "}", '"', "1", ","])))
def test_no_answer_crashes_the_parser(pieces):
    assert isinstance(parse_action("".join(pieces), RepairAction), Miss | RepairAction)


def test_of_several_places_the_one_that_was_shown_is_meant():
    twice = source(b"n = 1\nm = 0\nn = 1\n")
    assert replace_text(twice, "n = 1", "n = 2", seen={2, 3}) == b"n = 1\nm = 0\nn = 2\n"
    with pytest.raises(EditMissed, match="2 times"):
        replace_text(twice, "n = 1", "n = 2", seen={1, 3})


def test_every_place_may_span_lines():
    assert replace_all(source(b"a\r\nb\r\nc\r\na\r\nb\r\n"), "a\nb", "d") == b"d\r\nc\r\nd\r\n"
