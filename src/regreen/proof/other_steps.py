"""The job's other steps. `fixed` means that they pass too, unless this machine is at fault."""

from collections.abc import Sequence
from dataclasses import replace

from regreen.evidence import Finding, left_to_ci
from regreen.frozen import frozen
from regreen.proof.reproduce import observed
from regreen.proof.runners.report import newly_failing
from regreen.proof.runs import Trial, Trials
from regreen.proof.same_failure import causes, is_same
from regreen.proof.verdict import Findings
from regreen.repo.trees import Tree
from regreen.workflow import JobCheck

_CANNOT_START = (126, 127)


@frozen
class OtherSteps:
    trials: Trials
    red: Tree
    green: str | None  # the last green commit
    required: Sequence[str]  # commands that the settings say every patch must pass

    def judge(self, full: Trial, checks: Sequence[JobCheck]) -> Findings:
        found = Findings()
        for index, trial in enumerate(full.others):
            if not trial.is_green:
                found += self._judge(index, trial)
        listed = [
            left_to_ci(f"the step `{check.name}`", check.reason or "it has no command")
            for check in checks
            if not check.command
        ]
        return found + Findings(notes=tuple(listed))

    def _judge(self, index: int, trial: Trial) -> Findings:
        name = f"{trial.command.title}"
        before = self.trials.job(self.red, "without the patch", even_if_red=True).others[index]
        red = Findings(red_steps=(observed(trial, None),))
        if before.is_green or newly_failing(before.report, trial.report):
            message = f"with the patch, {name} fails: {trial.said}"
            return red + Findings((Finding("validation", "", None, message),))
        if excuse := self._why_only_here(index, trial, before):
            if trial.command.text not in self.required:
                return Findings(notes=(left_to_ci(name, f"{excuse}: {trial.said}"),))
            message = f"the settings require {name}, but {excuse}: {trial.said}"
            return Findings(
                (Finding("validation", "", None, message, "ask", "validation_incomplete"),)
            )
        message = f"the job would stay red, at {name}: {trial.said}"
        finding = Finding("validation", "", None, message, "blocker", "validation_incomplete")
        return replace(red, findings=(finding,), helped=True)

    def _why_only_here(self, index: int, trial: Trial, before: Trial) -> str | None:
        if cannot_run(trial):
            return "it cannot run here"
        if self.trials.others[index].passed_in_ci and nothing_new(trial, before):
            return "it passed in CI, and fails here without the patch too"
        if self.green is None:
            return None
        green = self.red.repository.tree(self.green)
        then = self.trials.job(green, "on the last green commit")
        if (
            then.is_green
            and not then.others[index].is_green
            and nothing_new(trial, then.others[index])
        ):
            return "it fails here on the last green commit too"
        return None


def cannot_run(trial: Trial) -> bool:
    is_missing = bool(trial.blocked) or trial.exit_code in _CANNOT_START
    return is_missing or trial.evidence.category == "infra"


def nothing_new(trial: Trial, before: Trial) -> bool:
    if trial.report.having("failed") and before.report.cases:
        return trial.report.ids("failed") <= before.report.ids("failed")
    old, new = causes(before.evidence), causes(trial.evidence)
    is_more = sum(failure.count for failure in new) > sum(failure.count for failure in old)
    return not is_more and all(any(is_same(one, other) for other in old) for one in new)
