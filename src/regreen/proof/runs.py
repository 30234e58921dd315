"""Running one command on any tree, each time in a fresh copy, and keeping the account."""

import itertools
import secrets
import textwrap
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TypeVar

from regreen.ecosystems.roles import is_check_path
from regreen.ecosystems.runner import Case, Hook, Place
from regreen.evidence import Command, Evidence
from regreen.frozen import frozen
from regreen.logs import read_log
from regreen.proof.runners.listen import Listener
from regreen.proof.runners.report import Report
from regreen.proof.runners.stacks import Hang
from regreen.proof.verdict import Ran
from regreen.redact import Redactor
from regreen.repo.trees import Tree
from regreen.workflow import JobCheck
from regreen.workspace import Copy, Workspace, parallel, why_blocked

QUICK_SECONDS = 3  # below this, narrowing a run saves too little to be worth a difference
_LEAST_FOR_A_HANG, _SHARE_FOR_A_HANG = 10, 0.05  # seconds, and of the time limit, when it is alone

T = TypeVar("T")


@frozen
class Trial:
    """One run of one command."""

    command: Command
    exit_code: int
    seconds: float
    timed_out: bool
    report: Report
    output: Path
    log: str | None  # the raw reference of that output
    redactor: Redactor
    blocked: str = ""  # why a failure may not be the code's: set-up failed, or it wants the network
    rewrote: tuple[str, ...] = ()  # tests and configuration that the run itself changed
    calls: bytes = b""  # what the run's own hook reported
    others: tuple["Trial", ...] = ()  # the job's other checks, run after it in the same copy
    hang: Hang | None = None

    @property
    def is_green(self) -> bool:
        return self.exit_code == 0 and not self.timed_out

    @property
    def said(self) -> str:
        """Its output in one line."""
        return textwrap.shorten(self.evidence.observation, 400, placeholder=" …")

    @cached_property
    def evidence(self) -> Evidence:
        read = read_log(
            self.output, redactor=self.redactor, exit_code=self.exit_code, command=self.command.text
        )
        return self.hang.shown_in(read) if self.hang else read


@dataclass
class RunCache:
    """A command runs on a tree once, however many parts of a proof want to know how it went."""

    workspace: Workspace
    redactor: Redactor
    log_of: Callable[[Path], str | None]  # the stored copy of a command's output
    on_tests_passed: Callable[[Path], None] = lambda _: None  # and yet the command failed
    progress: Callable[[str], None] = lambda _: None  # says what a long wait is for
    known: dict[tuple[str, ...], Trial] = field(default_factory=dict)
    secret: str = field(default_factory=secrets.token_hex)  # from which planted tests get names
    numbers: Iterator[int] = field(default_factory=itertools.count)


