"""The tests of the changed code that the command itself does not run."""

import posixpath
import re
from contextlib import suppress
from dataclasses import replace

from regreen import shell
from regreen.ecosystems.runner import Runner, find_start, runners
from regreen.errors import InputError
from regreen.evidence import Command, Finding
from regreen.proof.runs import Trial, Trials
from regreen.proof.verdict import Findings, Status, some
from regreen.repo.trees import Tree
from regreen.source.graph import related_tests

_MAX_RELATED = 30
_SECONDS = 120  # nobody asked for these tests, so they get less time than the command


def run_related(trials: Trials, red: Tree, patched: Tree, full: Trial) -> tuple[Status, Findings]:
    """The tests of the changed code. Those that the command ran need no second run."""
    if not full.report.saw_tests:
        return "not_applicable", Findings()
    files = related_tests(patched, red.changed_paths(patched))[:_MAX_RELATED]
    ran = {case.file for case in full.report.cases}
    covered: Status = "passed" if files and (None in ran or ran & {*files}) else "not_applicable"
    command = _command_for(trials.command, [file for file in files if file not in ran])
    if command is None:
        return covered, Findings()
    seconds = max(_SECONDS, 3 * full.seconds)
    trial = trials.run(patched, "related tests", command=command, timeout=seconds)
    return _compared(trials, red, trial, covered)


def run_unnamed(trials: Trials, red: Tree, patched: Tree) -> tuple[Status, Findings]:
    """Where CI ran no test, as after a linter: the first runner here that takes their files."""
    files = related_tests(patched, red.changed_paths(patched))[:_MAX_RELATED]
    for runner in runners():
        start = runner.files.start if runner.files else ()
        if start and (command := _command_for(Command(start, may_install=False), files)):
            with suppress(InputError):  # it is not installed
                trial = trials.run(patched, "related tests", command=command, timeout=_SECONDS)
                if trial.report.cases or trial.timed_out:
                    return _compared(trials, red, trial, "not_applicable")
    note = f"Not checked: {some(files)}, related tests that no test runner here could start."
    return "not_applicable", Findings(notes=(note,) if files else ())


def _compared(trials: Trials, red: Tree, trial: Trial, covered: Status) -> tuple[Status, Findings]:
    if trial.timed_out:
        note = f"Not checked: the related tests, which were ended after {trial.seconds:.0f} s."
        return covered, Findings(notes=(note,))
    if not trial.report.having("failed"):
        return "passed" if trial.report.having("passed") else covered, Findings()
    before = trials.run(red, "related tests without the patch", command=trial.command).report
    failed = trial.report.having("failed")
    older = before.ids("failed") | {case.scope for case in before.cases if case.broken}
    if broken := [case for case in failed if not older & {case.id, case.scope}]:
        message = f"the patch breaks {some([case.id for case in broken])}: {trial.said}"
        return "failed", Findings((Finding("validation", broken[0].file or "", None, message),))
    note = (
        f"Ignored, as outside the command and red before the patch: {some([c.id for c in failed])}."
    )
    return "passed" if trial.report.having("passed") else covered, Findings(notes=(note,))


def _command_for(command: Command, files: list[str]) -> Command | None:
    """The same runner on other files. Behind a wrapper, the project has chosen its tests."""
    words = shell.simple_words(command.text) or []
    start = find_start(words)
    if not (start and isinstance(start.tool, Runner) and (way := start.tool.files)):
        return None
    paths = (posixpath.relpath(f, command.directory) for f in files if re.fullmatch(way.takes, f))
    inside = [f"./{path}" for path in paths if not path.startswith("..")]
    later = way.words(words[start.end :], inside) if inside else None
    return replace(command, argv=(*words[: start.end], *later), script=None) if later else None
