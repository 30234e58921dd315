from __future__ import annotations

import time
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from regreen.cli.output import heading, json_option, print_json, progress, say

if TYPE_CHECKING:
    from regreen.commands.evaluate.report import Report

_MARKS = ("necessary", "distracting", "stale", "conflicting", "missing")
_CAUSES = (
    "stale_evidence",
    "wrong_scope",
    "missing_authority",
    "lost_correction",
    "truncated_output",
)
_TOTALS = {"runs": ",.0f", "context_tokens": ",.0f", "model_tokens": ",.0f", "seconds": ",.1f"}
_FOLDER = click.Path(file_okay=False, path_type=Path)


@click.group(invoke_without_command=True, epilog="Example: regreen eval --set ci/replays --save")
@click.option("--set", "directory", type=_FOLDER, help="The replay set. Default: the built-in one.")
@click.option("--save", is_flag=True, help="Make the result the set's baseline.")
@click.option("--no-sandbox", is_flag=True, help="Run the cases' code unconfined.")
@json_option
@click.pass_context
def command(
    ctx: click.Context, directory: Path | None, save: bool, no_sandbox: bool, as_json: bool
) -> int | None:
    """Run a replay set with today's code, and fail on a regression from its baseline."""
    if ctx.invoked_subcommand:
        return None
    from regreen.commands.evaluate.replay_set import BUILT_IN
    from regreen.commands.evaluate.report import evaluate_set

    flags = {"no_sandbox": no_sandbox or None}
    report = evaluate_set(directory or BUILT_IN, flags, progress, save=save)
    if as_json:
        print_json(report)
    else:
        _show(report)
        heading(*("Regressions", "red") if report.regressions else ("No regression", "green"))
        say(*report.regressions)
    return 1 if report.regressions else 0


@command.command(epilog="Example: regreen eval runs --days 30")
@click.option("--set", "directory", type=_FOLDER, help="A set whose labels apply to its runs.")
@click.option("--days", type=click.FloatRange(0), help="Only runs this recent.")
@json_option
def runs(directory: Path | None, days: float | None, as_json: bool) -> None:
    """The same figures over your stored runs, by category."""
    from regreen.commands.evaluate.report import evaluate_runs
    from regreen.trace import open_store

    report = evaluate_runs(open_store(), directory, time.time() - days * 86400 if days else None)
    print_json(report) if as_json else _show(report)


@command.command(epilog="Example: regreen eval add last --set ci/replays --mark stale 'memory:*'")
@click.argument("name", metavar="ID")
@click.option("--set", "directory", type=_FOLDER, required=True, help="The set to add it to.")
@click.option(
    "--mark",
    multiple=True,
    type=(click.Choice(_MARKS), str),
    metavar="LABEL ITEM",
    help=f"Mark items, by id or glob, as {', '.join(_MARKS)}.",
)
@click.option("--failure", metavar="TEXT", help="Text that the primary failure holds.")
@click.option("--file", "files", multiple=True, metavar="PATH", help="Where the fault was.")
@click.option("--rework", type=click.Choice(_CAUSES), help="Why work had to be done again.")
@click.option("--wrong-diagnosis", is_flag=True, help="The model's diagnosis was wrong.")
@json_option
def add(
    name: str, directory: Path, mark: tuple[tuple[Any, str], ...], as_json: bool, **labels: Any
) -> None:
    """Add a stored run to a replay set, with what you know about it."""
    from regreen.commands.evaluate.replay_set import EvalCase, add_run
    from regreen.trace import open_store

    marks = {label: tuple(item for each, item in mark if each == label) for label, _ in mark}
    path = add_run(open_store(), name, directory, EvalCase(marks=marks, **labels))
    print_json({"case": str(path)}) if as_json else say(f"Added {path}.")


def _show(report: Report) -> None:
    columns = {"all": report.figures, **report.by_category}
    heading(" " * 28 + "".join(f"{name:>13}" for name in columns))
    for figure in report.figures:
        values = (column[figure] for column in columns.values())
        cells = ("no data" if v is None else format(v, _TOTALS.get(figure, ".2f")) for v in values)
        say(f"{figure.replace('_', ' '):<28}" + "".join(f"{cell:>13}" for cell in cells))
    if causes := report.rework_causes:
        say("Rework: " + ", ".join(f"{n} {cause.replace('_', ' ')}" for cause, n in causes.items()))
