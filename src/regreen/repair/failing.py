"""A tree on which the command fails, and what is known so far about why."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

from regreen.locate.baseline import compare_with_base
from regreen.locate.culprit import Culprit, find_culprit
from regreen.proof.online_tests import run_without
from regreen.proof.probes import Probe
from regreen.proof.prover import Prover
from regreen.proof.reverts import taken_back
from regreen.proof.runs import Trial, Trials
from regreen.proof.verdict import Reproduction
from regreen.proposers.protocol import Proposal, Task
from regreen.repair.as_of import Drift
from regreen.repair.attempt import Attempt
from regreen.repair.locate import Suspects, locate, narrowed, record
from regreen.repair.run import Run
from regreen.repo.patch import Patch
from regreen.repo.trees import Tree

_SHARE_FOR_A_SEARCH = 0.4  # of the time and the commands that are left
_SMALL_CHANGE = 20  # lines


@dataclass
class Failing:
    run: Run
    prover: Prover
    tree: Tree
    reproduction: Reproduction
    proposals: tuple[Proposal, ...] = ()  # those that lead here from the red tree
    refused: list[Attempt] = field(default_factory=list)  # on top of this tree
    notes: tuple[str, ...] = ()
    drift: Drift | None = None
    _has_searched: bool = field(default=False, init=False)

    @cached_property
    def suspects(self) -> Suspects:
        """By reading alone, until someone asks for the culprit."""
        suspects = locate(self.run, self.tree, self.reproduction.evidence)
        record(self.run, suspects)
        return suspects

    @cached_property
    def culprit(self) -> Culprit | None:
        """The commit and the lines that broke it. This takes many runs, so it waits until asked."""
        return self._search(to_lines=True)

    def prepare_a_first_attempt(self) -> None:
        """A finding names its own lines, and a small change can be read whole."""
        if self.reproduction.is_static:
            return
        if (self.suspects.culprit or self._search(to_lines=False)) and self.green:
            files = Patch.between(self.tree.repository.tree(self.green), self.tree).files
            if sum(file.added + file.deleted for file in files) > _SMALL_CHANGE:
                _ = self.culprit

    def look_behind(self, patched: Tree) -> None:
        """Whether a patch may take an older commit back depends on where the failure began."""
        repository, commit = self.tree.repository, self.tree.commit
        if commit and not self._has_searched:
            oldest = repository.history(commit, 32 if repository.shallow_file.exists() else 512)[-1]
            if taken_back(self.tree, patched, oldest, is_restore=False):
                self._search(to_lines=False)

    def search_again(self, restored: Tree) -> bool:
        """If undoing the culprit broke other tests, look for an undoing that they survive."""
        if is_wiser := self._probe.learn_from(restored):
            del self.culprit
        return is_wiser

    @cached_property
    def _probe(self) -> Probe:
        return self.prover.probe(self.tree, self.reproduction)

    def _search(self, *, to_lines: bool) -> Culprit | None:
        self._has_searched = True
        run, found = self.run, self.reproduction
        runs = min(run.settings.culprit_runs, self._spare_runs())
        if not runs:
            return None
        run.step("locate", f"looking for the {'change' if to_lines else 'commit'} that broke it")
        is_red, located = self._probe, self.suspects.located
        seconds = run.seconds_left() * _SHARE_FOR_A_SEARCH
        culprit = find_culprit(
            self.tree, run.known_green, is_red, runs, located, to_lines=to_lines, seconds=seconds
        )
        if not run.remote and (standing := compare_with_base(self.tree, is_red)):
            self.notes = (standing.message,)
        if culprit:
            self.suspects = narrowed(locate(run, self.tree, found.evidence, culprit.green), culprit)
            run.decide("culprit", culprit.text.partition("\n")[0], ("culprit",))
            record(run, self.suspects)
        return culprit

    @property
    def green(self) -> str | None:
        """The last commit that was green, or the best guess at it."""
        culprit, baseline = self.suspects.culprit, self.suspects.baseline
        if culprit and culprit.commit:
            return culprit.green or f"{culprit.commit}^"
        return baseline.commit if baseline else None

    @property
    def task(self) -> Task:
        found, baseline = self.reproduction, self.suspects.baseline
        trials = Trials(self.prover.cache, found.command)

        def lines_run(paths: Sequence[str]) -> dict[str, set[int]]:
            from regreen.proof.behaviour import lines

            return lines.lines_run(trials, self.tree, found.failing, paths)

        return Task(
            self.tree,
            self.prover.workspace,
            found.command,
            found.evidence,
            self.suspects.located.candidates,
            is_static=found.is_static,
            culprit=lambda: self.culprit,
            run=self._trial_on,
            baseline=self.tree.repository.tree(baseline.commit) if baseline else None,
            located=self.suspects.located,
            spare_runs=self._spare_runs,
            failing_tests_pass=lambda tree: self._probe(tree, "try a small edit") is False,
            lines_run=lines_run,
            seen=self.run.seen,
        )

    def after(self, attempt: Attempt, remaining: Reproduction) -> "Failing":
        return Failing(
            self.run, self.prover, attempt.tree, remaining, attempt.proposals, drift=self.drift
        )

    def _trial_on(self, tree: Tree) -> Trial:
        found = self.reproduction
        trials = Trials(self.prover.cache, found.command)
        if found.is_partial and tree.id == self.tree.id:  # a repeat has shown the failure already
            return trials.run(tree, "see the failure", only=found.failing, turn=1)
        return run_without(trials, self.tree, found, tree)

    def _spare_runs(self) -> int:
        if self.drift:  # there is no fault in the code to search for
            return 0
        run = self.run
        by_time = run.seconds_left() / max(self.reproduction.seconds, 0.01)
        by_count = run.settings.max_commands - run.spent.commands
        return int(min(by_time, by_count) * _SHARE_FOR_A_SEARCH)
