"""`regreen runs`: look at, compare, replay, move and delete stored runs."""

import json
import os
import re
import sys
from collections.abc import Iterable
from dataclasses import asdict
from functools import partial
from pathlib import Path

import click

from regreen.cli import runs_view
from regreen.cli.output import json_option, plain, print_json
from regreen.errors import InputError
from regreen.settings import load_settings
from regreen.trace import Handover, Store, StoredRun, open_store
from regreen.trace.story import compare, context_of, tell

_ROUND = click.option("--round", "round_", type=int, help="Which context's number; else the last.")


@click.group("runs", invoke_without_command=True, epilog="Example: regreen runs show last")
@click.pass_context
def command(ctx: click.Context) -> None:
    """List, show, compare, replay, export and delete stored runs.

    An ID is a run's id, enough of its start to tell it from the others, or `last`.
    """
    if ctx.invoked_subcommand is None:
        ctx.invoke(list_runs)


@command.command(
    "list",
    short_help="List or search runs, newest first.",
    epilog="Example: regreen runs list coupon --outcome fixed",
)
@click.argument("words", nargs=-1)
@click.option("--outcome", help="Only runs that ended so, such as needs_person.")
@click.option("--limit", type=click.IntRange(1), default=30, show_default=True, help="How many.")
@json_option
def list_runs(words: tuple[str, ...], outcome: str | None, limit: int, as_json: bool) -> None:
    """List runs, newest first; with WORDS, those whose summary has them all."""
    found = open_store().list(" ".join(words), outcome=outcome, limit=limit + 1)
    runs, more = found[:limit], len(found) > limit
    if as_json:
        print_json({"runs": [{"run": run.id, **asdict(run)} for run in runs], "more": more})
    elif runs:
        runs_view.history(runs, more)
    else:
        filtered = words or outcome
        click.echo("No run matches." if filtered else "No runs yet. 'regreen demo' makes one.")


@command.command(
    short_help="Show a run: its evidence, gates, timeline and patch.",
    epilog="Example: regreen runs show last --context",
)
@click.argument("name", metavar="ID")
@click.option("--patch", "only_patch", is_flag=True, help="Print only the patch, for git apply.")
@click.option("--context", "only_context", is_flag=True, help="Print only the text that was sent.")
@_ROUND
@click.option(
    "-v", "--verbose", is_flag=True, help="List every command, with the REF for `runs log`."
)
@json_option
def show(
    name: str,
    only_patch: bool,
    only_context: bool,
    round_: int | None,
    verbose: bool,
    as_json: bool,
) -> None:
    """Show a run's goal, evidence, cuts and gates, then its timeline and patch."""
    run = _load(open_store(), name)
    if only_patch:
        if not (patch := tell(run).patch):
            raise InputError(f"run {run.summary.id} has no patch")
        _write(patch.encode(errors="replace"))
    elif only_context or round_ is not None:
        sent = context_of(run, round_).sent
        if as_json:
            print_json({"run": run.summary.id, **asdict(sent)})
        else:
            _write(sent.text.encode(errors="replace"))
    elif as_json:
        print_json({**run.as_json(), "answers": tell(run)})
    else:
        runs_view.story(run, verbose=verbose)


@command.command(
    short_help="Print a run's raw log, or a command's output.",
    epilog="Example: regreen runs log last --lines 120-160",
)
@click.argument("name", metavar="ID")
@click.argument("ref", required=False)
@click.option("--lines", metavar="FIRST-LAST", help="Only these lines, counted from 1.")
@json_option
def log(name: str, ref: str | None, lines: str | None, as_json: bool) -> None:
    """Print the run's raw log, or the output whose reference starts with REF."""
    store = open_store()
    run = _load(store, name)
    chosen = _reference(store, run, ref)
    pieces = store.read(run.summary.id, chosen, *_line_range(lines))
    if as_json:
        text = b"".join(pieces).decode(errors="replace")
        print_json({"run": run.summary.id, "raw": chosen, "text": text})
    else:
        _write_lines(pieces)


@command.command(epilog="Example: regreen runs diff 3f9a last")
@click.argument("first", metavar="A")
@click.argument("second", metavar="B")
@_ROUND
@json_option
def diff(first: str, second: str, round_: int | None, as_json: bool) -> None:
    """Compare two runs' contexts, by section and then by line."""
    store = open_store()
    old, new = _load(store, first), _load(store, second)
    ids = (old.summary.id, new.summary.id)
    comparison = compare(context_of(old, round_), context_of(new, round_), ids)
    if as_json:
        print_json({"runs": ids, **asdict(comparison)})
    else:
        runs_view.comparison(comparison, ids)


@command.command(epilog="Example: regreen runs replay last --model ollama:qwen2.5-coder")
@click.argument("name", metavar="ID")
@click.option("--model", help="Also put the text that was sent to this model (provider:name).")
@_ROUND
@json_option
def replay(name: str, model: str | None, round_: int | None, as_json: bool) -> int:
    """Rebuild each context from its stored inputs with today's code. Exits 1 if one differs."""
    from regreen.commands.replay import replay_run

    store = open_store()
    replayed = replay_run(store, _load(store, name), round=round_, model=model)
    if as_json:
        print_json(replayed)
    else:
        runs_view.replay(replayed)
    return 0 if replayed.identical else 1


