"""The packet that a run leaves, and what a resumed run takes from it."""

import sys
from dataclasses import dataclass

from regreen.context import Handoff, Item, load_handoff
from regreen.pipeline.collect import Case
from regreen.pipeline.result import FixResult
from regreen.proposers.protocol import Proposal
from regreen.repo.trees import Tree
from regreen.trace import Decision

_OBJECTIVE = "Turn the red command green"
_ENVIRONMENT = {"platform": sys.platform}


@dataclass(frozen=True)
class Packet:
    handoff: str
    proposal: Proposal | None  # the one that a person was asked about


def leave(case: Case, red: Tree, result: FixResult) -> None:
    decisions = case.recorder.run.load().all(Decision)
    refusals = [f"Refused: {each.why:.200}" for each in decisions if each.what == "refused"]
    asked = Item(
        "asked", result.message, "tool", "runtime", area="history", origin="why it stopped"
    )
    paths = [each.path for each in result.candidates[:10] if each.path in red.entries]
    packet = Handoff(
        _objective(case),
        "Follow the user's answer, and propose a patch.",
        acceptance=("the gate passes",),
        observations=(asked,),
        changes=tuple(refusals[-3:]),
        files={path: red.entries[path].blob for path in paths},
        environment=_ENVIRONMENT,
    )
    proposal = None
    if result.patch:
        origin = "restore" if result.reverts else result.proposers[-1]
        proposal = Proposal(origin, result.patch, "", result.reverts)
    case.recorder.handover("handoff", handoff=packet.to_json(), proposal=proposal)


def carried_items(packet: Packet, case: Case, red: Tree) -> list[Item]:
    """Refuses a packet whose files, machine or task have changed since."""
    files = {path: entry.blob for path, entry in red.entries.items()}
    objective = _objective(case)
    handoff = load_handoff(
        packet.handoff, objective=objective, files=files, environment=_ENVIRONMENT
    )
    return handoff.items("history")


def _objective(case: Case) -> str:
    return str(case.recorder.safe(f"{_OBJECTIVE}: {' '.join(case.request.command)}"))
