from dataclasses import asdict
from pathlib import Path

import click

from regreen.cli.output import json_option, print_json, say
from regreen.repair import memory
from regreen.trace import open_store


@click.group(
    invoke_without_command=True,
    epilog='Example: regreen memory add "apply_discount works in cents" --until billing/money.py',
)
@json_option
@click.pass_context
def command(ctx: click.Context, as_json: bool) -> None:
    """List, add and forget what is remembered of this repository.

    A note reaches a model only when it names a file, function or test of the failure at hand.
    """
    if ctx.invoked_subcommand is None:
        ctx.invoke(list_, as_json=as_json)


@command.command("list", epilog="Example: regreen memory list")
@json_option
def list_(as_json: bool) -> None:
    """Show each memory, its source and what ends it."""
    memories = memory.list_memories(open_store(), Path.cwd())
    if as_json:
        print_json({"memories": [asdict(each) | {"holds": holds} for each, holds in memories]})
        return
    for each, holds in memories:
        ends = f"; tied to {', '.join(each.invalidated_by)}" if each.invalidated_by else ""
        state = "" if holds else "; expired"
        say(f"{each.id}  {each.text}", f"    from {each.source}{ends}{state}")
    if not memories:
        say('Nothing is remembered yet. To add a note: regreen memory add "..."')


@command.command(epilog='Example: regreen memory add "test_export needs TZ=UTC"')
@click.argument("text")
@click.option("--until", multiple=True, metavar="PATH", help="It expires when this file changes.")
@json_option
def add(text: str, until: tuple[str, ...], as_json: bool) -> None:
    """Add a note."""
    added = memory.add_note(open_store(), Path.cwd(), text, until)
    print_json(added) if as_json else say(f"Remembered as {added.id}.")


@command.command(epilog="Example: regreen memory forget 3f2a9c01d4")
@click.argument("memory_id", metavar="ID")
@json_option
def forget(memory_id: str, as_json: bool) -> None:
    """Forget a note or a fact."""
    memory.forget(open_store(), Path.cwd(), memory_id)
    print_json({"forgotten": memory_id}) if as_json else say(f"Forgot {memory_id}.")
