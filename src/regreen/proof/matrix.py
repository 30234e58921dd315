"""The rest of the validation matrix: related tests, and the job's other checks."""

import posixpath
import re
from collections.abc import Sequence
from dataclasses import replace

from regreen import shell
from regreen.ecosystems.runner import Runner, find_start
from regreen.evidence import Command, Finding
from regreen.proof.reproduce import observed
from regreen.proof.runners.report import newly_failing
from regreen.proof.runs import Trial, Trials
from regreen.proof.same_failure import causes, is_same
from regreen.proof.verdict import Findings, Status, some
from regreen.repo.trees import Tree
from regreen.source.graph import related_tests
from regreen.workflow import JobCheck

_MAX_RELATED = 30
_CANNOT_START = (126, 127)


def related(trials: Trials, red: Tree, patched: Tree, full: Trial) -> tuple[Status, Findings]:
    """The tests of the changed code. Those that the command ran need no second run."""
    if not full.report.saw_tests:
        return "not_applicable", Findings()
    files = related_tests(patched, red.changed_paths(patched))[:_MAX_RELATED]
    ran = {case.file for case in full.report.cases}
    covered: Status = "passed" if files and (None in ran or ran & {*files}) else "not_applicable"
    command = _command_for(trials.command, [file for file in files if file not in ran])
    if command is None:
        return covered, Findings()
    trial = trials.run(patched, "related tests", command=command)
    if not trial.report.having("failed"):
        return "passed" if trial.report.having("passed") else covered, Findings()
    before = trials.run(red, "related tests without the patch", command=command).report
    failed = trial.report.having("failed")
    older = before.ids("failed") | {case.scope for case in before.cases if case.broken}
    if broken := [case for case in failed if not older & {case.id, case.scope}]:
        message = f"the patch breaks {some([case.id for case in broken])}: {trial.said}"
        return "failed", Findings((Finding("validation", broken[0].file or "", None, message),))
    note = (
        f"Outside the command, and failing without the patch too: {some([c.id for c in failed])}."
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


def other_checks(
    trials: Trials, red: Tree, full: Trial, checks: Sequence[JobCheck], required: Sequence[str]
) -> Findings:
    """A check that fails without the patch too is reported, and is not the patch's fault."""
    shown = Findings()
    for index, (check, trial) in enumerate(zip(trials.others, full.others, strict=True)):
        if not trial.is_green:
            before = trials.job(red, "without the patch", even_if_red=True).others[index]
            shown += _judged(check, trial, before, trial.command.text in required)
    listed = [f"Not run: {check.name} ({check.reason})." for check in checks if not check.command]
    return shown + Findings(notes=tuple(listed))


def _judged(check: JobCheck, trial: Trial, before: Trial, is_required: bool) -> Findings:
    name, steps = f"`{trial.command.text}`", (observed(trial, None),)
    cannot_run = trial.exit_code in _CANNOT_START or trial.evidence.category == "infra"
    if before.is_green or not (cannot_run or _nothing_new(trial, before)):
        finding = Finding("validation", "", None, f"with the patch, {name} fails: {trial.said}")
        if not (before.is_green or newly_failing(before.report, trial.report)):
            # It may only get further now, as tests do once the build is mended.
            message = f"{name} fails without the patch, and in another way with it: {trial.said}"
            finding = replace(finding, message=message, stop="validation_incomplete")
        return Findings((finding,), red_steps=steps)
    fact = f"{name} {'cannot run here' if cannot_run else 'fails without the patch too'}"
    if is_required:
        message = f"{fact}, and the settings require it: {trial.said}"
        return Findings((Finding("validation", "", None, message, "ask", "validation_incomplete"),))
    if cannot_run or check.passed_in_ci or trial.evidence.category == "dependency":
        return Findings(notes=(f"{fact}: {trial.said}",))
    note = f"Expect the job to stay red, at a later step. {fact}: {trial.said}"
    return Findings(notes=(note,), red_steps=steps)


def _nothing_new(trial: Trial, before: Trial) -> bool:
    if trial.report.having("failed") and before.report.cases:
        return trial.report.ids("failed") <= before.report.ids("failed")
    old, new = causes(before.evidence), causes(trial.evidence)
    is_more = sum(failure.count for failure in new) > sum(failure.count for failure in old)
    return not is_more and all(any(is_same(one, other) for other in old) for one in new)
