"""`regreen check`: the proof alone, on anyone's patch."""

import re
import shlex
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, replace
from functools import cache
from pathlib import Path
from typing import Literal

from regreen.evidence import EXIT_CODES, Command, Finding, Stopped
from regreen.frozen import frozen
from regreen.git import GitError
from regreen.locate.baseline import base_branch, merge_base
from regreen.proof import verdict
from regreen.proof.rules import read_patch
from regreen.proof.verdict import Findings, Gate, Ran
from regreen.proof.violations import Mode
from regreen.redact import Redactor
from regreen.repair.approvals import run_that_approved
from regreen.repair.request import Caller
from regreen.repair.run import Run, start_run
from regreen.repo.checkout import (
    current_branch,
    holds_a_strangers_code,
    repository_name,
    typed_command,
)
from regreen.repo.repository import open_repository
from regreen.repo.trees import Tree
from regreen.repo.trust import settings_with_trust
from regreen.settings import load_settings
from regreen.trace import Diff

Outcome = Literal["passed", "blocked", "needs_person"]

_OUTCOMES: dict[str, Outcome] = {"passed": "passed", "failed": "blocked", "missing": "needs_person"}
# No rule can read git's encoding of a binary file, so a secret in one would be stored.
_BINARY_BODY = re.compile(r"(?ms)(?<=^GIT binary patch\n).*?(?=^diff --git |\Z)")
_NOTHING = "There is nothing to judge: no file differs from the base. --base REF names another."


@frozen
class CheckResult:
    run: str
    outcome: Outcome
    message: str
    findings: tuple[Finding, ...]
    base: str | None  # the commit that the patch is measured from
    gate: Gate | None = None  # None where nothing was asked to run
    runs: tuple[Ran, ...] = ()
    notes: tuple[str, ...] = ()
    accept: str | None = None  # the command that answers its question, if one does
    approved_in: str | None = None  # the run of `fix` in which this very change was approved

    @property
    def exit_code(self) -> int:
        return EXIT_CODES[self.outcome]


def check(
    start: Path,
    *,
    base: str | None = None,
    command: Sequence[str] = (),
    tree: str | None = None,
    flags: Mapping[str, object] | None = None,
    progress: Callable[[str], None] = lambda _: None,
) -> CheckResult:
    """Judge the working tree around `start`, or the git tree `tree`, such as the staged one.

    Settings come from `base`, never from the patch.
    """
    accept = _accepting(start, base, command, flags or {})
    with open_repository(start) as repository:
        head = repository.resolve("HEAD")
        after = Tree(repository, tree, head) if tree else repository.working_tree()
        base = base or ("HEAD" if tree else _usual_base(after))
        trusted = repository.tree(base)
        if holds_a_strangers_code(repository.root):
            settings = load_settings(trusted.read, flags)
        else:
            warn = progress if command else lambda _: None
            settings = settings_with_trust(repository.root, cache(trusted.read), flags, warn)
        redactor = Redactor(settings.redact)
        goal = f"check against {base}" + (f" with {shlex.join(command)}" if command else "")
        name, caller = repository_name(repository.root), Caller(progress)
        with start_run("check", goal, name, settings, redactor, caller) as run:
            run.handover("check", branch=current_branch(repository.root))
            before = _fork_point(trusted)
            typed = typed_command(command, start, repository.root)
            result = _proved(run, before, after, typed) if command else _read(run, before, after)
            patch = redactor.redact(_BINARY_BODY.sub("", before.diff(after)))
            gate = asdict(result.gate) if result.gate else {}
            applied = patch if result.outcome == "passed" else None
            run.trace.add(Diff("working tree", patch, applied, gate, result.findings))
            held = [each for each in result.findings if each.severity != "note"]
            if {each.stop for each in held} == {"test_change"} and not tree:
                approved_in = run_that_approved(run, before, after, (each.path for each in held))
                result = replace(result, accept=accept, approved_in=approved_in)
            return run.finish(result)


def _accepting(
    start: Path, base: str | None, command: Sequence[str], flags: Mapping[str, object]
) -> str:
    """The same check, with a change to the tests allowed."""
    again = ["regreen", "check", "--allow", "test_change"]
    again += ["--base", base] if base else []
    again += ["--repo", str(start)] if start != Path() else []
    again += ["--no-sandbox"] if flags.get("no_sandbox") else []
    return shlex.join([*again, "--", *command] if command else again)


def _usual_base(tree: Tree) -> str:
    """With nothing uncommitted, the work to be judged is the branch's."""
    main = None if tree.uncommitted else base_branch(tree.repository)
    is_related = main and tree.commit and merge_base(tree.repository, tree.commit, main)
    return main if main and is_related else "HEAD"


def _fork_point(base: Tree) -> Tree:
    """What the base gained after the branch left it is no part of the patch."""
    repository = base.repository
    with suppress(GitError):  # unrelated or shallow histories have no such point
        point = repository.git("merge-base", base.commit or "", "HEAD").decode().strip()
        return base if point == base.commit else repository.tree(point)
    return base


def _read(run: Run, before: Tree, after: Tree) -> CheckResult:
    reading = read_patch(before, after, run.settings, redactor=run.redactor, mode=Mode.CHANGE)
    passed = "Nothing in the diff weakens a check. No test was run."
    return _result(run, before, reading.findings, _NOTHING if before.id == after.id else passed)


def _proved(run: Run, before: Tree, after: Tree, command: Command) -> CheckResult:
    # Only a check that runs something pays for these.
    from regreen.proof.prover import Base, Prover
    from regreen.workflow import plan_job
    from regreen.workspace import open_workspace

    plan = plan_job(before, None, run.settings, command=command)
    run.step("prove", f"running {command.text} without the patch and with it")
    try:
        with open_workspace(before.repository, run.settings, run.on_command) as workspace:
            prover = Prover(
                workspace, run.settings, run.redactor, on_tests_passed=run.on_tests_passed
            )
            found = prover.run_once(before, plan.command or command, "without the patch")
            proof = prover.prove(Base(before, found), after)
    except Stopped as limit:
        finding = Finding("validation", "", None, str(limit), "ask", "budget")
        findings = [*_read(run, before, after).findings, finding]
        return replace(_result(run, before, findings, ""), gate=Gate())
    was = "red without the patch and green with it" if found.status == "red" else "green"
    passed = f"{command.title} is {was}, and no check was weakened."
    if before.id == after.id:
        passed = f"{_NOTHING} {command.title} is green."
    hints = plan.hints if proof.gate.full == "failed" else ()
    return replace(
        _result(run, before, proof.findings, passed),
        gate=proof.gate,
        runs=found.runs + proof.runs,
        notes=(*proof.notes, *hints),
    )


def _result(run: Run, before: Tree, found: Sequence[Finding], if_passed: str) -> CheckResult:
    findings = tuple(verdict.tidied(found, run.redactor))
    outcome = _OUTCOMES[Findings(findings).status]
    message = if_passed if outcome == "passed" else verdict.described(findings[0])
    return CheckResult(run.id, outcome, message, findings, before.commit)
