"""What a command says of the kind of failure."""

import pytest

OUTPUT = "Failed example:\n    f(1)\nExpected:\n    2\nGot:\n    3\n***Test Failed*** 1 failures.\n"


@pytest.mark.parametrize("project", ["shop", "tidy", "formats", "stylebook"])
def test_where_a_program_is_installed_has_no_bearing(read, project):
    command = f"/home/me/{project}/.venv/bin/python -m doctest a.py"
    assert read(OUTPUT, exit_code=1, command=command).category == "test"


@pytest.mark.parametrize(
    ("command", "category"),
    [
        ("python -m doctest formats.py", "test"),
        ("python -m doctest docs/style/guide.md", "test"),
        ("python /srv/stylebook/run_tests.py", "test"),
        ("bash scripts/lint.sh tests/", "lint"),
        ("sh tests/spelling.sh", "lint"),
    ],
)
def test_the_files_that_a_command_is_given_have_no_bearing(read, command, category):
    assert read(OUTPUT, exit_code=1, command=command).category == category
