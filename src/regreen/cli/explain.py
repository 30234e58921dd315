from __future__ import annotations

import sys
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

import click

from regreen.cli.options import target_options
from regreen.cli.output import heading, json_option, print_json, progress, say, show_commands

if TYPE_CHECKING:
    from regreen.commands.diagnose import Diagnosis
    from regreen.commands.explain import Explanation

_SHOWN_FILES, _BRIEF_LINES, _QUOTED_LINES = 6, 24, 14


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
@click.option("-v", "--verbose", is_flag=True, help="At a terminal, show all of a long brief.")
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
        _show(result, request.target, whole=verbose or not sys.stdout.isatty())


def _show(result: Explanation, target: str | None, *, whole: bool) -> None:
    from regreen.trace.next_steps import steps_after_explain

    heading(f"Cause ({result.category})" if result.failures else "No failure")
    say(result.brief if whole else _for_one_screen(result), *result.notes)
    if result.candidates:
        heading(f"Where to look, in {result.source}")
        shown = result.candidates[:_SHOWN_FILES]
        say(*(f"  {each.path}: {each.reason}" for each in shown))
        say(*(f"  not {each.path}: {each.reason}" for each in result.excluded[:_SHOWN_FILES]))
    if result.changes:
        heading("What changed")
        say(result.changes)
    if result.diagnosis:
        _show_diagnosis(result.diagnosis)
    heading("Next")
    if result.comment:
        say(f"The comment is at {result.comment}")
    if result.retry:
        say("Run the job again: a patch would not help.")
    steps = steps_after_explain(asdict(result), None if target == "-" else target)
    show_commands([*steps, ("See all that was read", f"regreen runs show {result.run}")])


def _for_one_screen(result: Explanation) -> str:
    """The list of failures, and of the log only the first one's lines."""
    summary, _, quotes = result.brief.partition("\n----- ")
    if result.brief.count("\n") < _BRIEF_LINES or not (quotes and result.failures):
        return result.brief
    first = result.failures[0]
    rows = [row for row in first.excerpt.split("\n") if row.strip()]
    if len(rows) > _QUOTED_LINES:  # a tool may say what went wrong first or last
        rows[_QUOTED_LINES // 2 : -_QUOTED_LINES // 2] = ["…"]
    title = f"----- log, lines {first.lines[0]}-{first.lines[1]} (--verbose quotes more) -----"
    return "\n".join([summary, title, *(row[:200] + "…" * (len(row) > 200) for row in rows)])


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
