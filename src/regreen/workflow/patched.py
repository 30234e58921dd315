"""A step as a patch to its own workflow has it."""

from dataclasses import replace
from difflib import SequenceMatcher

from regreen.ecosystems.roles import is_workflow
from regreen.evidence import Command
from regreen.repo.trees import Tree
from regreen.workflow import scripts
from regreen.workflow.find import job_of, same_job, workflows_of
from regreen.workflow.job import JobStep, setup_of


def as_patched(tree: Tree, command: Command) -> Command:
    """Set-up never comes from a patch, so set-up steps that it changes run as part of the check.

    A step that the patch removes or turns off still runs as it was.
    """
    step = command.step
    before = job_of(tree, step) if step and step.tree != tree.id else None
    if step is None or before is None or _workflow_files(before.tree) == _workflow_files(tree):
        return command
    after = same_job(workflows_of(tree), step)
    if after is None:
        return command
    after = replace(after, held=step.held)
    places = _places(before.steps, after.steps)
    if (index := places.get(step.index)) is None or after.steps[index].skipped:
        return command
    old, new = before.steps[step.index].command, after.steps[index].command
    if old is None or new is None:
        return command
    unchanged = [_content(before.steps[at]) for at in setup_of(before, step.index)]
    earlier = (after.steps[at] for at in setup_of(after, index))
    changed = [each.command for each in earlier if each.command and _content(each) not in unchanged]
    return scripts.in_sequence(changed, _rebased(command, old, new))


def _workflow_files(tree: Tree) -> dict[str, str]:
    paths = (p for p in tree.entries if is_workflow(p) or p.endswith((".yml", ".yaml")))
    return {path: tree.entries[path].blob for path in paths}


def _content(step: JobStep) -> str:
    return repr(replace(step.command, step=None)) if step.command else step.action


def _places(before: tuple[JobStep, ...], after: tuple[JobStep, ...]) -> dict[int, int]:
    """Where each step has gone. Changed ones pair up from the end, as additions come first."""
    old, new = ([step.script or step.action for step in steps] for steps in (before, after))
    places: dict[int, int] = {}
    for _, start, end, new_start, new_end in SequenceMatcher(None, old, new, False).get_opcodes():
        ends = reversed(range(start, end)), reversed(range(new_start, new_end))
        places.update(zip(*ends, strict=False))
    return places


def _rebased(command: Command, old: Command, new: Command) -> Command:
    """`command` is `old`, perhaps narrowed or with hooks added."""
    env = {name: value for name, value in command.env.items() if value != old.env.get(name)}
    for name, value in new.env.items():
        env[name] = (
            env[name].replace(old.env[name], value)
            if name in env and old.env.get(name)
            else env.get(name, value)
        )
    words = command if old.argv == new.argv else new
    return replace(command, argv=words.argv, script=words.script, directory=new.directory, env=env)
