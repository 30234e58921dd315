"""What every command needs to show a result: JSON, inert text, progress."""

import dataclasses
import json
import os
import re
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import click

from regreen.text import printable

if TYPE_CHECKING:
    from rich.console import Console
    from rich.progress import Progress

json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")

# A CI runner obeys `##[name]` anywhere in a line, and `::name` at its start.
_RUNNER_COMMAND = re.compile(r"#(?=#(?:vso)?\[)|^[^\S\n]*:(?=:)", re.MULTILINE)
_DIFF_LINES = {"+": "green", "-": "red", "@": "cyan"}
_WIDEST_LEAD, _WIDEST_ROW = 56, 200
_status: "list[Progress]" = []


def plain(text: str) -> str:
    """Text from logs, repositories and models, unable to steer a terminal or a CI runner."""
    text = printable(text)
    if os.environ.get("GITHUB_ACTIONS") or os.environ.get("TF_BUILD"):
        return _RUNNER_COMMAND.sub(r"\g<0> ", text)
    return text


def print_json(value: object) -> None:
    # The escape leaves the value as it is, and keeps a CI runner from obeying it.
    click.echo(re.sub(r"##(?=(?:vso)?\[)", r"#\\u0023", json.dumps(value, default=_as_dict)))


def progress(message: str) -> None:
    """Inside `status_line` it replaces the last message; anywhere else it is a line of its own."""
    if _status:
        _status[0].reset(_status[0].task_ids[0], description=plain(" ".join(message.split())))
        _status[0].start()
    else:
        click.echo(styled(f"· {message}", dim=True), err=True)


@contextmanager
def status_line() -> Iterator[None]:
    """At a terminal, one line says what is running and for how long, and goes when that ends."""
    if not sys.stderr.isatty():
        yield
        return
    from rich.console import Console
    from rich.progress import Progress, SpinnerColumn, TextColumn, TimeElapsedColumn
    from rich.table import Column

    text = TextColumn("{task.description}", markup=False, table_column=Column(no_wrap=True))
    columns = (SpinnerColumn(), TimeElapsedColumn(), text)
    line = Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False)
    line.add_task("", total=None)
    _status.append(line)
    try:
        yield
    finally:
        _status.pop().stop()


def styled(text: str, **style: Any) -> str:
    """Click drops the styles again where the output is not a terminal."""
    return plain(text) if os.environ.get("NO_COLOR") else click.style(plain(text), **style)


def heading(text: str, colour: str | None = None) -> None:
    click.echo("\n" + styled(text, bold=True, fg=colour))


def say(*lines: str) -> None:
    for line in lines:
        click.echo(plain(line))


def narrow(row: str) -> str:
    """Cut in the middle: a failure ends with its file and line."""
    end = _WIDEST_ROW // 3
    return row if len(row) <= _WIDEST_ROW else f"{row[: _WIDEST_ROW - end]}…{row[-end:]}"


def show_commands(steps: Sequence[tuple[str, str]]) -> None:
    """Each after what it does, in two columns, or below it if that is long."""
    width = max(len(what) for what, _ in steps) + 2
    for what, command in steps:
        lead = f"{what}:\n    " if width > _WIDEST_LEAD else f"{what + ':':<{width}}"
        click.echo(styled(lead) + styled(command, bold=True))


def show_diff(patch: str, *, err: bool = False) -> None:
    for line in patch.removesuffix("\n").split("\n"):
        click.echo(styled(line.removesuffix("\r"), fg=_DIFF_LINES.get(line[:1])), err=err)


def confirm(question: str) -> bool:
    """Without a terminal nobody is asked, and the answer is no."""
    return at_a_terminal() and click.confirm(plain(question), err=True)


def choose(options: Sequence[str]) -> int:
    """The number of the option that the person takes, or 0."""
    if not options or not at_a_terminal():
        return 0
    click.echo(plain("\n".join(options)), err=True)  # their patches may have scrolled away
    question = "Take which option (0 for none)?"
    return int(click.prompt(question, default=0, type=click.IntRange(0, len(options)), err=True))


def ask(question: str) -> str:
    if not at_a_terminal():
        return ""
    return str(click.prompt(question, default="", show_default=False, err=True)).strip()


def at_a_terminal() -> bool:
    """Asked before every question, so it also clears the status line for one."""
    for line in _status:
        line.stop()
    return sys.stdin.isatty() and sys.stderr.isatty()


def console() -> "Console":
    """Styles come from `Text` objects only: a string is never read as markup."""
    from rich.console import Console

    return Console(markup=False, highlight=False, emoji=False)


def _as_dict(value: Any) -> dict[str, Any]:
    return dataclasses.asdict(value)
