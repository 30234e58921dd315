"""`regreen context`: build a package from a plan, and show where the tokens went."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

import click

from regreen.cli.output import console, json_option, plain, print_json
from regreen.context import Package, build, load_plan, measure
from regreen.redact import Redactor

NEEDS_PERSON = 3
MOST_CUTS_SHOWN = 40


@click.command(epilog="Example: regreen context examples/support-agent/plan.yaml --text")
@click.argument("plan", type=click.Path(path_type=Path))
@click.option("--text", is_flag=True, help="Print what the model would see, and nothing else.")
@click.option(
    "--after",
    type=click.Path(path_type=Path),
    metavar="PLAN",
    help="The plan of the call before: shows cache reuse and sections that grew.",
)
@json_option
def command(plan: Path, text: bool, after: Path | None, as_json: bool) -> int:
    """Build a context package from a YAML or JSON plan.

    Exits 3 when one of the plan's stop rules applies.
    """
    previous = _built(after, None) if after else None
    package = _built(plan, previous)
    if as_json:
        calls = [built.call for built in (previous, package) if built]
        more = {"messages": package.messages, "events": package.events, "figures": measure(calls)}
        fields = {name: value for name, value in asdict(package).items() if name != "admissions"}
        print_json(fields | more)
    elif text:
        click.echo(plain(package.text))
    else:
        _show(package)
    if package.stop and not as_json:
        click.echo(plain(f"Stopped: {package.stop.message}"), err=text)
    return NEEDS_PERSON if package.stop else 0


def _built(path: Path, previous: Package | None) -> Package:
    plan, items = load_plan(path)
    return build(plan, items, previous=previous, redactor=Redactor())


def _show(package: Package) -> None:
    sections = [(s.title, str(len(s.items) or ""), f"{s.tokens:,}") for s in package.sections]
    _table(("Section", "Items", "Tokens"), sections)
    click.echo(f"{package.tokens:,} of {package.limit:,} tokens, {package.hash[:19]}")
    if reused := [unit.name for unit in package.units if unit.reused]:
        click.echo(
            f"Reused from cache: {', '.join(reused)} ({package.call.tokens.cached:,} tokens)"
        )
    if package.trim_log:
        click.echo()
        cuts = [(cut.id, cut.decision, f"{cut.tokens:,}", cut.reason) for cut in package.trim_log]
        _table(("Cut", "Decision", "Tokens", "Reason"), cuts[:MOST_CUTS_SHOWN])
        if len(cuts) > MOST_CUTS_SHOWN:
            click.echo(f"… and {len(cuts) - MOST_CUTS_SHOWN:,} more: --json lists them all")
    for warning in package.warnings:
        click.echo(plain(f"\nWarning: {warning}"))


def _table(headings: tuple[str, ...], rows: Sequence[tuple[str, ...]]) -> None:
    from rich.table import Table

    table = Table(box=None, pad_edge=False)
    for heading in headings:
        is_number = heading in ("Items", "Tokens")
        table.add_column(heading, justify="right" if is_number else "left", overflow="fold")
    for row in rows:
        table.add_row(*map(plain, row))
    console().print(table)
