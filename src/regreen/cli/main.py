"""The table of commands, and the one error handler."""

import atexit
import errno
import gc
import importlib
import io
import json
import signal
import sys
from collections.abc import Sequence
from itertools import takewhile
from pathlib import Path

import click

from regreen import __version__
from regreen.errors import InputError, RegreenError

BUG, INTERRUPTED = 70, 130
_LEAST_SPACE = 4 * 1024**2

# Each lives in the module of its name, imported only when it is used.
COMMANDS = {
    "explain": "Find the cause in a CI log or run.",
    "fix": "Reproduce a failure, patch it and prove the patch.",
    "check": "Judge anyone's patch: is its green real?",
    "demo": "Watch a whole run on a small project, with no key.",
    "runs": "List, show, compare, replay, export and delete stored runs.",
    "ui": "Open the viewer of stored runs.",
    "memory": "List, add and forget notes about this repository.",
    "run": "Run a command and print a short observation of its output.",
    "context": "Build a context package from a plan.",
    "eval": "Measure context quality on a replay set or on real runs.",
    "publish": "Open the pull request of a stored, proved patch.",
    "feedback": "Record what became of regreen's pull requests.",
    "ci": "The two jobs of the GitHub Action and the GitLab template.",
    "init": "Write a CI workflow and a commented regreen.toml.",
    "trust": "Let this checkout's settings name an agent, a model or the network.",
    "doctor": "Check git, the sandbox, tokens and the model key.",
    "serve": "Serve the viewer, the HTTP API and webhooks.",
    "worker": "Take jobs from the service's database.",
    "hook": "Run check as a Claude Code hook or a git pre-commit hook.",
    "mcp": "Serve explain and check to a coding agent.",
}


class LazyCommands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = importlib.import_module(f"regreen.cli.{cmd_name}").command
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list(COMMANDS.items()))


@click.group(
    cls=LazyCommands,
    context_settings={"help_option_names": ["-h", "--help"]},
    epilog="Example: regreen fix -- pytest",
)
@click.version_option(__version__, prog_name="regreen")
def cli() -> None:
    """Turn a red CI run green, and prove that the fix is real."""


def main(argv: Sequence[str] | None = None) -> int:
    """A command returns its exit code, or None for 0."""
    words = list(sys.argv[1:] if argv is None else argv)
    if isinstance(sys.stdout, io.TextIOWrapper):  # an ASCII locale must not end a run
        sys.stdout.reconfigure(errors="replace")
    gc.set_threshold(200_000)  # by default, a quarter of the time goes on walking syntax trees
    atexit.register(gc.freeze)  # or the interpreter spends 30 ms on garbage as it ends
    # Unwind on these as on Ctrl-C, so that children end and scratch copies go.
    for name in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(name, signal.default_int_handler)
    try:
        return cli.main(words, prog_name="regreen", standalone_mode=False) or 0
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        return InputError.exit_code
    except Exception as error:
        message, exit_code = _describe(error)
    _report(message, as_json="--json" in takewhile(lambda word: word != "--", words))
    return exit_code


def _describe(error: Exception) -> tuple[str, int]:
    match error:
        case click.Abort():
            advice = getattr(error.__cause__, "__notes__", ())
            return ". ".join(["interrupted", *advice]), INTERRUPTED
        case click.UsageError(ctx=ctx):
            path = ctx.command_path if ctx else "regreen"
            return f"{error.format_message()} See '{path} --help'.", InputError.exit_code
        case _ if _is_out_of_space(error):
            advice = "free some space, or point REGREEN_HOME and TMPDIR at another disk"
            return f"the disk is full ({error!s:.200}): {advice}", InputError.exit_code
        case RegreenError():
            return str(error), error.exit_code
        case OSError(errno=errno.EACCES | errno.EROFS | errno.EPERM, filename=str()):
            advice = "change its permissions, or set REGREEN_HOME if it is regreen's own"
            return f"cannot use {error.filename}: {error.strerror}; {advice}", InputError.exit_code
    return f"a bug in regreen: {error!r}. Please report it with {_save_traceback(error)}", BUG


def _is_out_of_space(error: Exception) -> bool:
    """Git and SQLite each put it in their own words, or in none, so the disks are asked too."""
    import shutil
    import tempfile

    from regreen.settings import home

    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
        return True
    places = [place for place in (home(), Path(tempfile.gettempdir())) if place.is_dir()]
    return any(shutil.disk_usage(place).free < _LEAST_SPACE for place in places)


def _save_traceback(error: Exception) -> str:
    import tempfile
    import traceback

    from regreen.redact import Redactor

    with tempfile.NamedTemporaryFile(
        "w", prefix="regreen-bug-", suffix=".txt", delete=False
    ) as file:
        file.write(Redactor().redact("".join(traceback.format_exception(error))))
    return file.name


def _report(message: str, as_json: bool) -> None:
    from regreen.cli.output import plain
    from regreen.redact import Redactor

    message = Redactor().redact(message)
    if as_json:
        click.echo(json.dumps({"error": message}))
    else:
        click.echo(plain(f"regreen: {message}"), err=True)
