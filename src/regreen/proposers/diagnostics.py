"""What a red command says of each line, and the tree with remedies applied to those lines."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace

from regreen.ecosystems.fixer import apart, replaced
from regreen.ecosystems.remedy import Diagnostic, Fix, Remedy, Source
from regreen.ecosystems.roles import is_lock_file, is_manifest
from regreen.frozen import frozen
from regreen.proposers.protocol import Printed, Task, Trial
from regreen.repo.trees import Tree
from regreen.source.index import index_of
from regreen.source.symbols import syntax_tree
from regreen.text import without_escapes

_OUTPUT_BYTES = 16 << 20
_BOM = "\ufeff".encode()
_MAX_DIAGNOSTICS, _MAX_LINE = 2000, 2000
_PATH = r"(?P<path>[^\s:(][^:(\n]*)"
# Each is tried on a line, with the next three after it.
_SHAPES = [
    re.compile(shape)
    for shape in (
        r" +(?P<line>\d+):(?P<column>\d+) +(?P<rest>.+)",  # under its file's name
        rf"(?P<rest>\S.*)\n *--> {_PATH}:(?P<line>\d+):(?P<column>\d+)",
        rf" *{_PATH}:(?P<line>\d+) (?:in|at) .*:\n\s+(?P<rest>.+)",
        rf"(?:\[\w+\])? *{_PATH}[:(]\[?(?P<line>\d+)(?:[:,](?P<column>\d+))?[)\]]?:?(?: -)? +"
        r"(?P<rest>.+(?:(?:\n.*\n *\^)?\n +symbol: .*)?)",
        r"::\w+ .*?file=(?P<path>[^,\n]+),line=(?P<line>\d+)(?:,col=(?P<column>\d+))?.*?::"
        r"(?:\S+:\d+:\d+: )?(?P<rest>.+)",
    )
]
_PLACE = re.compile(r"[:(=]\[?\d")  # every shape has one in its first two lines
_SEVERITY = re.compile(r"(error|warning|note)\b:? *")
_CODE = re.compile(r"^\[?([A-Z]{1,5}\d{3,4})\b|(?:  | \[| \()([a-z@][\w/@-]+)[\])]?$")


@frozen
class Step:
    """A tree, and how it came from the red one."""

    tree: Tree
    whats: tuple[str, ...] = ()
    doubts: tuple[str, ...] = ()

    def then(self, tree: Tree, what: str, doubt: str | None = None) -> "Step":
        if tree.id == self.tree.id:
            return self
        return Step(tree, (*self.whats, what), (*self.doubts, *filter(None, [doubt])))

    @property
    def summary(self) -> str:
        first, *rest = list(dict.fromkeys(self.whats))[:5]
        done = "; ".join([first, *(what[:1].lower() + what[1:] for what in rest)])
        return ". ".join([done, *list(dict.fromkeys(self.doubts))[:3]])


def until_green(task: Task, advance: Callable[[Step, Trial], Step], most: int) -> tuple[Step, bool]:
    """One fix can uncover the next failure. Ends when the command passes or nothing is new."""
    step, seen = Step(task.red), {task.red.id}
    for _ in range(most):
        after = advance(step, task.run(step.tree))
        if after.tree.id in seen:
            break
        step = after
        seen.add(step.tree.id)
        if any(is_manifest(p) and not is_lock_file(p) for p in task.red.changed_paths(step.tree)):
            break  # a run could install a package, and the gate has not read the patch yet
        if task.run(step.tree).is_green:
            return step, True
    return step, False


def output_of(run: Printed) -> str:
    with run.output.open("rb") as file:
        return without_escapes(file.read(_OUTPUT_BYTES).decode(errors="replace"))


def read_diagnostics(tree: Tree, output: str, directory: str) -> list[Diagnostic]:
    """Warnings count only where nothing else is reported."""
    layout, found = index_of(tree).layout, defaultdict(list)
    paths: dict[str, str | None] = {}
    for printed, parts in _parsed(output):
        if printed not in paths:
            paths[printed] = layout.resolve(printed, [f"{directory}/"], directory)
        if path := paths[printed]:
            severity = _SEVERITY.match(parts["rest"])
            message = parts["rest"][severity.end() if severity else 0 :].rstrip()
            code = _CODE.search(message)
            place = int(parts["line"]), int(parts.get("column") or 0)
            one = Diagnostic(path, *place, (code[1] or code[2]) if code else "", message)
            found[severity[1] if severity else "error"].append(one)
    return list(dict.fromkeys(found["error"] or found["warning"]))[:_MAX_DIAGNOSTICS]


def _parsed(output: str) -> Iterator[tuple[str, dict[str, str]]]:
    lines, heading = [line[:_MAX_LINE] for line in output.splitlines()], ""
    placed = {at - up for at, line in enumerate(lines) if _PLACE.search(line) for up in (0, 1)}
    for at, line in enumerate(lines):
        text = "\n".join(lines[at : at + 4]) if at in placed else ""
        if text and (found := next(filter(None, (s.match(text) for s in _SHAPES)), None)):
            yield found.groupdict().get("path") or heading, found.groupdict()
        elif line[:1].strip():
            heading = line.rstrip(": ")


def source_of(task: Task, tree: Tree, path: str) -> Source:
    index = index_of(tree)
    text = _text(tree.read(path) or b"")
    before = index_of(task.baseline).text(path) if task.baseline else ""
    return Source(path, text, syntax_tree(path, text), index, before)


def remedied(
    task: Task, step: Step, diagnostics: Iterable[Diagnostic], remedy: Remedy, *, bold: bool
) -> Step:
    """Fixes in doubt are left out, unless `bold`. Generated and vendored files are left alone."""
    by_path = defaultdict(list)
    for diagnostic in diagnostics:
        by_path[diagnostic.path].append(diagnostic)
    tree, index = step.tree, index_of(step.tree)
    editable = index.texts(by_path).keys() - index.foreign(by_path).keys()
    for path in sorted(editable):
        source = source_of(task, tree, path)
        fixes = [fix for fix in remedy(source, by_path[path]) if bold or not fix.doubt]
        step = with_fixes(step, source, fixes)
    return step


def with_fixes(step: Step, source: Source, fixes: Sequence[Fix]) -> Step:
    """The file keeps its encoding and its line endings."""
    taken = [fixes[number] for number in apart(fix.parts for fix in fixes)]
    text = replaced(source.text, (part for fix in taken for part in fix.parts))
    if text == source.text:
        return step
    old = step.tree.read(source.path) or b""
    new = text.encode(errors="surrogateescape")
    new = _BOM * old.startswith(_BOM) + (new.replace(b"\n", b"\r\n") if _is_crlf(old) else new)
    return replace(
        step,
        tree=step.tree.with_files({source.path: new}),
        whats=(*step.whats, *(fix.what for fix in taken)),
        doubts=(*step.doubts, *(fix.doubt for fix in taken if fix.doubt)),
    )


def _is_crlf(content: bytes) -> bool:
    return content.count(b"\r\n") == content.count(b"\n") > 0


def _text(content: bytes) -> str:
    content = content.replace(b"\r\n", b"\n") if _is_crlf(content) else content
    return content.removeprefix(_BOM).decode(errors="surrogateescape")
