"""Makes failing tests expect what the code now gives. Only a person may accept that."""

import re
import textwrap
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from regreen.ecosystems.expectation import UpdateMode, update_modes, wrong_examples
from regreen.ecosystems.fixer import Replacement
from regreen.ecosystems.language import language_of
from regreen.ecosystems.remedy import Fix
from regreen.ecosystems.roles import is_test_path
from regreen.ecosystems.runner import find_start
from regreen.ecosystems.tasks import followed
from regreen.evidence import Command, Failure
from regreen.locate.call_graph import unit_at
from regreen.locate.clues import name_of_test
from regreen.proposers import fixers
from regreen.proposers.diagnostics import Step, output_of, source_of, until_green, with_fixes
from regreen.proposers.expectations.carried import carried, swaps_between
from regreen.proposers.expectations.mismatches import Mismatch, printed, probed
from regreen.proposers.expectations.places import Places
from regreen.proposers.protocol import Proposal, Task, Trial
from regreen.shell import unwrapped
from regreen.source.index import Index, index_of

_MOST_ROUNDS = 8  # without a probe, each run shows one more stale assertion of a test
_WHAT = "Expect the new result"
_MAX_DATA_FILES = 2000


def update_expectations(task: Task) -> Proposal | None:
    """The patch was seen green."""
    if task.is_static:
        return None
    step, is_green = until_green(task, partial(_advance, task), _MOST_ROUNDS)
    if not is_green and task.baseline and (swaps := swaps_between(task.baseline, task.red)):
        step, is_green = until_green(task, partial(_carrying, task, swaps), _MOST_ROUNDS)
    if not is_green:
        return None
    where = ", ".join(task.red.changed_paths(step.tree)[:3])
    summary = f"Keep the code, and update {where}"
    return Proposal("expectation", task.red.diff(step.tree), summary, needs="test_change")


def _advance(task: Task, step: Step, trial: Trial) -> Step:
    for way in (_with_snapshots, _with_examples, _with_values):
        if (after := way(task, step, trial)).tree.id != step.tree.id:
            return after
    return fixers.advance(task, step, trial, bold=False) if step.whats else step


def _carrying(task: Task, swaps: dict[str, str], step: Step, trial: Trial) -> Step:
    """For a value that no assertion shows, as in a helper's filter or a client's own check."""
    lines: dict[str, list[int]] = defaultdict(list)
    failures, after = trial.evidence.failures, step
    for _, path, line in _failing_lines(index_of(step.tree), failures, task.command.directory):
        lines[path].append(line)
    done = task.red.changed_paths(step.tree)
    for path, failing in lines.items():
        # A new value that holds the old one would grow with each round.
        own = {old: new for old, new in swaps.items() if path not in done or old not in new}
        source = source_of(task, step.tree, path)
        after = with_fixes(after, source, [Fix([e], _WHAT) for e in carried(source, own, failing)])
    return after if after is not step else _advance(task, step, trial)


def _with_snapshots(task: Task, step: Step, trial: Trial) -> Step:
    output = output_of(trial)
    for mode in update_modes():
        if re.search(mode.says, output) and (command := _updating(task, mode)):
            with task.workspace.copy(step.tree) as copy:
                copy.run(command, "update snapshots")
                left = copy.capture()
            paths = filter(is_test_path, step.tree.changed_paths(left))
            written = {
                p: left.entries[p] for p in paths if p in left.entries and p in step.tree.entries
            }
            step = step.then(step.tree.with_entries(written), _WHAT)
    return step


def _updating(task: Task, mode: UpdateMode) -> Command | None:
    command = task.command
    if not mode.runner:
        return replace(command, env={**command.env, **mode.env})
    for call in followed(index_of(task.red).text, command.argv, command.directory):
        if (start := find_start(call.words)) and start.tool.name == mode.runner:
            env = command.env | {each.name: each.value for each in call.assignments}
            argv = (*unwrapped(call.words), *mode.arguments)
            return replace(command, argv=argv, directory=call.directory, env=env, script=None)
    return None


def _with_examples(task: Task, step: Step, trial: Trial) -> Step:
    layout, output = index_of(step.tree).layout, output_of(trial)
    examples = [each for shape in wrong_examples() for each in re.finditer(shape, output)]
    for each in sorted(
        examples, key=lambda each: -int(each["line"])
    ):  # lines above keep their place
        if path := layout.resolve(each["path"], (), task.command.directory):
            source, line = source_of(task, step.tree, path), int(each["line"])
            old, new = (
                textwrap.indent(textwrap.dedent(each[n]), source.indent(line))
                for n in ("old", "new")
            )
            at = source.text.find(f"\n{old}", source.start(line), source.start(line + 50)) + 1
            if at:
                step = with_fixes(step, source, [Fix([Replacement(at, at + len(old), new)], _WHAT)])
    return step


def _with_values(task: Task, step: Step, trial: Trial) -> Step:
    index = index_of(step.tree)
    places = list(_failing_lines(index, trial.evidence.failures, task.command.directory))
    tests: dict[str, list[range]] = defaultdict(list)
    for _, path, line in places:
        tests[path].append(_test_at(index, path, line))
    sources = {path: source_of(task, step.tree, path) for path in tests}
    whole = probed(task, step.tree, [(sources[path], tests[path]) for path in tests])
    # Each of these is one mismatch, in the ways that it can be read.
    readings = [[found] for found in whole] or [list(printed(*place)) for place in places]
    finders = {path: Places(source) for path, source in sources.items()}
    fixes: dict[str, list[Fix]] = defaultdict(list)
    for reading in readings:
        for found in reading:
            if found.actual.key == found.expected.key:
                continue
            if (after := _with_data_file(step, found)) is not step:
                step = after
                break
            if edits := finders[found.path].edits(found, _test_at(index, found.path, found.line)):
                fixes[found.path].append(Fix(edits, _WHAT))
                break
    for path, own in fixes.items():
        step = with_fixes(step, sources[path], own)
    return step


def _failing_lines(
    index: Index, failures: tuple[Failure, ...], directory: str
) -> Iterator[tuple[Failure, str, int]]:
    for failure in failures:
        frames = ((index.layout.resolve(f.path, (), directory), f.line) for f in failure.frames)
        found = [(path, line) for path, line in frames if path and line and is_test_path(path)]
        names = set(map(name_of_test, failure.tests))
        for path in index.texts(path for path, _ in found):
            yield from ((failure, path, line) for home, line in found if home == path)
            # One failure may stand for several tests.
            others = (d for d in index.definitions(path) if d.name in names)
            lines = [d.line for d in others if not any(d.holds(line) for _, line in found)]
            yield from ((replace(failure, expected=None, excerpt=""), path, line) for line in lines)


def _test_at(index: Index, path: str, line: int) -> range:
    unit = unit_at(index, path, line)
    first, last = unit.lines if unit else (line, line)
    return range(first, last + 1)


def _with_data_file(step: Step, found: Mismatch) -> Step:
    """A test may read what it expects from a file."""
    site, index = found.assertion, index_of(step.tree)
    old, new = found.expected.string.strip(), found.actual.string.strip()
    if not (site and old and new) or site.part or "string" in site.expected.kind():
        return step
    data = [p for p in step.tree.entries if is_test_path(p) and not language_of(p)]
    wanted = old.encode(errors="replace")
    holders = [(p, c) for p, c in index.scan(data[:_MAX_DATA_FILES]) if c.strip() == wanted]
    if len(holders) != 1:
        return step
    [(path, content)] = holders
    written = content.replace(wanted, new.encode(errors="replace"))
    return step.then(step.tree.with_files({path: written}), _WHAT)
