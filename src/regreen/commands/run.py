"""`regreen run`: the user's own command, as it would run anyway, with its output put in short."""

import os
import shlex
import subprocess
import sys
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Literal

from regreen import process
from regreen.evidence import Category, Evidence, Failure
from regreen.frozen import frozen
from regreen.logs import clean_lines, read_log
from regreen.redact import Redactor
from regreen.repair.request import Caller
from regreen.repair.run import start_run
from regreen.repo.checkout import repository_name, root_around, settings_of, typed_command
from regreen.scratch import scratch_dir
from regreen.settings import MAX_LOG_BYTES

_SHORT_BYTES = 400  # an output this short says more than any summary of it
_TIMED_OUT, _INTERRUPTED = 124, 130  # as timeout(1) and the shell have them


@frozen
class Observed:
    run: str
    outcome: Literal["passed", "failed"]
    exit_code: int
    observation: str
    whole: bool  # the observation is all of the output
    lines: int
    seconds: float
    category: Category | None
    failures: tuple[Failure, ...]
    cut_short: str | None  # why regreen ended the command
    not_stored: str | None = None  # why the output could not be kept


def observe(argv: Sequence[str], *, budget: int, timeout: float | None = None) -> Observed:
    root = root_around(Path.cwd())
    settings, name = settings_of(root, {}), repository_name(root) if root else ""
    redactor, text = Redactor(settings.redact), shlex.join(argv)
    with scratch_dir() as directory:
        output, start = directory / "output", time.monotonic()
        exit_code, cut_short = _run(argv, output, timeout)
        seconds = time.monotonic() - start
        read = partial(read_log, output, redactor=redactor, budget=budget, checkout=root)
        seen = read(exit_code=exit_code, command=text)
        said = seen.brief if exit_code else seen.observation
        # A pipe has the exit code of its last command, so 0 does not mean that all was well.
        if not exit_code and _shows_failure(hidden := read()):
            seen, said = hidden, f"Exit code 0, but the output shows a failure.\n{hidden.brief}"
        if whole := output.stat().st_size <= min(_SHORT_BYTES, budget):
            said = "\n".join(clean_lines(output.read_bytes()))
        result = Observed(
            run="",
            outcome="failed" if seen.failures else "passed",
            exit_code=exit_code,
            observation=said,
            whole=whole,
            lines=seen.total_lines,
            seconds=seconds,
            category=seen.category if seen.failures else None,
            failures=seen.failures,
            cut_short=cut_short,
        )
        warnings: list[str] = []  # only a store that fails has any
        caller = Caller(progress=warnings.append)
        with start_run("run", f"Run `{text}`", name, settings, redactor, caller) as run:
            raw = run.keep(output)
            details = {"raw": raw, "exit_code": exit_code, "seconds": seconds}
            run.tool("command", {"command": text, "purpose": "run"}, None, **details)
            run.handover("observe", evidence=seen, log=raw)
            return run.finish(replace(result, run=run.id, not_stored=next(iter(warnings), None)))


def _shows_failure(evidence: Evidence) -> bool:
    """By a tool's own report or totals. Passing runs print mere errors too."""
    first = evidence.failures[0] if evidence.failures else None
    return bool(first and (first.confidence > 0.9 or (evidence.counts and evidence.counts.failed)))


def _run(argv: Sequence[str], output: Path, timeout: float | None) -> tuple[int, str | None]:
    argv = typed_command(argv, Path.cwd(), Path.cwd()).argv
    # Nobody would see a prompt, so a terminal's input is not passed on. A pipe's is.
    stdin = sys.stdin.fileno() if sys.stdin and not sys.stdin.isatty() else subprocess.DEVNULL
    start = time.monotonic()
    with (
        suppress(KeyboardInterrupt),
        output.open("wb") as file,
        process.started(argv, env=os.environ, stdin=stdin, stdout=file, stderr=file) as child,
    ):
        while True:
            with suppress(subprocess.TimeoutExpired):
                code = child.wait(0.2)
                return (128 - code if code < 0 else code), None
            if timeout and time.monotonic() - start > timeout:
                return _TIMED_OUT, f"it was ended after {timeout:g} s"
            if output.stat().st_size > MAX_LOG_BYTES:
                return 137, f"it was ended after {MAX_LOG_BYTES >> 30} GB of output"
    return _INTERRUPTED, "it was interrupted"
