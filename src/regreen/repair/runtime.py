"""What a model is told that only running shows. None of it takes a run of the whole command."""

from collections.abc import Iterator
from itertools import islice

from regreen.context import Item
from regreen.ecosystems.calls import calls_in
from regreen.ecosystems.layout import nearest_first
from regreen.ecosystems.roles import is_test_path, why_foreign
from regreen.ecosystems.runner import Case
from regreen.ecosystems.tasks import followed
from regreen.locate.executed import NOT_RUN, Executed
from regreen.proof.behaviour.lines import watch_lines
from regreen.proof.narrowing import narrowings
from regreen.proof.runs import Trials
from regreen.proposers.diagnostics import Step
from regreen.proposers.fixers.tools import Tools
from regreen.proposers.packages import installed_versions
from regreen.repair import prompt
from regreen.repair.failing import Failing
from regreen.repair.failure_text import short_paths
from regreen.repair.locate import paths_of
from regreen.repair.prompt_source import places_of
from regreen.source.index import index_of

_MOST_TESTS, _MOST_FRAMES = 3, 2
_MOST_FILES, _MOST_WATCHED = 60, 500_000  # characters in all
_LEAST_SECONDS, _TIMES_THE_RED_RUN = 10, 4
_LONGEST_VALUE, _MOST_VALUES = 200, 6


def execution(failing: Failing) -> Executed:
    """From one run of a test for each place at which the command fails."""
    found, tree = failing.reproduction, failing.tree
    tests: dict[tuple[tuple[str, int], ...], Case] = {}
    for failure in found.evidence.failures[:_MOST_TESTS]:
        name = "".join(failure.tests[:1])
        named = (case for case in found.failing if name.endswith(case.title) and not case.broken)
        if test := next(named, None):
            places = places_of(tree, failure)
            in_test = [place for place in places if is_test_path(place[0])]
            tests.setdefault(tuple(dict.fromkeys([*places[:1], *in_test]))[:_MOST_FRAMES], test)
    only = list(tests.values()) or [case for case in found.failing if not case.broken][:1]
    if not narrowings(only):
        return NOT_RUN
    faults = next(iter(tests), ())
    paths = list(_watched(failing, [path for places in tests for path, _ in places]))
    limit = _LEAST_SECONDS + _TIMES_THE_RED_RUN * found.seconds
    trials = Trials(failing.prover.cache, found.command)
    return watch_lines(trials, tree, only, paths, faults, limit)


def _watched(failing: Failing, first: list[str]) -> Iterator[str]:
    """The suspects, and then the source around them, since reading misses an indirect call."""
    index, located = index_of(failing.tree), failing.suspects.located
    near = [*first, *paths_of(located.candidates), *(unit.path for unit in located.units)]
    source = (path for path in index.code_files() if not is_test_path(path))
    others = nearest_first(source, [path for path in near if not is_test_path(path)][:5])
    paths = [p for p in dict.fromkeys([*near, *others]) if calls_in(p) and not why_foreign(p)]
    room = _MOST_WATCHED
    for path, text in index.texts(paths[:_MOST_FILES]).items():
        if len(text) <= room:
            room -= len(text)
            yield path


def runtime_items(failing: Failing, executed: Executed, failure: str) -> Iterator[Item]:
    """`failure` is the text that the model sees anyway."""
    task, version = failing.task, prompt.version_of(failing.tree)
    texts = {
        "values at the fault": "\n".join(islice(_values(failing, executed, failure), _MOST_VALUES)),
        "installed here": ", ".join(map(" ".join, installed_versions(task).items())),
        "the tool's own fix": _fixers_patch(failing),
    }
    for name, text in texts.items():
        if text:
            yield Item(name, text, "tool", "runtime", kind="excerpt", key=True, valid_for=version)


def _values(failing: Failing, executed: Executed, failure: str) -> Iterator[str]:
    for (path, line), values in executed.values.items():
        passes = executed.passes.get((path, line), 1)
        when = f" (the line ran {passes} times; this is when it failed)" * (passes > 1)
        for name, value in values.items():
            text = failing.run.redactor.redact(value)  # first: half a secret would not be known
            text = short_paths(text, failing.tree)
            is_opaque = text == name or (text.startswith("<") and text.endswith(">"))
            is_cut = len(text) > _LONGEST_VALUE
            # A long text shows what it is by its start. A collection does not.
            if not (is_opaque or f"= {text}" in failure or (is_cut and text[-1] in ")]}")):
                yield f"{path}:{line}: {name} = {text[:_LONGEST_VALUE]}{'…' * is_cut}{when}"
                when = ""


def _fixers_patch(failing: Failing) -> str:
    """A formatter's diff says what it wants better than its message does."""
    task = failing.task
    for tried in failing.refused[-1:]:
        diff = prompt.short_diff(task.red.diff(tried.tree, 1))
        return f"{diff}\n\nNot applied, because it was refused: {tried.proof.refusal}"
    if not task.is_static:
        return ""
    calls = followed(index_of(task.red).text, task.command.argv, task.command.directory)
    tools = Tools(task, Step(task.red), task.run(task.red), calls)
    for way in (tools.unsafe_fixes, lambda: tools.by_convention(bold=True)):
        if (step := way()).whats:
            diff = prompt.short_diff(task.red.diff(step.tree, 1))
            return f"{diff}\n\nNot applied: {step.summary}."
    return ""
