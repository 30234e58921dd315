"""Stored runs on a terminal."""

import shutil
import sys
import textwrap
from collections.abc import Sequence
from datetime import datetime
from typing import TYPE_CHECKING

import click

from regreen.cli.output import heading, show_diff, styled
from regreen.evidence import CHECKS, state_in_words
from regreen.text import first_line
from regreen.trace import ContextPackage, StoredRun, Summary
from regreen.trace.story import Comparison, LeftOut, Story, counted, tell, tone
from regreen.trace.timeline import Moment, dollars, duration, timeline

if TYPE_CHECKING:
    from regreen.commands.replay import Replay

_COLOURS = {"good": "green", "bad": "red", "wait": "yellow", "plain": None}
_SHOWN = 12  # of any one list; --json has them all

Cell = str | tuple[str, str | None]  # text, or text and its colour


def history(runs: Sequence[Summary], more: bool) -> None:
    rows: list[list[Cell]] = [["RUN", "STARTED", "COMMAND", "OUTCOME", "TOOK", "WHAT"]]
    for run in runs:
        outcome = (run.outcome, _COLOURS[tone(run.outcome)])
        what = run.headline or run.goal
        rows.append([run.id, _when(run), run.kind, outcome, duration(run.seconds), what])
    _table(rows, indent="", wrap=False)
    if more:
        click.echo("There are more: raise --limit, or add words to search for.")


def story(run: StoredRun, *, verbose: bool = False) -> None:
    summary, told = run.summary, tell(run)
    facts = [summary.kind, summary.repository, told.branch, _when(summary)]
    facts.append(duration(summary.seconds))
    if summary.tokens:
        facts.append(f"{summary.tokens:,} model tokens")
    if summary.cost:
        facts.append(dollars(summary.cost))
    _echo(f"Run {summary.id}: {summary.outcome}", bold=True, fg=_COLOURS[tone(summary.outcome)])
    _echo(" · ".join(filter(None, facts)))
    heading("What was the goal?")
    ci_run: list[list[Cell]] = [["CI run", told.ci_url]] if told.ci_url else []
    _table([["goal", told.goal], *ci_run, *_ending(summary, told)])
    heading("What evidence was relied on?")
    _table(_evidence(told, verbose) or [["None was recorded."]])
    heading("What was cut, and why?")
    cuts: list[list[Cell]] = [[cut.decision, _cut(cut)] for cut in told.cuts]
    _table(_first(cuts) or [["Nothing was recorded as cut."]])
    heading("Which gates passed?")
    _table(_gates(told, verbose) or [["None ran."]])
    _details(run, told, verbose)
    if told.next_steps:
        heading("Next")
        _table(told.next_steps)


def comparison(compared: Comparison, labels: tuple[str, str]) -> None:
    rows: list[list[Cell]] = [["SECTION", *labels, "ITEMS"]]
    for section in compared.sections:
        marked = (("+", section.added), ("-", section.removed), ("~", section.changed))
        items = " ".join(f"{mark}{name}" for mark, names in marked for name in names)
        rows.append([section.name, *(f"{n:,}" for n in section.tokens), items or "same"])
    _table(rows, indent="")
    click.echo()
    show_diff(compared.diff or "The two contexts are identical.")


def replay(replayed: "Replay") -> None:
    if not replayed.contexts:
        _echo(f"Run {replayed.run} built no context, so there is nothing to rebuild.")
    for one in replayed.contexts:
        verdict = "identical" if one.identical else "differs"
        _echo(f"Context {one.round}: {verdict}", bold=True, fg="green" if one.identical else "red")
        if one.error:
            _echo(f"  Today's code cannot build it: {one.error}")
        elif one.comparison and not one.identical:
            comparison(one.comparison, ("stored", "rebuilt"))
    if answer := replayed.answer:
        usage = answer.usage
        heading(f"{usage.model} answers (run {answer.run}; nothing was applied or proved)")
        _echo(answer.text)
        _echo(f"{usage.input_tokens:,} tokens in, {usage.output_tokens:,} out, ", nl=False)
        _echo(dollars(usage.cost))


def _ending(summary: Summary, told: Story) -> list[list[Cell]]:
    if summary.outcome == "unfinished":
        return [["result", "None: it is still running, or it was killed."]]
    if told.question is None:
        return [["result", told.answer]] if told.answer else []
    return [
        [("question" * (at == 0), "yellow"), row]
        for at, row in enumerate(told.question.split("\n"))
    ]


def _evidence(told: Story, verbose: bool) -> list[list[Cell]]:
    failures: list[list[Cell]] = []
    for failure in told.failures:
        where = f"{failure.tool}, log lines {failure.lines[0]}-{failure.lines[1]}"
        named = "".join(f"{test}: " for test in failure.tests[:1])
        failures.append(["failure", f"{named}{failure.message} ({where})"])
    causes: list[list[Cell]] = [[cause.what, first_line(cause.why)] for cause in told.causes]
    files: list[list[Cell]] = [["file", f"{f.path}: {f.reason}"] for f in told.candidates]
    rows = [*_first(failures), *causes, *_first(files)]
    if told.commands:
        rows.append(["commands", f"{told.commands}, in the timeline below"])
    if told.items and verbose:
        rows.append(["context", ", ".join(item.id for item in told.items)])
    return rows


