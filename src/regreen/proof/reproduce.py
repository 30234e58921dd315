"""Making the failure happen here. It counts only if it is the failure that CI showed."""

from collections.abc import Sequence
from dataclasses import replace

from regreen.errors import InputError
from regreen.evidence import Evidence, Stop
from regreen.proof import ci_differences, hangs
from regreen.proof.narrowing import named_in
from regreen.proof.runs import Trial, Trials
from regreen.proof.same_failure import among, causes, is_same, shows_cause
from regreen.proof.stability import repeat, unstable
from regreen.proof.verdict import Reproduction, some, some_that
from regreen.repo.trees import Tree
from regreen.settings import Settings
from regreen.workflow import JobPlan

_NOT_FOUND = 127


def reproduce(
    trials: Trials, tree: Tree, plan: JobPlan, settings: Settings, seen_in_ci: Evidence | None
) -> Reproduction:
    found = seen_in_ci and _as_logged(trials, tree, seen_in_ci)
    found = found or _whole(trials, tree, plan, settings, seen_in_ci)
    if found.status == "red":
        found = with_repeats(trials, tree, found, settings)
    return replace(found, runs=trials.runs)


def _as_logged(trials: Trials, tree: Tree, seen: Evidence) -> Reproduction | None:
    """The tests that the log names are enough, if they all fail alone as they did there."""
    if not (tests := named_in(seen, tree, trials.command.directory)):
        return None
    trial = trials.run(tree, "reproduce the failing tests", only=tests)
    found, here = observed(trial, seen), trial.report.totals
    named = [test for failure in causes(seen) for test in failure.tests]
    is_all = among(named, trial.report.ids("failed")) == named and (
        not seen.counts or (here and here.failed == seen.counts.failed)
    )
    if (
        is_all
        and _matches(trial, seen)
        and not any(case.broken or case.hung for case in trial.report.cases)
    ):
        return replace(found, only_here=(), is_partial=True, totals_in_ci=seen.counts)
    return None


def _whole(
    trials: Trials, tree: Tree, plan: JobPlan, settings: Settings, seen: Evidence | None
) -> Reproduction:
    trial = trials.job(tree, "reproduce")
    if trial.timed_out or trial.report.hung:
        trial = hangs.confirmed(trials, tree, trial)
    if trial.is_green and trial.report.having("failed"):
        return _contradiction(trial)
    if trial.blocked and not (seen and shows_cause(trial.evidence, seen)):
        stop = Stop("not_reproduced", trial.redactor.redact(trial.blocked))
        return replace(observed(trial, None), status="not_reproduced", stop=stop)
    if seen is None:
        _require_program(trial)
    elif not _matches(trial, seen):
        return _try_harder(trials, tree, trial, seen, settings, plan)
    return replace(observed(trial, seen), totals_in_ci=seen.counts if seen else None)


def with_repeats(trials: Trials, tree: Tree, red: Reproduction, settings: Settings) -> Reproduction:
    if red.is_static or red.repeats > 1:
        return red
    series = repeat(
        trials,
        tree,
        red.failing,
        failure=red.evidence,
        seconds=red.seconds,
        settings=settings,
        purpose="repeat without the patch",
        was_alone=red.is_partial,
    )
    if series.flipped:
        stop = unstable(series, red.failing, "without any patch")
        return replace(red, status="unstable", stop=stop)
    return replace(red, repeats=series.runs)


def observed(trial: Trial, seen: Evidence | None) -> Reproduction:
    failed = [case.id for case in trial.report.having("failed")]
    in_ci = [test for failure in causes(seen) for test in failure.tests] if seen else []
    shared = set(among(failed, in_ci))
    unseen = set(in_ci) - set(among(in_ci, failed))
    not_failed = [case.id for case in trial.report.cases if case.outcome != "failed"]
    return Reproduction(
        "green" if trial.is_green else "red",
        trial.command,
        trial.evidence,
        trial.report,
        trial.seconds,
        trial.rewrote,
        log=trial.log,
        only_here=tuple(test for test in failed if test not in shared) if shared else (),
        only_in_ci=(*sorted(among(unseen, not_failed)), *_rules_only_in_ci(trial.evidence, seen)),
    )


def _rules_only_in_ci(here: Evidence, seen: Evidence | None) -> list[str]:
    """A linter that ran on both sides can say more in CI, as a newer version does."""
    local = causes(here)
    tools = {failure.tool for failure in local} - {"unknown"}
    if seen is None or not seen.category == here.category == "lint":
        return []
    return [
        f"{failure.tool}'s `{failure.message[:120]}`"
        for failure in causes(seen)
        if failure.tool in tools and not any(is_same(failure, other) for other in local)
    ]


