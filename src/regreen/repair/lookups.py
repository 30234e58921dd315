"""A model's requests to see more: pinned, confined to the repository and the log, recorded."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, field, replace

from regreen.context import Item, count_tokens
from regreen.errors import InputError
from regreen.frozen import frozen
from regreen.locate.changes import file_diff
from regreen.locate.excerpts import list_directory, read_range, search_symbols, search_text
from regreen.proposers.protocol import LookUp
from regreen.repair.locate import Suspects
from regreen.repair.prompt import code_item, version_of
from regreen.repair.run import Run
from regreen.repair.session import RecordedSession
from regreen.repair.stored_logs import stored_lines
from regreen.repo.trees import Tree

_MOST_LINES = 200


@frozen
class Lookups:
    """All that a model can reach."""

    run: Run
    tree: Tree | None
    suspects: Suspects | None
    log: str | None
    attempts: Mapping[str, str] = field(default_factory=dict)  # their logs, by number

    def fetch(self, asked: Sequence[LookUp], session: RecordedSession) -> None:
        """A refused look-up comes back as an item that says why."""
        run = self.run
        for lookup in asked:
            run.on_read()
            try:
                found, policy = self._read(lookup), "allowed"
            except InputError as error:
                found, policy = [_answer(lookup, f"Refused: {error}")], f"refused: {error}"
            text = "\n".join(item.text for item in found)
            arguments = asdict(lookup) | {"tokens": count_tokens(text)}
            run.tool("look", arguments, text, policy=run.safe(policy))
            # The newest request is the last to be cut.
            rank, version = 10 + run.spent.reads, version_of(self.tree) if self.tree else {}
            items = [
                replace(item, priority=rank, valid_for=version, short_text=None) for item in found
            ]
            session.answer(_name(lookup), items)

    def _read(self, lookup: LookUp) -> list[Item]:
        if not lookup.reason.strip():
            raise InputError("give a reason for the look-up")
        if lookup.kind == "log":
            return [_answer(lookup, self._log_slice(lookup))]
        if self.tree is None or self.suspects is None:
            raise InputError("there is no repository, only the log")
        target = lookup.target.removeprefix("./")
        match lookup.kind:
            case "file":
                return [code_item(read_range(self.tree, target, _clamped(lookup.lines)))]
            case "directory":
                names = list_directory(self.tree, target)
                return [_answer(lookup, "\n".join(names[:_MOST_LINES]))]
            case "search":
                near = [each.path for each in self.suspects.located.candidates]
                hits = search_text(self.tree, lookup.target, near)
                return [code_item(hit) for hit in hits] or [_answer(lookup, "Not found.")]
            case "symbol":
                near = [each.path for each in self.suspects.located.candidates]
                hits = search_symbols(self.tree, target, near)
                return [code_item(hit) for hit in hits] or [_answer(lookup, "Not found.")]
        if self.suspects.baseline is None:
            raise InputError("no earlier commit is known to compare with")
        green = self.tree.repository.tree(self.suspects.baseline.commit)
        return [_answer(lookup, file_diff(green, self.tree, target) or "No change.")]

    def _log_slice(self, lookup: LookUp) -> str:
        number = "".join(filter(str.isdigit, lookup.target))
        log = self.attempts.get(number) if number else self.log
        if log is None:
            raise InputError(f"attempt {number} left no log" if number else "there is no log")
        first, last = _clamped(lookup.lines)
        lines = stored_lines(self.run.store, self.run.id, log, first, last)
        numbered = (f"{number}: {line:.400}" for number, line in enumerate(lines, start=first))
        return "\n".join(numbered) or "The log ends before that line."


def _clamped(lines: tuple[int, int] | None) -> tuple[int, int]:
    first, last = sorted(lines or (1, _MOST_LINES))
    first = max(first, 1)
    return first, min(max(last, first), first + _MOST_LINES - 1)


def _name(lookup: LookUp) -> str:
    span = "-".join(map(str, lookup.lines or ()))
    return ":".join(filter(None, [lookup.kind, lookup.target[:200], span]))


def _answer(lookup: LookUp, text: str) -> Item:
    name = f"asked:{_name(lookup)}"
    return Item(name, text, "tool", "repository", area="code", kind="excerpt")
