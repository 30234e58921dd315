"""pytest and unittest, and tox and nox in front of them."""

import os
import posixpath
import re
import shlex
import signal
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

from regreen.ecosystems.python import injected
from regreen.ecosystems.runner import (
    INSIDE_A_TEST,
    Case,
    Files,
    Hook,
    Listing,
    Outcome,
    Place,
    Plant,
    Runner,
    Stack,
    Variable,
    Wrapper,
    hook_cases,
)

# pytest expands these in a path. They are set only inside a test, so a nested run writes elsewhere.
_PIPE = f"pytest${{PYTEST_CURRENT_TEST}}${{{INSIDE_A_TEST}}}"
_PLANTED = """
import unittest as _unittest
class Test_{name}(_unittest.TestCase):
    def {name}(self):
        self.assertEqual(1, 2)
"""
# A doctest's line, with the output that it expects.
_EXAMPLE = r"""(?m)^[ \t]*>>> (.*(?:\n(?![ \t]*(?:$|>>>|"{3}|'{3}|`{3})).*)*)"""
_PLANT = Plant(r".*\.py", lambda name, _: _PLANTED.format(name=name))
_STACK = Stack(
    r"(?i:python).*|py\.?test.*|coverage.*|\[pytest.*",
    signal.SIGURG,
    heading=r"(?m)^(?:Current thread|Thread) 0x",
    frame=r'File "(?P<path>[^"]+)", line (?P<line>\d+) in (?P<symbol>\S+)',
)


def _listen_to_pytest(place: Place, only: Sequence[Case]) -> Hook:
    """The plugin narrows best, and `-k` still does where PYTHONPATH is lost or plugins are off."""
    words = [f"--junitxml={place.folder / _PIPE}"]
    names = {c.name.split("[")[0].split("::")[-1] or Path(c.file or "").name for c in only}
    if 0 < len(names) < 200 and all(re.fullmatch(r"[\w.-]+", name) for name in names):
        words += ["-k", " or ".join(sorted(names))]
    options = Variable("PYTEST_ADDOPTS", shlex.join(words))
    if not only:
        return Hook((options,), pipe=_PIPE)
    plugin = {
        "only/regreen_only.py": injected.source_of("runner_plugin.py").encode(),
        "only/regreen_only-0.dist-info/METADATA": b"Name: regreen-only\nVersion: 0\n",
        "only/regreen_only-0.dist-info/entry_points.txt": b"[pytest11]\nonly = regreen_only\n",
    }
    path = Variable("PYTHONPATH", str(place.folder / "only"), os.pathsep)
    return Hook((options, path), plugin, _PIPE)


def _deselected(tests: Sequence[Case]) -> Variable:
    """pytest's ids start at its own root, which may be any folder above the file."""
    ids = (
        f"{'/'.join(parts[at:])}::{case.name}"
        for case in tests
        for parts in [case.scope.split("/")]
        for at in range(len(parts))
    )
    return Variable("PYTEST_ADDOPTS", shlex.join(f"--deselect={each}" for each in ids))


def _listen_to_unittest(place: Place, only: Sequence[Case]) -> Hook:
    hook = injected.source_of("runner_hook.py").encode()
    path = Variable("PYTHONPATH", str(place.folder), os.pathsep)
    return Hook((path,), {"sitecustomize.py": hook})


def _unittest_cases(content: bytes, runner: str, place: Place) -> Iterator[Case]:
    """What failed to load or to set up is known by a dotted name alone."""
    find_module = cache(partial(_module_finder, place))
    for case in hook_cases(content, runner, place):
        dotted = re.search(r"(?:\._FailedTest\.|\()([\w.]+)", case.name) if case.broken else None
        yield replace(case, file=find_module()(dotted[1])) if dotted else case


def _pytest_cases(place: Place) -> Callable[[str, str, Outcome], Case | None]:
    find_module = _module_finder(place)

    def case(owner: str, name: str, outcome: Outcome) -> Case | None:
        if not (file := find_module(owner or name)):
            return None
        if not owner:  # the module as a whole: it failed to import, or skipped itself
            return Case("pytest", file, "", outcome, file, broken=outcome == "failed")
        parts = owner.split(".")
        classes = parts[len(parts) - parts[::-1].index(Path(file).stem) :]
        return Case("pytest", file, "::".join([*classes, name]), outcome, file)

    return case


def _module_finder(place: Place) -> Callable[[str], str | None]:
    """From pytest's dotted name for a module or a class in it, to the module's file."""
    by_name: dict[str, list[str]] = {}
    modules = (path for path in place.paths if path.endswith(".py"))
    for path in sorted(modules, key=lambda p: (not p.startswith(place.directory), len(p))):
        by_name.setdefault(posixpath.basename(path)[:-3], []).append(path)

    @cache
    def find(dotted: str) -> str | None:
        parts = dotted.split(".")
        for length in range(len(parts), 0, -1):
            ending = f".{'.'.join(parts[:length])}.py"
            for path in by_name.get(parts[length - 1], ()):
                if f".{path}".replace("/", ".").endswith(ending):
                    return path
        return None

    return find


def _passed_by_tox(names: Sequence[str]) -> Variable:
    return Variable("TOX_OVERRIDE", f"testenv.pass_env+={','.join(names)}", ";")


RUNNERS = (
    Runner(
        "pytest",
        r"py\.?test",
        listen=_listen_to_pytest,
        narrows=True,
        without=_deselected,
        none_found=5,
        not_in_name=r"^[^\[]*?\.py(?:::|$)",
        junit=_pytest_cases,
        listing=Listing(lambda _: Hook((Variable("PYTEST_ADDOPTS", "--setup-plan"),)), True),
        files=Files(r"(?:.*/)?(?:test_[^/]*|[^/]*_test|tests)\.py", start=("pytest",)),
        plant=_PLANT,
        stack=replace(_STACK, mark="/_pytest/"),
        parameters=r"\[.*",
        examples=(r".*\.(?:py|md|rst|txt)", _EXAMPLE),
        own_tests=r"(?:\w+::)*test\w*(?:\[|$)",
    ),
    Runner(
        "unittest",
        "unittest",
        listen=_listen_to_unittest,
        narrows=True,
        without=lambda tests: Variable("REGREEN_LEFT_OUT", " ".join(case.name for case in tests)),
        none_found=5,
        written=_unittest_cases,
        listing=Listing(),
        files=Files(r"(?:.*/)?test[^/]*\.py", start=("python3", "-m", "unittest")),
        plant=_PLANT,
        stack=replace(_STACK, mark=r"/unittest/(?:case|loader)\.py"),
        parameters=r" .*",
        names_are_whole=True,
    ),
    Runner("nose", "nosetests|nose2"),
)
WRAPPERS = (
    Wrapper("tox", "tox", passes=_passed_by_tox),
    Wrapper("nox", "nox"),
    Wrapper("manage.py", r"manage\.py", "test"),
    Wrapper("setup.py", r"setup\.py", "test"),
)
