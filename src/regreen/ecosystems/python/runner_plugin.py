"""A plugin for the project's own pytest, in a run that is narrowed to some of the tests."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pytest

LISTED = Path(__file__).parent.with_name("only-pytest.tsv").read_text("utf-8").split("\n")[:-1]
WANTED = [(Path(row.partition("\t")[0]).name, row.partition("\t")[2]) for row in LISTED]
FILES = {file for file, _ in WANTED}
NO_TESTS = 5


def is_nested() -> bool:
    return "PYTEST_CURRENT_TEST" in os.environ


def family(name: str) -> str:
    return name.split("[")[0].split("::")[-1]


def is_unwanted(path: Path) -> "bool | None":
    is_other = "" not in FILES and path.name not in {*FILES, "__init__.py"} and path.is_file()
    return True if is_other and not is_nested() else None


@pytest.hookimpl(hookwrapper=True)
def pytest_cmdline_main(config: Any) -> "Iterator[None]":
    if getattr(config.option, "numprocesses", None) and not is_nested():
        config.option.numprocesses = 0  # workers would take longer to start than these tests
    yield


if int(pytest.__version__.split(".")[0]) >= 7:

    def pytest_ignore_collect(collection_path: Path) -> "bool | None":
        return is_unwanted(collection_path)


def pytest_collection_modifyitems(items: "list[Any]") -> None:
    """A test whose parameters are no longer there runs with those that it has."""
    if is_nested():
        return
    names = {name for _, name in WANTED}
    whole = {file for file, name in WANTED if not name}
    found = {item: item.nodeid.partition("::") for item in items}
    missing = set(map(family, names - {name for _, _, name in found.values()}))
    items[:] = [
        item
        for item, (file, _, name) in found.items()
        if name in names or family(name) in missing or Path(file).name in whole
    ]


def pytest_sessionfinish(session: Any) -> None:
    """The tests may be in the command's next session."""
    if session.exitstatus == NO_TESTS and not is_nested():
        session.exitstatus = 0
