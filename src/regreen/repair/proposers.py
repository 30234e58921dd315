"""Who may offer a patch, in the order in which they are asked."""

import re
from collections.abc import Callable, Iterable, Iterator

from regreen.frozen import frozen
from regreen.proposers import fixers, names, packages
from regreen.proposers.protocol import Proposal, Task
from regreen.proposers.restore import restore
from regreen.repair.failing import Failing
from regreen.repair.locate import paths_of
from regreen.repair.rounds import Rounds
from regreen.source.intent import commits_since

_MOST_RESTORES = 3
_CRASH = re.compile(r"\(caused by (?:Name|Attribute|UnboundLocal|Import|ModuleNotFound)Error")


@frozen
class Proposer:
    # Read lazily: each proposal is proved before the next one is asked for.
    proposals: Callable[[Failing], Iterable[Proposal]]
    is_mechanical: bool = False  # cheap and sure, so it also finishes other proposers' patches
    only_asks: bool = False  # all its patches are options for a person


def in_order(rounds: Rounds) -> list[Proposer]:
    return [
        Proposer(_once(fixers.propose), is_mechanical=True),
        Proposer(_once(names.propose), is_mechanical=True),
        Proposer(rounds.proposals),
        Proposer(_once(packages.declare)),
        *([] if rounds.author else [Proposer(_restores)]),
        Proposer(_held_back, only_asks=True),
        Proposer(_expectations, only_asks=True),
        Proposer(_once(fixers.propose_unsafe), only_asks=True),
        Proposer(_small_edits, only_asks=True),
    ]


def _restores(failing: Failing) -> Iterator[Proposal]:
    for _ in range(_MOST_RESTORES):
        if not (proposal := restore(failing.task)):
            return
        yield proposal
        if not failing.search_again(failing.tree.apply(proposal.patch)):
            return


def _held_back(failing: Failing) -> list[Proposal]:
    if (drift := failing.drift) is None:
        return _once(packages.hold_back)(failing)
    return _once(lambda task: packages.hold_as_before(task, drift.upgrades, drift.passes))(failing)


def _small_edits(failing: Failing) -> list[Proposal]:
    from regreen.proposers import search

    return _once(search.propose)(failing)


def _expectations(failing: Failing) -> list[Proposal]:
    """An expectation goes stale through a change, but never through a refactor or a crash."""
    from regreen.proposers.expectations import update_expectations

    culprit, tree = failing.suspects.culprit, failing.tree
    failures = failing.reproduction.evidence.failures
    if failing.green is None or any(_CRASH.search(each.message) for each in failures):
        return []
    paths = [hunk.path for hunk in culprit.hunks] if culprit else []
    commits = commits_since(
        failing.green, tree, paths or paths_of(failing.suspects.located.candidates)
    )
    if (promises := [c.keeps_behaviour and not c.has_tests for c in commits]) and all(promises):
        return []
    return _once(update_expectations)(failing)


def _once(propose: Callable[[Task], Proposal | None]) -> Callable[[Failing], list[Proposal]]:
    return lambda failing: list(filter(None, [propose(failing.task)]))
