"""A fix's result on one screen: the verdict, the cause, the diff, the proof, the next command."""

import re
import textwrap
from dataclasses import asdict

import click

from regreen.cli.gate import proof_line
from regreen.cli.output import heading, narrow, say, show_commands, show_diff, styled
from regreen.evidence import BECAUSE, NOT_RUN, source_of_patch
from regreen.repair.result import FixResult
from regreen.trace.next_steps import next_steps

_VERDICTS = {
    "fixed": ("Fixed", "green"),
    "already_green": ("Already green", "green"),
    "retry": ("Run it again", "yellow"),
    "needs_person": ("Needs a person", "yellow"),
    "not_fixed": ("Not fixed", "red"),
}
# What is shown unless --verbose asks for all of it.
_MESSAGE_LINES, _CAUSES, _DIFF_LINES = 10, 3, 30
_NOT_RUN_WIDTH = 120
_USUAL = ("Runs: ", "Calls compared", "As you allowed")
_NOT_INSTALLED = re.compile(r"ImportError|(?:Module|Package|Distribution)NotFound")
_SET_UP = "Environment: "


def show_fix(result: FixResult, *, verbose: bool = False, after: FixResult | None = None) -> None:
    """The cause and the patches of the question that it comes `after` are on the screen already."""
    seen = [after.patch, *(each.patch for each in after.options)] if after else []
    is_new = verbose or not result.patch or result.patch not in seen
    verdict, colour = _VERDICTS[result.outcome]
    first, *rest = result.message.split("\n")
    click.echo("\n" + styled(f"{verdict}: ", bold=True, fg=colour) + styled(first))
    say(*(rest if verbose else _both_ends(rest, _MESSAGE_LINES, result.run)))
    if result.outcome != "already_green" and result.brief and is_new:
        _show_cause(result, verbose)
    show_options(result, verbose=verbose)
    if result.patch and not result.options and is_new:
        sources = dict.fromkeys(map(source_of_patch, result.proposers))
        heading(f"Patch, from {' and '.join(sources)}")
        _show_patch(result.patch, result.run, verbose)
    say("", *proof_lines(result), *_notes(result, verbose))
    if verbose and (request := result.pull_request) and not request.url:
        heading("Pull request description")
        click.echo(styled(f"{request.title}\n\n{request.body}\n", dim=True))
    if result.applied:
        say("The patch is in your checkout, uncommitted.")
    elif result.pull_request and result.pull_request.url:
        say(f"Pull request: {result.pull_request.url}")


def show_options(result: FixResult, *, verbose: bool = False) -> None:
    for number, option in enumerate(result.options, 1):
        heading(f"Option {number}: {option.label}")
        _show_patch(option.patch, result.run, verbose)


def _show_cause(result: FixResult, verbose: bool) -> None:
    heading(f"Cause, in {result.source}")
    if verbose:
        say(result.brief, *filter(None, [result.culprit]))
        return
    summary = result.brief.partition("\n----- ")[0].split("\n")
    causes = [row.removeprefix("- ") for row in summary if row.startswith("- ")] or summary[:1]
    others = [row for row in summary if row.startswith("Also: ")]  # the last counts the rest
    say(*_at_most(causes, _CAUSES, result.run), *map(narrow, others))
    say(*(result.culprit or "").split("\n")[: bool(result.culprit)])


def _show_patch(patch: str, run: str, verbose: bool) -> None:
    rows = patch.removesuffix("\n").split("\n")
    if verbose:
        show_diff(patch)
        return
    is_header = [row.startswith("diff --git ") for row in rows]
    for at, row in enumerate(rows[1:], 1):
        is_header[at] |= is_header[at - 1] and row.startswith(("index ", "--- "))
    kept = [row for row, skipped in zip(rows, is_header, strict=True) if not skipped]
    show_diff("\n".join(_at_most(kept, _DIFF_LINES, run)))


def proof_lines(result: FixResult) -> list[str]:
    """Only for a patch that has met the gate."""
    if result.options or not result.patch:
        return []
    jobs = [f"Job {job.name}: {job.status.replace('_', ' ')}" for job in result.jobs]
    return [proof_line(asdict(result.gate)), *(jobs if len(jobs) > 1 else ())]


def _notes(result: FixResult, verbose: bool) -> list[str]:
    """What is red or was not checked comes first. What went as it should is one flag away."""
    unusual = [" ".join(note.split()) for note in result.notes if not _is_usual(note, result)]
    repeated = [note for note in unusual if note.startswith(_SET_UP)][1:]  # one for each job
    unusual = [note for note in unusual if note not in repeated]
    notes = list(result.notes) if verbose else _with_one_line_for_not_run(unusual)
    notes.sort(key=lambda note: (not note.startswith("Still red"), not note.startswith("Not ")))
    shown = notes if verbose else _at_most(notes, 5, result.run)
    return [*shown, *[result.spent.text] * bool(result.spent.calls)]


def _is_usual(note: str, result: FixResult) -> bool:
    """That the project is not installed matters only where an import or a look-up of it failed."""
    if note.endswith(" on PYTHONPATH."):
        return not _NOT_INSTALLED.search(result.brief)
    return note.startswith(_USUAL)


def _with_one_line_for_not_run(notes: list[str]) -> list[str]:
    not_run = [note for note in notes if note.startswith(NOT_RUN)]
    if len(not_run) < 2:
        return notes
    names = [note.removeprefix(NOT_RUN).partition(BECAUSE)[0] for note in not_run]
    listed = "; ".join(names)
    if len(listed) > _NOT_RUN_WIDTH:
        listed = f"{textwrap.shorten(names[0], 100, placeholder=' …')}; and others besides"
    line = f"{NOT_RUN}{listed}. See the whole run for why."
    return [line, *(note for note in notes if note not in not_run)]


def show_next(result: FixResult) -> None:
    whole = ("See the whole run", f"regreen runs show {result.run}")
    show_commands([*next_steps(result.as_json()), whole])


def _both_ends(rows: list[str], count: int, run: str) -> list[str]:
    """A message ends with its question or advice, and a quoted output with its error."""
    half = count // 2
    return [*_at_most(rows[:-half], half, run), *map(narrow, rows[-half:])]


def _at_most(rows: list[str], count: int, run: str) -> list[str]:
    rest = f"… {len(rows) - count} more lines: regreen runs show {run}"
    return [*map(narrow, rows[:count]), *[rest] * (len(rows) > count)]
