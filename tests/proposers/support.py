"""A real red command as a proposer's task."""

from contextlib import contextmanager

from regreen.evidence import Command
from regreen.locate.rank import rank_files
from regreen.proof.behaviour.lines import lines_run
from regreen.proof.runs import RunCache, Trials
from regreen.proposers import fixers
from regreen.proposers.protocol import Task
from regreen.redact import Redactor
from regreen.repo.repository import open_repository
from regreen.settings import Settings
from regreen.workspace import open_workspace


@contextmanager
def red_task(project, files, script, green=None, **settings):
    """`green` holds the files of an earlier commit."""
    earlier = project.commit(green) if green else None
    project.commit(files)
    command = Command(("sh", "-ec", script), script=script)
    with (
        open_repository(project.path) as repository,
        open_workspace(repository, Settings(**settings)) as workspace,
    ):
        red, baseline = repository.tree("HEAD"), earlier and repository.tree(earlier)
        trials = Trials(RunCache(workspace, Redactor(), lambda _: None), command)
        failed = trials.run(red, "reproduce")
        assert not failed.is_green
        located = rank_files(red, failed.evidence, baseline)
        yield Task(
            *(red, workspace, command, failed.evidence, located.candidates),
            is_static=failed.evidence.category != "test",
            culprit=lambda: None,
            run=lambda tree: trials.run(tree, "try"),
            baseline=baseline,
            located=located,
            lines_run=lambda paths: lines_run(trials, red, (), paths),
            spare_runs=lambda: 50,
        )


def outcome(task, proposal, green=True):
    """The files that a proposal changes, after checking how the command ends with it."""
    patched = task.red.apply(proposal.patch) if proposal else task.red
    after = task.run(patched)
    assert after.is_green == green, after.output.read_text()
    return {change.path: change.after.decode() for change in task.red.changes(patched)}


def fix(project, files, script, green=True, *, by=fixers.propose, before=None, **settings):
    with red_task(project, files, script, before, **settings) as task:
        proposal = by(task)
        assert not (proposal and proposal.needs)
        return outcome(task, proposal, green)


def offer(project, files, script, *, by=fixers.propose_unsafe, before=None, **settings):
    """The same for an option, which the safe fixers must not have taken unasked."""
    with red_task(project, files, script, before, **settings) as task:
        safe = fixers.propose(task)
        assert safe is None or not task.run(task.red.apply(safe.patch)).is_green
        proposal = by(task)
        assert proposal and proposal.needs
        return outcome(task, proposal)
