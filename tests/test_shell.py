import random
import shlex

import pytest

from regreen import shell


def words(script):
    return [list(call.words) for call in shell.calls(script)]


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        ('pytest -k "not ssh && x" # ssh', [["pytest", "-k", "not ssh && x"]]),
        ("a \\\n  -x\nb", [["a", "-x"], ["b"]]),
        ("a \\\r\n  -x\r\nb\r\n", [["a", "-x"], ["b"]]),
        ('test -z "$(gofmt -l .)"', [["test", "-z", "$(gofmt -l .)"], ["gofmt", "-l", "."]]),
        ("cat <<EOF\nssh host\nEOF\nb", [["cat"], ["b"]]),
        ("tox -e ${{ matrix.env }} é\nb", [["tox", "-e", "${{ matrix.env }}", "é"], ["b"]]),
        ("a | b | c\nd > f", [["a"], ["b"], ["c"], ["d"]]),
        ("X=$(a)", [[], ["a"]]),
        ("pytest {posargs}", [["pytest", "{posargs}"]]),
        ("! { a\nb; } || c", [["a"], ["b"], ["c"]]),
        ("if ! { ! { a; }; }; then b; fi", [["a"], ["b"]]),
        ("! if a; then b; fi", [["a"], ["b"]]),
        ("time for x in 1; do a; done", [["a"]]),
        (
            "echo time for tea; echo ! if x",
            [["echo", "time", "for", "tea"], ["echo", "!", "if", "x"]],
        ),
    ],
)
def test_simple_commands(script, expected):
    assert words(script) == expected


def test_what_takes_a_status():
    first, second, third, fourth = shell.calls("a | b || echo no\nif ! c; then :; fi")[:4]
    assert (first.before, first.otherwise) == (("|", "||"), "echo no")
    assert (second.after, second.before, third.after) == ("|", ("||",), "||")
    assert fourth.inside == {"condition", "not"}
    assert shell.calls("a &\nb")[0].before == ("&",)


def test_a_negated_group_ends_at_its_brace():
    found = shell.calls("! { a; b; }; c; time { d; }")
    assert [set(call.inside) for call in found] == [{"not"}, {"not"}, set(), set()]


def test_a_subshell_keeps_its_directory_to_itself():
    found = shell.calls("cd a && x; (cd b; y); z")
    assert [call.directory for call in found if call.words[0] != "cd"] == ["a", "a/b", "a"]


def test_assignments_say_where_their_values_are():
    script = 'é=1; export A="x y"\nB= C=2 sudo -u me env D=1 /bin/tool -x'
    found = shell.calls(script)
    assert [(a.name, a.value, script[a.start]) for call in found for a in call.assignments] == [
        ("é", "1", "1"),
        ("A", "x y", '"'),
        ("B", "", " "),
        ("C", "2", "2"),
    ]
    assert found[-1].runs == ("tool", "-x")


@pytest.mark.parametrize("script", ["a | b", "a > f", "a $X", 'a "$X"', "a &", "(a)", "a; b"])
def test_not_one_plain_program(script):
    assert shell.simple_words(script) is None


def test_quoted_words_come_back_whole():
    chance = random.Random(1)
    for _ in range(300):
        given = [
            "".join(chance.choices("ab é$'\"\\;|&#*\n", k=chance.randint(1, 6))) for _ in "123"
        ]
        script = shlex.join(["tool", *given])
        assert shell.simple_words(script) == ["tool", *given]


def test_any_text_parses():
    chance = random.Random(2)
    pieces = ["a", " ", "\n", "$(", ")", "'", '"', "&&", "|", "if ", "<<E", "X=", "{", "\\", "\0"]
    for _ in range(500):
        script = "".join(chance.choices(pieces, k=12))
        assert all(0 <= call.span[0] <= call.span[1] <= len(script) for call in shell.calls(script))
    assert len(shell.calls(" && ".join(["a"] * 3000))) == 3000
