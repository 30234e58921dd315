"""Running one command on any tree, each time in a fresh copy, and keeping the account."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from regreen.ecosystems.roles import is_check_path
from regreen.evidence import Command, Evidence
from regreen.logs import read_log
from regreen.proof.runners.listen import Listener
from regreen.proof.runners.report import Case, Report
from regreen.proof.verdict import Ran
from regreen.redact import Redactor
from regreen.repo.trees import Tree
from regreen.workflow import JobCheck
from regreen.workspace import Copy, Workspace

QUICK_SECONDS = 3  # below this, narrowing a run saves too little to be worth a difference


@dataclass(frozen=True)
class Trial:
    """One run of one command."""

    command: Command
    exit_code: int
    seconds: float
    timed_out: bool
    report: Report
    output: Path
    redactor: Redactor
    rewrote: tuple[str, ...] = ()  # tests and configuration that the run itself changed
    others: tuple["Trial", ...] = ()  # the job's other checks, run after it in the same copy

    @property
    def is_green(self) -> bool:
        return self.exit_code == 0 and not self.timed_out

    @property
    def said(self) -> str:
        """Its output in one line."""
        return " ".join(self.evidence.observation.split())[:400]

    @cached_property
    def evidence(self) -> Evidence:
        return read_log(
            self.output, redactor=self.redactor, exit_code=self.exit_code, command=self.command.text
        )


class Bench:
    def __init__(
        self,
        workspace: Workspace,
        command: Command,
        redactor: Redactor,
        others: Sequence[JobCheck] = (),
    ) -> None:
        self.command = command
        self.others = [check for check in others if check.command]
        self.runs: list[Ran] = []
        self._workspace = workspace
        self._redactor = redactor
        self._jobs: dict[str, Trial] = {}

    def run(
        self,
        tree: Tree,
        purpose: str,
        *,
        command: Command | None = None,
        only: Sequence[Case] = (),
        timeout: float | None = None,
    ) -> Trial:
        with self._workspace.copy(tree) as copy:
            return self._in_copy(copy, command or self.command, purpose, only, timeout)

    def job(self, tree: Tree, purpose: str, *, even_if_red: bool = False) -> Trial:
        """The command and, once it is green, the other checks. A tree is run only once."""
        known = self._jobs.get(tree.id)
        if known and (known.others or not even_if_red):
            return known
        with self._workspace.copy(tree) as copy:
            trial = self._in_copy(copy, self.command, purpose)
            trial = replace(trial, rewrote=_rewritten(tree, copy))
            if trial.is_green or even_if_red:
                others = [
                    self._in_copy(copy, check.command, f"{purpose}: {check.name}")
                    for check in self.others
                    if check.command
                ]
                trial = replace(trial, others=tuple(others))
        self._jobs[tree.id] = trial
        return trial

    def _in_copy(
        self,
        copy: Copy,
        command: Command,
        purpose: str,
        only: Sequence[Case] = (),
        timeout: float | None = None,
    ) -> Trial:
        listener = Listener(copy, f"run-{len(self.runs)}")
        with listener.listening():
            done = copy.run(listener.instrumented(command, only), purpose, timeout=timeout)
        text = self._redactor.redact(command.text)
        self.runs.append(Ran(purpose, text, done.exit_code, round(done.seconds, 3)))
        report = listener.report(done.output, command.directory)
        report = _redacted(report, self._redactor)
        ending = (done.exit_code, done.seconds, done.timed_out)
        return Trial(command, *ending, report, done.output, self._redactor)


class Allowance:
    """Time for runs that strengthen a proof but are not its core."""

    def __init__(self, seconds: float) -> None:
        self._end = time.monotonic() + seconds

    def covers(self, seconds: float) -> bool:
        return time.monotonic() + seconds <= self._end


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