class Trials:
    """One command, and the job's other checks, on any tree. Each run gets a fresh copy."""

    def __init__(self, cache: RunCache, command: Command, others: Sequence[JobCheck] = ()) -> None:
        self.command = command
        self.others = [check for check in others if check.command]
        self.cache = cache
        self._ran: dict[Path, Ran] = {}

    @property
    def runs(self) -> tuple[Ran, ...]:
        """Those that it made or relied on."""
        return tuple(self._ran.values())

    def beside(self, command: Command, others: Sequence[JobCheck]) -> "Trials":
        """For another job, whose runs count among these."""
        trials = Trials(self.cache, command, others)
        trials._ran = self._ran
        return trials

    def run(
        self,
        tree: Tree,
        purpose: str,
        *,
        command: Command | None = None,
        only: Sequence[Case] = (),
        timeout: float | None = None,
        turn: int = 0,
        hook: Callable[[Place], Hook] | None = None,
    ) -> Trial:
        """A run is made once for each `turn`. Repeats count them, to see if one ends otherwise."""
        command = command or self.command
        most = self.cache.workspace.settings.timeout
        if any(case.hung for case in only):
            timeout = max(_LEAST_FOR_A_HANG, most * _SHARE_FOR_A_HANG)
        timeout = timeout if timeout and timeout < most else None
        key = _key(tree, command, only, turn) + (repr(hook),) * bool(hook)
        cut_short = (*key, f"ended after {timeout}")  # with more time, it might have finished
        if known := self.cache.known.get(key) or self.cache.known.get(cut_short):
            return self._noted(known, purpose)

        def work(copy: Copy) -> Trial:
            trial = self._in_copy(copy, command, purpose, only, timeout, hook)
            return trial if turn or only else replace(trial, rewrote=_rewritten(tree, copy))

        trial = self.cache.workspace.in_copy(tree, work)
        self.cache.known[cut_short if trial.timed_out and timeout else key] = trial
        return trial

    def known(self, tree: Tree) -> Trial | None:
        """The whole command's run on this tree, if there has been one."""
        return self.cache.known.get(_key(tree, self.command))

    @property
    def width(self) -> int:
        return self.cache.workspace.width

    def side_by_side(self, tasks: Sequence[Callable[[], T]]) -> list[T]:
        return parallel.side_by_side(tasks, self.width)

    def unlisted(self) -> "Trials":
        """For runs that are made ahead of need. Each is listed here once it is asked for here."""
        return Trials(self.cache, self.command)

    def job(self, tree: Tree, purpose: str, *, even_if_red: bool = False) -> Trial:
        """The command and, once it is green, the other checks in the same copy."""
        checks = [(check.name, check.command) for check in self.others if check.command]
        alone = _key(tree, self.command)
        whole = (*alone, *(repr(command) for _, command in checks))
        known, first = self.cache.known.get(whole), self.cache.known.get(alone)
        if not checks or (not known and first and not (first.is_green or even_if_red)):
            return self.run(tree, purpose)
        if known:
            self._noted(known, purpose)
            for (name, _), other in zip(checks, known.others, strict=True):
                self._noted(other, f"{purpose}: {name}")
            return known

        def work(copy: Copy) -> Trial:
            trial = self._in_copy(copy, self.command, purpose)
            trial = self.cache.known[alone] = replace(trial, rewrote=_rewritten(tree, copy))
            if trial.is_green or even_if_red:
                others = (self._in_copy(copy, each, f"{purpose}: {name}") for name, each in checks)
                trial = self.cache.known[whole] = replace(trial, others=tuple(others))
            return trial

        return self.cache.workspace.in_copy(tree, work)

    def _in_copy(
        self,
        copy: Copy,
        command: Command,
        purpose: str,
        only: Sequence[Case] = (),
        timeout: float | None = None,
        hook: Callable[[Place], Hook] | None = None,
    ) -> Trial:
        cache = self.cache
        seconds = timeout or cache.workspace.settings.timeout
        listener = Listener(copy, f"run-{next(cache.numbers)}", command, only, seconds, hook)
        with listener.listening():
            done = copy.run(listener.command, purpose, timeout=timeout)
        report = listener.report(done.output)
        if hang := listener.hang(done.output) if done.timed_out else None:
            report = Report((hang.test,))  # the signal may have cut the other tests short
        report = _redacted(report, cache.redactor)
        ending = (done.exit_code, done.seconds, done.timed_out)
        log = cache.log_of(done.output)
        if only and done.exit_code and report.having("passed") and not report.having("failed"):
            cache.on_tests_passed(done.output)  # a part of a suite misses a coverage floor, say
        blocked = why_blocked(replace(done, command=command), saw_tests=report.saw_tests)
        trial = Trial(command, *ending, report, done.output, log, cache.redactor, blocked)
        trial = replace(trial, hang=hang, calls=listener.calls() if hook else b"")
        return self._noted(trial, purpose)

    def _noted(self, trial: Trial, purpose: str) -> Trial:
        text = self.cache.redactor.redact(trial.command.text)
        self._ran.setdefault(
            trial.output, Ran(purpose, text, trial.exit_code, round(trial.seconds, 3))
        )
        return trial


class Allowance:
    """Time for runs that strengthen a proof but are not its core."""

    def __init__(self, seconds: float) -> None:
        self._end = time.monotonic() + seconds

    def covers(self, seconds: float) -> bool:
        return time.monotonic() + seconds <= self._end


def _key(tree: Tree, command: Command, only: Sequence[Case] = (), turn: int = 0) -> tuple[str, ...]:
    return (tree.id, repr(command), str(turn), *(f"{case.file} {case.id}" for case in only))


def _rewritten(tree: Tree, copy: Copy) -> tuple[str, ...]:
    left = copy.capture()
    if left.id == tree.id:
        return ()
    changed = [path for path, entry in tree.entries.items() if left.entries.get(path) != entry]
    return tuple(filter(is_check_path, changed))


def _redacted(report: Report, redactor: Redactor) -> Report:
    """A test's name can hold its parameters, and so a secret."""
    names = [" ".join(case.name.split("\n")) for case in report.cases]
    masked = redactor.redact("\n".join(names)).split("\n") if names else []
    cases = (replace(case, name=name) for case, name in zip(report.cases, masked, strict=True))
    return replace(report, cases=tuple(cases))
