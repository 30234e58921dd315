"""A command that runs out of time is red only if one of its tests does not end by itself."""

from dataclasses import replace

from regreen.errors import InputError
from regreen.evidence import Evidence
from regreen.proof.runners.stacks import started_by
from regreen.proof.runs import Trial, Trials
from regreen.proof.same_failure import among, causes
from regreen.repo.trees import Tree
from regreen.source.index import index_of


def confirmed(trials: Trials, tree: Tree, whole: Trial) -> Trial:
    """The run that names the test. It costs, from here on, what that test alone is given."""
    traced = whole
    runners = started_by(whole.command, index_of(tree).text)
    wanted = {each.name: each.value for r in runners if r.stack for each in r.stack.needs}
    if wanted and not whole.report.hung:
        env = whole.command.env
        more = {name: f"{value} {env.get(name, '')}".strip() for name, value in wanted.items()}
        command = replace(whole.command, env=env | more)
        traced = trials.run(tree, "find where it hangs", command=command)
    if hung := traced.report.hung:
        alone = trials.run(tree, "the hanging test alone", only=hung)
        if alone.report.hung:
            return replace(traced, command=whole.command, seconds=alone.seconds)
    log = f": regreen runs log last {whole.log[:8]}" if whole.log else ""
    raise InputError(
        f"{whole.command.title} was ended after {whole.seconds:.0f} s, and no test was found to "
        f"hang: raise --timeout, or see how far it got{log}"
    )


def is_as_logged(trial: Trial, seen: Evidence) -> bool:
    """CI's log has other words for it, and may not name the test."""
    logged = [test for failure in causes(seen) for test in failure.tests]
    names = [case.name for case in trial.report.hung if case.name]
    is_unfinished = seen.category == "test" and not (seen.counts and seen.counts.failed)
    return bool(trial.report.hung and (among(names, logged) if names and logged else is_unfinished))
