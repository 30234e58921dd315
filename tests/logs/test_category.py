"""What a command says of the kind of failure."""

import pytest

OUTPUT = "Failed example:\n    f(1)\nExpected:\n    2\nGot:\n    3\n***Test Failed*** 1 failures.\n"


@pytest.mark.parametrize("project", ["shop", "tidy", "formats", "stylebook"])
def test_where_a_program_is_installed_has_no_bearing(read, project):
    command = f"/home/me/{project}/.venv/bin/python -m doctest a.py"
    assert read(OUTPUT, exit_code=1, command=command).category == "test"
