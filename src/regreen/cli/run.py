"""`regreen run`"""

import click

from regreen.cli.output import json_option, print_json, say
from regreen.commands.run import observe


@click.command(
    epilog="Example: regreen run -- pytest", context_settings={"allow_interspersed_args": False}
)
@click.option(
    "--budget",
    type=click.IntRange(min=100),
    default=1000,
    metavar="TOKENS",
    help="The most that the observation may take. Default: 1000.",
)
@click.option(
    "--timeout",
    type=click.FloatRange(min=0, min_open=True),
    metavar="SECONDS",
    help="End the command after this long, with exit code 124.",
)
@json_option
@click.argument("words", nargs=-1, required=True, metavar="-- COMMAND...")
def command(budget: int, timeout: float | None, as_json: bool, words: tuple[str, ...]) -> int:
    """Run a command and print a short observation in place of its output, which is stored.

    The command runs here, unconfined, as it would without regreen. Its exit code is kept.
    """
    seen = observe(words, budget=budget, timeout=timeout)
    if as_json:
        print_json(seen)
        return seen.exit_code
    say(*[seen.observation] * bool(seen.observation))
    if seen.cut_short:
        say(f"The command did not finish: {seen.cut_short}.")
    if seen.not_stored:
        say(seen.not_stored)
    elif not seen.whole:
        say(f"All {seen.lines:,} line(s): regreen runs log {seen.run} [--lines FIRST-LAST]")
    return seen.exit_code
