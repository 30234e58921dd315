"""The packet that a run leaves, and what a resumed run takes from it."""

import sys
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from regreen.context import Handoff, Item
from regreen.context.loading import parse_json, validated
from regreen.errors import InputError
from regreen.evidence import StopReason
from regreen.frozen import frozen
from regreen.git import GitError
from regreen.proposers.protocol import Proposal
from regreen.repair.attempt import Attempt
from regreen.repair.result import FixResult, Option
from regreen.repair.run import Run
from regreen.repo.trees import Tree
from regreen.trace import Decision

_ENVIRONMENT = {"platform": sys.platform}


class Outdated(InputError):
    """What has changed since the run that was to be resumed."""


@frozen
class Packet:
    handoff: str
    patch: str | None
    proposals: tuple[Proposal, ...]  # who had a part in it; their own patches are left out
    options: tuple[Option, ...] = ()
    approved: tuple[StopReason, ...] = ()  # for `patch` alone
    green: str | None = None  # where the search for the culprit ended
    is_chosen: bool = False

    def choosing(self, number: int) -> "Packet":
        if not 1 <= number <= len(self.options):
            last = len(self.options)
            offered = {0: "no options", 1: "only option 1"}.get(last, f"options 1 to {last}")
            raise InputError(f"there is no option {number}: the run offers {offered}")
        option = self.options[number - 1]
        is_known = option.patch == self.patch
        proposals = self.proposals if is_known else (_proposal_of(option),)
        approved = (*(self.approved if is_known else ()), option.approves)
        if option.proposer in ("search", "remedy"):  # its label spells out all that it takes back
            approved += ("undoes_change",)
        return replace(
            self, patch=option.patch, proposals=proposals, approved=approved, is_chosen=True
        )


@frozen
class Carried:
    items: Sequence[Item] = ()
    tree: Tree | None = None  # the earlier patch, applied
    proposals: tuple[Proposal, ...] = ()
    approved: tuple[StopReason, ...] = ()
    green: str | None = None
    is_chosen: bool = False


def leave(run: Run, red: Tree, result: FixResult, best: Attempt | None = None) -> None:
    decisions = run.trace.load().all(Decision)
    refusals = [f"Refused: {each.why:.200}" for each in decisions if each.what == "refused"]
    ending = Item("ending", result.message, "tool", "runtime", area="history", origin="earlier run")
    paths = [each.path for each in result.candidates[:10] if each.path in red.entries]
    handoff = Handoff(
        _objective(run),
        "Follow the user's answer, and propose a patch.",
        acceptance=("the gate passes",),
        observations=(replace(ending, text=run.safe(ending.text)),),
        changes=tuple(refusals[-3:]),
        files={path: red.entries[path].blob for path in paths},
        environment=_ENVIRONMENT,
    )
    authors = [replace(each, patch="", shown=()) for each in best.proposals] if best else []
    is_the_best = best is not None and best.patch == result.patch
    if result.options and not is_the_best:
        authors = [_proposal_of(result.options[0])]
    run.handover(
        "handoff",
        handoff=handoff.to_json(),
        patch=result.patch,
        proposals=authors,
        options=result.options,
        approved=best.approved if best and is_the_best else (),
        green=best and best.base.green,
    )


def take_up(packet: Packet, run: Run, red: Tree) -> Carried:
    """Refuses a packet whose files or machine have changed. Another command starts afresh."""
    handoff = validated(Handoff, parse_json(packet.handoff, "the handoff"), "handoff")
    if handoff.objective != _objective(run) and not packet.is_chosen:
        return Carried()
    files = {path: entry.blob for path, entry in red.entries.items()}
    if changed := handoff.mismatches(_objective(run), files, _ENVIRONMENT):
        raise Outdated(", ".join(changed[:5]))
    items = handoff.items("history")
    with suppress(GitError):  # it was stored with a secret masked, so it is sought again
        if packet.patch:
            tree, proposals = red.apply(packet.patch), packet.proposals
            return Carried(items, tree, proposals, packet.approved, packet.green, packet.is_chosen)
    if packet.is_chosen:
        raise InputError("that option's patch no longer applies: start a new run")
    return Carried(items)


def _proposal_of(option: Option) -> Proposal:
    return Proposal(option.proposer, "", option.label, option.reverts, option.approves)


def _objective(run: Run) -> str:
    command = " ".join(run.request.command)
    return run.redactor.redact(f"Turn the red command green: {command}")
