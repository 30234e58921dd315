"""The part of locating that runs the command: which commit, and which of its lines."""

from regreen.locate.baseline import compare_with_base
from regreen.locate.culprit import find_culprit
from regreen.proof.reproduce import Reproduction, red_probe
from regreen.repair.judge import Judge
from regreen.repair.locate import Suspects, locate, narrowed
from regreen.repo.trees import Tree

_SHARE = 0.4  # of the time and the commands that are left


def with_culprit(
    judge: Judge, tree: Tree, reproduction: Reproduction, suspects: Suspects
) -> tuple[Suspects, tuple[str, ...]]:
    """The suspects with its culprit, and what to say if the failure came with the base branch."""
    case, meter = judge.case, judge.meter
    by_time = meter.seconds_left() / max(reproduction.seconds, 0.01)
    by_count = case.settings.max_commands - meter.spent.commands
    runs = min(case.settings.culprit_runs, int(min(by_time, by_count) * _SHARE))
    if reproduction.status != "red" or not runs:
        return suspects, ()
    case.recorder.step("locate", "looking for the change that broke it")
    is_red = red_probe(judge.workspace, reproduction, redactor=case.recorder.redactor)
    culprit = find_culprit(tree, case.known_green, is_red, runs, suspects.located)
    standing = None if case.remote else compare_with_base(tree, is_red)
    if culprit:
        suspects = narrowed(locate(case, tree, reproduction.evidence, culprit.green), culprit)
        case.recorder.decide("culprit", culprit.text.partition("\n")[0], ("culprit",))
    return suspects, (standing.message,) if standing else ()
