"""Turns the failure, the earlier rounds and the user's notes into context items."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from regreen.context import Item, Observation
from regreen.evidence import Command, Evidence
from regreen.frozen import frozen
from regreen.locate.drift import describe_upgrades
from regreen.locate.excerpts import Excerpt
from regreen.proof.specs import Dispute
from regreen.repair.failure_text import failure_text
from regreen.repair.run import Run
from regreen.repo.trees import Tree

_LONGEST_DIFF = 60  # lines of a refused patch that come back


@frozen
class Refusal:
    round: int
    patch: str  # empty if the answer held none
    why: str


def version_of(tree: Tree) -> dict[str, str]:
    """What was read from a tree expires when the work moves on to another."""
    return {"tree": tree.id[:7]}


def policy(name: str, text: str, area: str = "goal") -> Item:
    return Item(name, text, "instructions", "policy", area=area)


def environment_items(run: Run, command: Command) -> list[Item]:
    """Nothing, for a command that is run here and at the root."""
    runtime = run.seen.runtime if run.seen else {}
    facts = [f"Directory: {command.directory}"] * (command.directory != ".")
    facts += [f"CI's {name}: {value}" for name, value in runtime.items()]
    if upgrades := run.seen and describe_upgrades(run.seen):
        facts.append(upgrades)
    item = Item("environment", ". ".join(facts), "state", "runtime", area="goal", layer="task")
    return [replace(item, priority=1)] if facts else []


def dispute_items(dispute: Dispute) -> list[Item]:
    """Two claims of equal authority, which the engine will not choose between."""
    return [
        repository_item(source, claim, "failure", subject=dispute.subject, priority=1)
        for source, claim in dispute.claims.items()
    ]


def failure_item(
    evidence: Evidence, log: str | None, tree: Tree | None, *, short: bool = False
) -> Item:
    first = evidence.failures[0] if evidence.failures else None
    seen = Observation(first.command, first.exit_code) if first and first.command else None
    where = f"log lines {first.lines[0]}-{first.lines[1]}" if log and first else ""
    text = failure_text(evidence, tree, short=short)
    item = Item("failure", text, "tool", "runtime", area="failure", key=True, origin=where)
    return replace(item, observation=seen, kind="excerpt", short_text=evidence.observation)


def kept_items(red: Tree, tree: Tree) -> list[Item]:
    if tree.id == red.id:
        return []
    diff = short_diff(red.diff(tree, 1))
    text = f"This much helped, and is kept: the files are shown with it.\n{diff}"
    item = Item("kept", text, "tool", "runtime", area="history", priority=1)
    return [replace(item, valid_for=version_of(tree))]


def plain_failure_item(evidence: Evidence) -> Item:
    text = evidence.observation
    if evidence.failures and (first := evidence.failures[0]).tests:
        values = first.expected and f"expected {first.expected}, got {first.actual}"
        text = " ".join(f"{first.tests[0]}: {values or first.message}".split())
    return Item("failure", text, "tool", "runtime", area="failure")


def code_item(excerpt: Excerpt) -> Item:
    return document_item("code", excerpt, "code")


def files_shown(admitted: Sequence[str]) -> frozenset[str]:
    ids = (each.partition(":")[2] for each in admitted if each.startswith(("code:", "hunk:")))
    return frozenset(each.rpartition(":")[0] for each in ids)


def spans_shown(admitted: Sequence[str]) -> tuple[tuple[str, int, int], ...]:
    found = filter(None, (re.fullmatch(r"code:(.+):(\d+)-(\d+)", each) for each in admitted))
    return tuple((each[1], int(each[2]), int(each[3])) for each in found)


def refusal_items(refusals: Sequence[Refusal]) -> Iterator[Item]:
    """The latest attempt stands whole, beside the failure; each earlier one takes two lines."""
    if earlier := [_in_two_lines(refusal) for refusal in refusals[:-1]]:
        text, shorter = "\n".join(earlier), "\n".join(earlier[-2:])
        yield Item(
            "earlier attempts",
            text,
            "tool",
            "runtime",
            area="history",
            short_text=shorter,
            priority=1,
        )
    for refusal in refusals[-1:]:
        diff = short_diff(refusal.patch)
        whole = (
            f"{diff}\n\nRefused (attempt {refusal.round}): {refusal.why}" if diff else refusal.why
        )
        yield Item("latest attempt", whole, "tool", "runtime", area="failure", key=True)


def note_items(notes: Sequence[str]) -> Iterator[Item]:
    for number, note in enumerate(notes, start=1):
        earlier = f"note:{number - 1}" if number > 1 else None
        yield Item(f"note:{number}", note, "request", "user", area="goal", supersedes=earlier)


def repository_item(name: str, text: str, area: str, **more: Any) -> Item:
    return Item(name, text, "knowledge", "repository", area=area, **{"kind": "excerpt", **more})


def document_item(label: str, excerpt: Excerpt, area: str) -> Item:
    name = f"{label}:{excerpt.path}:{excerpt.lines[0]}-{excerpt.lines[1]}"
    origin = excerpt.reason.partition(";")[0]
    shorter = excerpt.short_text if excerpt.short_text != excerpt.text else None
    return repository_item(name, excerpt.text, area, origin=origin, short_text=shorter)


def short_diff(patch: str) -> str:
    return "\n".join(_hunks(patch)[:_LONGEST_DIFF])


def _hunks(patch: str) -> list[str]:
    return [line for line in patch.splitlines() if not line.startswith(("diff ", "index ", "--- "))]


def _in_two_lines(refusal: Refusal) -> str:
    added = [line[1:].strip() for line in _hunks(refusal.patch) if line.startswith("+")]
    tried = " | ".join(line.removeprefix("++ b/") for line in added)
    why = " ".join(refusal.why.split()).rpartition("with the patch: ")[2]
    return f"Tried: {tried or 'no patch':.140}\nRefused: {why:.140}"
