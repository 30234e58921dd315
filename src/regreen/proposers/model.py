"""A model as proposer: one call, one typed action, checked against the pinned tree."""

import re
from collections.abc import Callable
from dataclasses import replace

from regreen.context import Package
from regreen.ecosystems.roles import is_test_path
from regreen.errors import InputError
from regreen.evidence import Stop
from regreen.frozen import frozen
from regreen.proposers.actions import Edit, Question, Rename, RepairAction, is_quoted, parse_action
from regreen.proposers.chat import Reply
from regreen.proposers.edits import EditMissed, Source, replace_all, replace_lines, replace_text
from regreen.proposers.protocol import Answer, Briefing, Miss, Proposal, Task
from regreen.repo.trees import Tree
from regreen.source.index import index_of
from regreen.source.symbols import definitions, find_definitions

_FENCED = re.compile(r"^```[^\n]*\n(.*?)(?:^```|\Z)", re.MULTILINE | re.DOTALL)
_DRAWS = 5  # a small model often hands the function back unchanged, and asking again is cheap
UNUSABLE = {
    "truncated": "The answer was cut off at the output limit, so none of it was used. Be brief.",
    "failed": "The answer broke off at the provider, so none of it was used.",
    "refused": "The model declined to answer.",
}


@frozen
class ModelProposer:
    ask: Callable[[Package], Reply]
    redact: Callable[[str], str]
    small: bool

    def __call__(self, task: Task, briefing: Briefing, /) -> Answer:
        for _ in range(_DRAWS if self.small else 1):
            answer = self._answer(task, briefing)
            if not isinstance(answer, Miss):
                break
        return answer

    def _answer(self, task: Task, briefing: Briefing) -> Answer:
        reply = self.ask(briefing.package)
        if reply.ending != "complete":
            return Miss(UNUSABLE[reply.ending])
        if self.small:
            rewrites = _rewrites(reply.text, task.red, briefing)
            return self._edit(task.red, briefing, RepairAction.model_construct(edits=rewrites))
        action = parse_action(reply.text, RepairAction)
        if isinstance(action, Miss):
            return action
        asked = _stop(action.ask, task) if action.ask else None
        if isinstance(asked, Miss) or not (action.edits or action.renames):
            return asked or tuple(action.look)
        return with_question(self._edit(task.red, briefing, action), asked)

    def _edit(self, red: Tree, briefing: Briefing, action: RepairAction) -> Proposal | Miss:
        files: dict[str, bytes] = {}
        try:
            for edit in action.edits:
                path = edit.path.removeprefix("./")
                if path in red.entries and path not in briefing.files:
                    raise EditMissed(f"{path} was not shown to you: look at it before editing it.")
                content = files.get(path, red.read(path))
                seen = _lines_seen(briefing, path, red.read(path) or b"", content or b"")
                files[path] = self._edited(path, content, edit, seen)
            for rename in action.renames:
                files |= self._renamed(red.with_files(files), rename)
            patch = red.diff(red.with_files(files))
        except (EditMissed, InputError) as missed:
            return Miss(str(missed))
        if not patch:
            return Miss("The answer changes nothing in the code that was shown.")
        return Proposal("model", patch, " ".join(action.summary.split())[:300])

    def _renamed(self, tree: Tree, rename: Rename) -> dict[str, bytes]:
        index, word = index_of(tree), rf"(?<!\w){rename.old}(?!\w)"
        holders = index.search([rename.old], rename.paths or index.code_files())[rename.old]
        sources = (
            Source.of(p, content, self.redact) for p, content in tree.read_many(holders).items()
        )
        users = [source for source in sources if re.search(word, "\n".join(source.shown))]
        if not users:
            raise EditMissed(f"No file uses the name {rename.old}.")
        return {source.path: replace_all(source, word, rename.new) for source in users}

    def _edited(self, path: str, content: bytes | None, edit: Edit, seen: set[int]) -> bytes:
        if content is None:
            if edit.search or edit.definition:
                raise EditMissed(f"There is no file {path}.")
            return edit.replace.encode(errors="replace")
        source = Source.of(path, content, self.redact)
        if edit.all and edit.search:
            return replace_all(source, re.escape(edit.search), edit.replace)
        if not edit.definition:
            return replace_text(source, edit.search, edit.replace, seen)
        found = find_definitions(path, content, edit.definition)
        if len(found) != 1:
            listed = found or definitions(path, content)
            known = ", ".join(f"{each.qualified} (line {each.lines[0]})" for each in listed[:20])
            raise EditMissed(f"{path} has {len(found)} definitions {edit.definition}: {known}.")
        return replace_lines(source, found[0].lines, edit.replace)


def _lines_seen(briefing: Briefing, path: str, shown: bytes, now: bytes) -> set[int]:
    """With room for as far as the earlier edits to that file may have moved them."""
    moved = abs(now.count(b"\n") - shown.count(b"\n"))
    spans = ((first, last) for each, first, last in briefing.spans if each == path)
    return {line for first, last in spans for line in range(first - moved, last + moved + 1)}


def with_question(answer: Proposal | Miss, asked: Stop | Miss | None) -> Proposal | Miss:
    """A patch that comes with a question is one of its answers."""
    if isinstance(answer, Proposal) and isinstance(asked, Stop):
        return replace(answer, needs=asked.reason, question=asked.message)
    return answer


def question_in(text: str, task: Task) -> Stop | Miss | None:
    action = parse_action(text, RepairAction)
    return None if isinstance(action, Miss) or not action.ask else _stop(action.ask, task)


def _stop(asked: Question, task: Task) -> Stop | Miss:
    """A conflict counts only with a true quote from each side."""

    def text_of(source: str) -> str:
        content = task.red.read(source) or b""
        return task.evidence.brief if source == "log" else content.decode(errors="replace")

    true = [quote for quote in asked.quotes if is_quoted(quote.text, text_of(quote.source))]
    if asked.reason.endswith("_conflict") and len({quote.text for quote in true}) < 2:
        absent = [f'"{q.text}" is not in {q.source}.' for q in asked.quotes if q not in true]
        rule = "A conflict needs an exact quote from each side: from a file, or the first failure."
        return Miss(" ".join([rule, *absent]))
    quoted = [f'- {quote.source}: "{" ".join(quote.text.split())}"' for quote in true]
    return Stop(asked.reason, "\n".join([asked.question, *quoted]))


def _rewrites(text: str, red: Tree, briefing: Briefing) -> list[Edit]:
    """A small model answers in plain code: each function in it replaces its one namesake."""
    code = next(iter(_FENCED.findall(text)), text)
    lines, edits = code.split("\n"), []
    for path in sorted(path for path in briefing.files if not is_test_path(path)):
        content = red.read(path) or b""
        for new in definitions(path, code):
            if new.kind in ("function", "method") and find_definitions(
                path, content, new.qualified
            ):
                body = "\n".join(lines[new.lines[0] - 1 : new.lines[1]])
                edits.append(Edit(path=path, definition=new.qualified, replace=body))
    names = [edit.definition for edit in edits]
    return [edit for edit in edits if names.count(edit.definition) == 1]