@command.command(
    short_help="Write a run as one HTML page, or as JSON.",
    epilog="Example: regreen runs export last -o run.html",
)
@click.argument("name", metavar="ID")
@click.option(
    "-o",
    "--output",
    type=click.Path(dir_okay=False, path_type=Path),
    help="The file to write. Default: stdout, or regreen-ID.html on a terminal.",
)
@click.option(
    "--format",
    "kind",
    type=click.Choice(["html", "json"]),
    help="A page to share, or all of the run to import. Default: by the file's name, else html.",
)
@json_option
def export(name: str, output: Path | None, kind: str | None, as_json: bool) -> None:
    """Write a run as one self-contained HTML page, or as JSON for `runs import`."""
    from regreen.trace.archive import export_run
    from regreen.trace.pages import standalone_page

    store = open_store()
    run_id = store.find(name)
    kind = kind or ("json" if (output.suffix == ".json" if output else as_json) else "html")
    if output is None and kind == "json" and (as_json or not sys.stdout.isatty()):
        print_json(export_run(store, run_id))
        return
    if kind == "json":
        text = json.dumps(export_run(store, run_id))
    else:
        text = standalone_page(store.load(run_id), partial(store.slice, run_id))
    if output is None and not as_json and not sys.stdout.isatty():
        _write(text.encode())
        return
    path = output or Path(f"regreen-{run_id}.{kind}")
    _save_privately(path, text)
    _say(as_json, f"Wrote {path}", run=run_id, path=str(path), format=kind)


@command.command("import", epilog="Example: regreen runs import run.json")
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@json_option
def import_(file: Path, as_json: bool) -> None:
    """Store a run that was exported as JSON."""
    from regreen.trace.archive import import_run

    run_id = import_run(open_store(), file)
    _say(as_json, f"Imported run {run_id}", run=run_id)


@command.command(short_help="Delete runs for good.", epilog="Example: regreen runs delete 3f9a")
@click.argument("names", metavar="ID...", nargs=-1, required=True)
@json_option
def delete(names: tuple[str, ...], as_json: bool) -> None:
    """Delete runs for good, with their logs and what was learnt from them."""
    store = open_store()
    ids = list(dict.fromkeys(store.find(name) for name in names))
    store.delete(*ids)
    _say(as_json, f"Deleted {', '.join(ids)}", deleted=ids)


@command.command(epilog="Example: regreen runs prune --days 90")
@click.option("--days", type=click.IntRange(1, 36500), help="Default: REGREEN_RETENTION_DAYS.")
@json_option
def prune(days: int | None, as_json: bool) -> None:
    """Delete the runs of every repository that are older than some days."""
    # No file is read: one repository's settings must not delete another's runs.
    if not (days := days or load_settings().retention_days):
        raise InputError("no age is set: pass --days N, or set REGREEN_RETENTION_DAYS")
    count = open_store().expire(days)
    _say(as_json, f"Runs deleted as older than {days} days: {count}", deleted=count, days=days)


def _load(store: Store, name: str) -> StoredRun:
    return store.load(store.find(name))


def _reference(store: Store, run: StoredRun, start: str | None) -> str:
    if start:
        found = [ref for ref in store.raws(run.summary.id) if ref.startswith(start)]
    else:
        found = [step.data["log"] for step in run.all(Handover) if step.data.get("log")][:1]
    if len(found) != 1:
        lacking = f"no one output that starts with {start!r}" if start else "no log"
        raise InputError(f"run {run.summary.id} holds {lacking}: 'regreen runs show' lists outputs")
    return found[0]


def _line_range(text: str | None) -> tuple[int, ...]:
    if text is None:
        return ()
    given = re.fullmatch(r"(\d{1,12})(?:[-:,](\d{1,12}))?", text)
    if not given or not 1 <= int(given[1]) <= int(given[2] or given[1]):
        raise InputError(f"--lines {text} is no range: write FIRST-LAST, such as 120-160")
    return int(given[1]), int(given[2] or given[1])


def _write(content: bytes) -> None:
    """Exact into a file or a pipe; inert where a terminal or a CI runner may be reading."""
    if sys.stdout.isatty() or os.environ.get("GITHUB_ACTIONS") or os.environ.get("TF_BUILD"):
        content = plain(click.unstyle(content.decode(errors="replace"))).encode()
    click.echo(content, nl=False)


def _write_lines(pieces: Iterable[bytes]) -> None:
    """Whole lines at a time, since `plain` judges a line by its start."""
    held: list[bytes] = []
    for piece in pieces:
        ended, newline, rest = piece.rpartition(b"\n")
        if newline:
            _write(b"".join([*held, ended, newline]))
            held = []
        held.append(rest)
    _write(b"".join(held))


def _save_privately(path: Path, text: str) -> None:
    try:
        with open(path, "w", encoding="utf-8", opener=partial(os.open, mode=0o600)) as file:
            file.write(text)
    except (FileNotFoundError, NotADirectoryError) as error:
        raise InputError(f"cannot write {path}: create its directory first") from error


def _say(as_json: bool, message: str, **fields: object) -> None:
    if as_json:
        print_json(fields)
    else:
        click.echo(plain(message))