def _contradiction(trial: Trial) -> Reproduction:
    question = (
        f"{trial.command.title} exits 0, yet its runner reports a failure of "
        f"{some(sorted(trial.report.ids('failed')))}. Something in it loses the exit code, so its "
        "green proves nothing. Which command fails when the tests do?"
    )
    stop = Stop("evidence_conflict", trial.redactor.redact(question))
    return replace(observed(trial, None), status="not_reproduced", stop=stop)


def _require_program(trial: Trial) -> None:
    if trial.exit_code == _NOT_FOUND and trial.command.script is None:
        said = trial.evidence.failures[0].message if trial.evidence.failures else "not found"
        raise InputError(f"{trial.command.title} cannot start ({said}): install what it needs")


def _matches(trial: Trial, seen: Evidence) -> bool:
    if trial.is_green:
        return False
    if not causes(seen):  # the log says only that the step failed
        return trial.exit_code != _NOT_FOUND and trial.evidence.category != "infra"
    return shows_cause(trial.evidence, seen) or hangs.is_as_logged(trial, seen)


def _try_harder(
    trials: Trials,
    tree: Tree,
    first: Trial,
    seen: Evidence,
    settings: Settings,
    plan: JobPlan,
) -> Reproduction:
    """The allowed next steps, in order. None of them guesses at a patch."""
    if first.is_green and seen.category not in ("lint", "build"):
        series = repeat(
            trials,
            tree,
            (),
            failure=None,
            seconds=first.seconds,
            settings=settings,
            purpose="repeat",
        )
        if series.flipped:
            stop = unstable(series, (), "without any patch")
            return replace(observed(first, seen), status="unstable", stop=stop)
    gaps = ci_differences.runtime_gaps(trials, tree, seen)
    like_ci = ci_differences.with_ci_variables(first.command)
    starts = first.exit_code != _NOT_FOUND
    attempts = {
        "with CI's variables": like_ci if starts and like_ci != first.command else None,
        "after the job's earlier checks": plan.after_earlier,
        "with CI's runtime version": ci_differences.with_ci_runtime(like_ci, seen, gaps),
    }
    for name, command in attempts.items():
        if command and _matches(trial := trials.run(tree, name, command=command), seen):
            trials.command = command
            return replace(observed(trial, seen), rewrote=first.rewrote)
    differences = (
        *ci_differences.differences(first.command, seen, gaps),
        *_clock(trials, tree, seen),
    )
    tried = [name for name, command in attempts.items() if command]
    stop = Stop("not_reproduced", _question(first, seen, tried, differences, plan.hints))
    return replace(
        observed(first, None), status="not_reproduced", stop=stop, differences=differences
    )


def _clock(trials: Trials, tree: Tree, seen: Evidence) -> list[str]:
    """A failure in a zone that CI may not have is a lead, not a reproduction."""
    readers = ci_differences.clock_readers(tree, seen)
    if not readers:
        return []
    reads = some_that(readers, "read")
    for command in ci_differences.in_far_zones(trials.command):
        if _matches(trials.run(tree, "in another time zone", command=command), seen):
            zone = command.env["TZ"]
            return [f"it does fail with TZ={zone}, and {reads} the clock or the zone"]
    return [f"{reads} the clock, so the date or the hour may matter"]


def _question(
    trial: Trial, seen: Evidence, tried: list[str], differences: Sequence[str], hints: Sequence[str]
) -> str:
    here = (
        "passes here"
        if trial.is_green
        else f"fails here in another way ({_headline(trial.evidence)})"
    )
    also = f", also {' and '.join(tried)}" if tried else ""
    lines = [
        f"{trial.command.title} {here}{also}. CI showed: {_headline(seen)}",
        *(f"- {difference}" for difference in differences),
        *(f"- {hint}" for hint in hints),
        "That cause comes from the log alone and was not verified, so no patch was tried. "
        "What does CI have that this machine lacks?",
    ]
    if not trial.is_green:
        lines.append("If it runs another way here, name that, as in: regreen fix LOG -- pytest")
    return trial.redactor.redact("\n".join(lines))


def _headline(evidence: Evidence) -> str:
    first = evidence.failures[0] if evidence.failures else None
    return ": ".join([*first.tests[:1], first.message[:200]]) if first else "no message"