def _gates(told: Story, verbose: bool) -> list[list[Cell]]:
    rows: list[list[Cell]] = [
        [(state_in_words(state), _COLOURS[tone(state)]), CHECKS.get(name, name)]
        for name, state in told.gate.items()
    ]
    rows.extend(["judged", whose] for whose in [told.gate_of] if whose)
    for finding in told.findings if verbose else told.objections:
        place = ":".join(str(part) for part in (finding["path"], finding["line"]) if part)
        said = f"{place}: " * bool(place) + finding["message"]
        rows.append([("finding", "red"), f"{said} [{finding['constraint']}]"])
    rows.extend(["note", note] for note in told.notes)
    return rows


def _details(run: StoredRun, told: Story, verbose: bool) -> None:
    if package := run.last(ContextPackage):
        unsent = "" if told.was_asked else "; no model or agent had a part"
        heading(f"Context {package.round}: {package.tokens:,} of {package.budget:,} tokens{unsent}")
        _table([[" · ".join(f"{name} {n:,}" for name, n in package.sections.items() if n)]])
        if told.was_asked:
            _table([[("warning", "yellow"), warning] for warning in package.cautions])
        _echo(f"  Its exact text: regreen runs show {run.summary.id} --context")
    rows: list[list[Cell]] = []
    for stage in timeline(run):
        commands = sum(len(each.calls) for each in stage.moments if each.command)
        ran = f", {counted(commands, 'command')}" * bool(commands)
        rows.append([stage.name, duration(stage.seconds) + ran])
        rows += [["", _moment(each)] for each in stage.moments if verbose or _stands_out(each)]
    heading("Timeline")
    _table(rows)
    if not verbose:
        _echo(f"  Every step, command and output: regreen runs show {run.summary.id} --verbose")
    for number, option in enumerate(told.options, 1):
        heading(f"Option {number}: {option['label']}")
        show_diff(option["patch"])
    if told.patch and not told.options:
        heading("Patch")
        show_diff(told.patch)


def _table(rows: Sequence[Sequence[Cell]], indent: str = "  ", wrap: bool = True) -> None:
    """Aligned columns. On a terminal the last one wraps, or is cut, to fit."""
    cells = [[(cell, None) if isinstance(cell, str) else cell for cell in row] for row in rows]
    widths = [max(len(text) for text, _ in column) + 2 for column in zip(*cells, strict=True)][:-1]
    margin = len(indent) + sum(widths)
    room = max(shutil.get_terminal_size().columns - margin, 30) if sys.stdout.isatty() else 10_000
    for *leading, (last, last_colour) in cells:
        _echo(indent, nl=False)
        for (text, colour), width in zip(leading, widths, strict=True):
            _echo(text.ljust(width), nl=False, fg=colour)
        lines = textwrap.wrap(last, room, max_lines=None if wrap else 1, break_on_hyphens=False)
        _echo(f"\n{' ' * margin}".join(lines), fg=last_colour)


def _first(rows: list[list[Cell]]) -> list[list[Cell]]:
    if len(rows) <= _SHOWN:
        return rows
    return [*rows[:_SHOWN], ["", f"and {len(rows) - _SHOWN} more: see --json"]]


def _echo(text: str, *, nl: bool = True, bold: bool = False, fg: str | None = None) -> None:
    click.echo(styled(text, bold=bold or None, fg=fg), nl=nl)


def _when(run: Summary) -> str:
    return f"{datetime.fromtimestamp(run.started):%Y-%m-%d %H:%M}"


def _cut(cut: LeftOut) -> str:
    size = f" ({cut.tokens:,} tokens)" if cut.tokens else ""
    return f"{cut.id}: {cut.reason}{size}" + (f': "{cut.sample}"' if cut.sample else "")


def _stands_out(moment: Moment) -> bool:
    """What a person or a model did, and what became of a patch or a pull request."""
    is_verdict = moment.title.startswith(("patch from ", "pull request "))
    return is_verdict or moment.is_answer or any(call.usage for call in moment.calls)


def _moment(moment: Moment) -> str:
    ends = "; ".join(
        dict.fromkeys(moment.ending(c)[0] for c in moment.calls if c.exit_code is not None)
    )
    outputs = " ".join(dict.fromkeys(call.raw[:8] for call in moment.calls if call.raw))
    cites = f"cites {', '.join(moment.cited)}" if moment.cited else ""
    parts = (moment.title, moment.command, moment.detail, ends, cites)
    return " · ".join(filter(None, (*parts, outputs and f"output {outputs}")))
