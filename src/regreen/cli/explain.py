from __future__ import annotations

import re
import sys
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

import click
from click.core import ParameterSource

from regreen.cli.options import target_options
from regreen.cli.output import (
    heading,
    json_option,
    narrow,
    print_json,
    progress,
    say,
    show_commands,
)

if TYPE_CHECKING:
    from regreen.commands.diagnose import Diagnosis
    from regreen.commands.explain import Explanation
    from regreen.evidence import Failure

# What is shown unless --verbose asks for all of it.
_FAILURES, _QUOTED_LINES, _FILES, _CHANGES = 3, 8, 3, 5


@click.command(epilog="Example: gh run view --log-failed | regreen explain -")
@click.argument("target", required=False)
@target_options
@click.option(
    "--budget",
    type=click.IntRange(min=100),
    default=2000,
    metavar="TOKENS",
    help="The most that the brief may take. Default: 2000.",
)
@click.option("--comment", is_flag=True, help="Keep one comment on the pull request up to date.")
@click.option("-v", "--verbose", is_flag=True, help="Show the whole brief, and every file.")
@json_option
def command(model: str | None, comment: bool, verbose: bool, as_json: bool, **asked: Any) -> None:
    """Find the cause in a CI log or run. None of the project's code runs.

    TARGET is a log file, - for standard input, the URL of a run, job or pull request, a run id,
    or OWNER/REPO[@BRANCH]. Without one: the latest red run of this branch.
    """
    from regreen.commands.explain import explain
    from regreen.repair.request import Caller, Request

    if asked["target"] == "-" and sys.stdin.isatty():
        progress("reading a log from standard input; end it with Ctrl-D")
    request = Request(**asked, flags={"model": model})
    result = explain(request, Caller(progress=progress), comment=comment)
    if as_json:
        print_json(result)
    else:
        given = click.get_current_context().get_parameter_source("budget")
        _show(result, request.target, whole=verbose or given is ParameterSource.COMMANDLINE)


def _show(result: Explanation, target: str | None, *, whole: bool) -> None:
    from regreen.trace.next_steps import steps_after_explain

    heading(f"Cause ({result.category})" if result.failures else "No failure")
    say(*([result.brief] if whole else _for_one_screen(result)), *result.notes)
    if result.candidates:
        heading(f"Where to look, in {result.source}")
        files = [f"  {each.path}: {each.reason}" for each in result.candidates]
        files += [f"  not {each.path}: {each.reason}" for each in result.excluded if whole]
        say(*(files if whole else map(narrow, files[:_FILES])))
    if result.changes:
        heading("What changed")
        rows = result.changes.split("\n")
        say(*(rows if whole else _first(rows, _CHANGES)))
    if result.diagnosis:
        _show_diagnosis(result.diagnosis)
    heading("Next")
    if result.comment:
        say(f"The comment is at {result.comment}")
    if result.retry:
        say("Run the job again: a patch would not help.")
    steps = steps_after_explain(asdict(result), None if target == "-" else target)
    show_commands([*steps, ("See all that was read", f"regreen runs show {result.run}")])


def _for_one_screen(result: Explanation) -> list[str]:
    """The first failures, and of the log only the lines around the cause."""
    summary, _, quotes = result.brief.partition("\n----- ")
    if not result.failures:
        return [result.brief]
    first = result.failures[0]
    lines = summary.removeprefix(f"{result.category.capitalize()} failure\n").split("\n")
    lines = [row for row in lines if not row.startswith("Non-blocking lines: ")]
    others = [row for row in lines if row.startswith("Also: ")]
    lines = [row for row in lines if row not in others]
    title = f"----- log, from lines {first.lines[0]}-{first.lines[1]} (--verbose shows more) -----"
    quoted = [title, *_around_its_message(first)] if quotes else []
    return [*map(narrow, lines), *_first(others, _FAILURES - 1), *map(narrow, quoted)]


def _around_its_message(failure: Failure) -> list[str]:
    rows = [row for row in failure.excerpt.split("\n") if re.search(r"[^\W_]{2}|[])}^\d]", row)]
    lead = failure.message[:30]
    at = next((n for n, row in enumerate(rows) if lead in " ".join(row.split())), len(rows))
    start = max(0, min(at - _QUOTED_LINES // 3, len(rows) - _QUOTED_LINES))
    return rows[start : start + _QUOTED_LINES]


def _first(rows: list[str], count: int) -> list[str]:
    if len(rows) <= count + 1:
        return [*map(narrow, rows)]
    return [*map(narrow, rows[:count]), "… and more, which --verbose shows"]


def _show_diagnosis(found: Diagnosis) -> None:
    heading(f"A model's reading ({found.category}, confidence {found.confidence:.1f})")
    say(found.root_cause)
    for each in found.evidence:
        say(f"  {each.claim}", f"    {each.source}: {each.quote}")
    if found.suggested_fix:
        say(f"Suggested, not proved: {found.suggested_fix}")
    if found.dropped:
        say(f"{found.dropped} claim(s) had no true quote and were dropped.")
    say(found.spent.text)
