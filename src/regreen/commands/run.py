"""`regreen run`: the user's own command, as it would run anyway, with its output put in short."""

import os
import shlex
import subprocess
import sys
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from regreen import process
from regreen.evidence import Category, Failure
from regreen.logs import clean_lines, read_log
from regreen.redact import Redactor
from regreen.repair.request import Caller
from regreen.repair.run import start_run
from regreen.repo.checkout import repository_name, root_around, settings_of, typed_command
from regreen.scratch import scratch_dir
from regreen.settings import MAX_LOG_BYTES

_SHORT_BYTES = 400  # an output this short says more than any summary of it
_TIMED_OUT = 124  # as timeout(1) has it


@dataclass(frozen=True)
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


def observe(argv: Sequence[str], *, budget: int, timeout: float | None = None) -> Observed:
    root = root_around(Path.cwd())
    settings, name = settings_of(root, {}), repository_name(root) if root else ""
    redactor, text = Redactor(settings.redact), shlex.join(argv)
    starting = start_run("run", f"Run `{text}`", name, settings, redactor, Caller())
    with starting as run, scratch_dir() as directory:
        output, start = directory / "output", time.monotonic()
        exit_code, cut_short = _run(argv, output, timeout)
        seconds = time.monotonic() - start
        raw = run.keep(output)
        seen = read_log(
            output,
            redactor=redactor,
            budget=budget,
            exit_code=exit_code,
            command=text,
        )
        details = {"raw": raw, "exit_code": exit_code, "seconds": seconds}
        run.tool("command", {"command": text, "purpose": "run"}, None, **details)
        run.handover("observe", evidence=seen, log=raw)
        said = seen.brief if exit_code else seen.observation
        if whole := output.stat().st_size <= min(_SHORT_BYTES, budget):
            said = "\n".join(clean_lines(output.read_bytes()))
        result = Observed(
            run=run.id,
            outcome="failed" if exit_code else "passed",
            exit_code=exit_code,
            observation=said,
            whole=whole,
            lines=seen.total_lines,
            seconds=seconds,
            category=seen.category if exit_code else None,
            failures=seen.failures,
            cut_short=cut_short,
        )
        return run.finish(result)


def _run(argv: Sequence[str], output: Path, timeout: float | None) -> tuple[int, str | None]:
    argv = typed_command(argv, Path.cwd(), Path.cwd()).argv
    # Nobody would see a prompt, so a terminal's input is not passed on. A pipe's is.
    stdin = sys.stdin.fileno() if sys.stdin and not sys.stdin.isatty() else subprocess.DEVNULL
    start = time.monotonic()
    with (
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
