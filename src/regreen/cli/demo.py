from __future__ import annotations

import sys
import time
from typing import TYPE_CHECKING

import click

from regreen.cli.output import (
    heading,
    json_option,
    print_json,
    progress,
    say,
    show_diff,
    status_line,
)

if TYPE_CHECKING:
    from regreen.commands.demo import Demo
    from regreen.repair.result import FixResult
    from regreen.trace import ContextPackage


@click.command(epilog="Example: regreen demo typescript")
@click.argument("language", type=click.Choice(["python", "typescript"]), default="python")
@click.option("--no-sandbox", is_flag=True, help="Run the demo's tests unconfined.")
@json_option
def command(language: str, no_sandbox: bool, as_json: bool) -> int:
    """Watch a whole run on a small billing service. It needs no key."""
    from regreen.commands.demo import open_demo
    from regreen.repair.request import Caller

    with open_demo(language, Caller(progress), {"no_sandbox": no_sandbox or None}) as demo:
        if not as_json:
            return _tell(demo)
        result, _ = demo.fix()
        print_json({**result.as_json(), "prepared_example": demo.cheat()[1]})
        return result.exit_code


def _tell(demo: Demo) -> int:
    from regreen.cli import fix_view

    heading("1. A billing service has gone red", "blue")
    say(*(f"  {line}" for line in demo.history().splitlines()))
    say(f'  An old note says: "{demo.note}"', "")
    start = time.monotonic()
    with status_line():
        result, package = demo.fix()
    seconds, spent = time.monotonic() - start, result.spent
    if result.outcome != "fixed":
        fix_view.show_fix(result)
        fix_view.show_next(result)
        return result.exit_code

    heading("2. The evidence", "blue")
    say(result.brief.replace(sys.executable, "python"))
    _show_choices(result, package)

    heading("3. The fix, found with no model", "blue")
    say((result.culprit or "").partition("\n")[0], "")
    show_diff(result.patch or "")
    say("", *fix_view.proof_lines(result))
    say(f"It took {seconds:.1f} s, and ran tests {spent.commands} times.")

    heading("4. A prepared example: a patch that only looks like a fix", "blue")
    patch, verdict = demo.cheat()
    show_diff(patch)
    heading(f"regreen check answers: {verdict.outcome}", "red")
    say(*(f"  {each.path}:{each.line}: {each.text}" for each in verdict.findings))

    heading("5. A change that may be deliberate gets a question, with both answers", "blue")
    with status_line():
        message, asked = demo.deliberate_change(result)
    say(f'The next commit is "{message}", and an older test fails.', asked.message)
    fix_view.show_options(asked)

    heading("Next")
    say(
        f"  regreen runs show {result.run}", "      the whole run; regreen ui shows it in a browser"
    )
    say(
        "  regreen fix -- YOUR TEST COMMAND",
        "      in your repository; it changes only with --apply",
    )
    return 0


def _show_choices(result: FixResult, package: ContextPackage | None) -> None:
    heading("Read")
    say(*(f"  {each.path}: {each.reason.partition(';')[0]}" for each in result.candidates))
    heading("Left out")
    say(
        *(
            f"  {each.path}: {each.reason}".replace(sys.executable, "python")
            for each in result.excluded
        )
    )
    if package:
        notes = [cut for cut in package.trim_log if cut["id"].startswith("memory:")]
        say(*(f"  the old note: {cut['reason']}" for cut in notes))
        say("", f"A model would get {package.tokens:,} tokens.")
