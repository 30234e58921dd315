"""The part of locating that runs the command: which commit, and which of its lines."""

from regreen import repo
from regreen.pipeline.judge import Judge
from regreen.pipeline.locate import Scene, locate, narrowed
from regreen.proof.reproduction import Reproduction, red_probe
from regreen.repo.trees import Tree

_SHARE = 0.4  # of the time and the commands that are left


def find_culprit(
    judge: Judge, tree: Tree, reproduction: Reproduction, scene: Scene
) -> tuple[Scene, tuple[str, ...]]:
    """The scene with its culprit, and what to say if the failure came with the base branch."""
    case, meter = judge.case, judge.meter
    by_time = meter.seconds_left() / max(reproduction.seconds, 0.01)
    by_count = case.settings.max_commands - meter.spent.commands
    runs = min(case.settings.culprit_runs, int(min(by_time, by_count) * _SHARE))
    if reproduction.status != "red" or not runs:
        return scene, ()
    case.recorder.step("locate", "looking for the change that broke it")
    is_red = red_probe(judge.workspace, reproduction, redactor=case.recorder.redactor)
    culprit = repo.find_culprit(tree, case.known_green, is_red, runs, scene.located)
    standing = None if case.remote else repo.compare_with_base(tree, is_red)
    if culprit:
        scene = narrowed(locate(case, tree, reproduction.evidence, culprit.green), culprit)
        case.recorder.decide("culprit", culprit.text.partition("\n")[0], ("culprit",))
    return scene, (standing.message,) if standing else ()
