"""How each language's runners find tests, give them their cases, and skip them."""

import importlib

from regreen.ecosystems.syntax import family_of
from regreen.proof.testdiff.model import control, expressions
from regreen.proof.testdiff.model.machine import Machine
from regreen.proof.testdiff.model.project import Project
from regreen.proof.testdiff.model.records import Test


def tests_in(project: Project, path: str) -> list[Test]:
    """Every case of every test in a file, each with the checks that it reaches."""
    if path not in project.files.paths:
        return []
    language = family_of(path)
    run = Machine(project, path, language, expressions.RULES | control.RULES)
    found: list[Test] = list(importlib.import_module(f"{__name__}.{language}").tests(run, path))
    return [run.test, *found] if run.test.checks else found
