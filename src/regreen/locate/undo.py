"""A change cut into parts that can be put back one by one: hunks, and single lines."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import field
from functools import cached_property

from regreen.ecosystems.language import language_of
from regreen.ecosystems.roles import is_document
from regreen.frozen import frozen
from regreen.locate.located import Located
from regreen.repo.alignment import ALIKE, NAME, Span, align, renamed, similarity, split_lines
from regreen.repo.patch import ChangedFile, Patch, line_numbers, spliced
from regreen.repo.trees import SYMLINK, Entry, Tree
from regreen.source.graph import is_comment
from regreen.source.symbols import decode, definitions, has_syntax_error, innermost

_MAX_LINES, _MAX_LOST, _MAX_PARSED = 200, 3000, 10
_MAX_WIDENED = 12  # lines
_CONTROL = re.compile(rb"[\s}]*(if|elif|else|unless|while|case|when|return|raise|throw)\b")


@frozen
class LineUndo:
    """Lines of a red file, and what goes in their place."""

    path: str
    at: range
    lines: tuple[bytes, ...]
    promise: float = field(default=0, compare=False)  # how likely it is to be the one


@frozen
class FileUndo:
    """A change that has no lines: a file added, deleted, renamed, binary, or of another mode."""

    entries: tuple[tuple[str, Entry | None], ...]
    promise: float = field(default=0, compare=False)


Part = LineUndo | FileUndo


class Undoing:
    def __init__(
        self, older: Tree, red: Tree, files: Sequence[ChangedFile], located: Located
    ) -> None:
        self.red = red
        self._older, self._files, self._located = older, files, located
        self._patch = Patch.between(older, red)
        self._spans = self._patch.spans(files)
        with_lines = [file for file in files if self._spans[file.path]]
        old = older.read_many(file.old_path for file in with_lines)
        self._content = red.read_many(file.path for file in with_lines)
        self._old = {file.path: split_lines(old.get(file.old_path, b"")) for file in with_lines}
        self._new = {path: split_lines(self._content.get(path, b"")) for path in self._old}
        self._scopes: dict[tuple[str, range], dict[bytes, bytes]] = {}

    def tree(self, parts: Iterable[Part]) -> Tree | None:
        """The red tree with these parts put back; None where that is not worth a run."""
        edits = defaultdict(list)
        entries: dict[str, Entry | None] = {}
        for part in parts:
            if isinstance(part, LineUndo):
                edits[part.path].append((part.at, part.lines))
            else:
                entries.update(part.entries)
        files = {path: spliced(self._new[path], own) for path, own in edits.items()}
        for path, content in files.items() if len(files) <= _MAX_PARSED else ():
            if has_syntax_error(path, content) and not self._never_parsed(path):
                return None
        return self.red.with_files(files).with_entries(entries)

    def _never_parsed(self, path: str) -> bool:
        versions = (self._content[path], b"".join(self._old[path]))
        return any(has_syntax_error(path, content) for content in versions)

    def hunks(self, keep_renames: bool = True) -> list[Part]:
        """All of the change. With `keep_renames`, old lines come back under today's names."""
        parts: list[Part] = []
        for file in self._files:
            before, after = self._older.entries.get(file.old_path), self.red.entries.get(file.path)
            by_line = before and after and SYMLINK not in (before.mode, after.mode)
            spans = self._spans[file.path] if by_line and file.path in self._content else []
            for span in spans:
                old = self._old[file.path][span.old.start : span.old.stop]
                names = self._names_at(file.path, span.new) if keep_renames else {}
                parts += self._edits(file.path, span.new, [renamed(line, names) for line in old])
            if (
                not spans
                or file.status == "renamed"
                or (before and after and before.mode != after.mode)
            ):
                whole = {file.path: None, file.old_path: before}
                parts.append(
                    FileUndo(
                        tuple(whole.items()), self._located.nearness(file.path, (0, 0), "") - 1
                    )
                )
        return best_first(parts)

    def pieces(self, parts: Iterable[Part]) -> list[Part]:
        """The same parts, cut into pairs of like lines and the runs between them."""
        pieces: list[Part] = []
        for part in parts:
            if isinstance(part, FileUndo):
                pieces.append(part)
                continue
            for span in align(part.lines, self._new[part.path][part.at.start : part.at.stop]):
                at = range(part.at.start + span.new.start, part.at.start + span.new.stop)
                pieces += self._edits(part.path, at, part.lines[span.old.start : span.old.stop])
        return best_first(pieces)

    def widened(self, parts: Sequence[Part]) -> list[Part]:
        """An old condition or exit above rewritten lines is code that nobody wrote: undo both.

        So is half of a move.
        """
        reshaped = [
            hunk
            for hunk in self.hunks()
            if isinstance(hunk, LineUndo)
            and len(hunk.at) != len(hunk.lines)
            and max(len(hunk.at), len(hunk.lines)) <= _MAX_WIDENED
            and any(_is_within(part, hunk) and _restores_control(part, hunk) for part in parts)
        ]
        whole = [*reshaped, *(p for p in parts if not any(_is_within(p, h) for h in reshaped))]
        return [*whole, *self._other_halves([p for p in whole if isinstance(p, LineUndo)])]

    def _other_halves(self, parts: Sequence[LineUndo]) -> Iterator[LineUndo]:
        """Half of a move, undone alone, would lose the lines or have them twice."""
        paths = {part.path for part in parts}
        hunks = [h for h in self.hunks() if isinstance(h, LineUndo) and h.path in paths]
        taken = [each for each in self.pieces(parts) if isinstance(each, LineUndo)]
        halves = [each for each in taken if not (each.at and each.lines)]
        for piece in self.pieces(hunks) if halves else ():
            if not isinstance(piece, LineUndo) or any(_touch(piece, part) for part in parts):
                continue
            if half := next((h for h in halves if self._is_one_move(h, piece)), None):
                halves.remove(half)
                yield piece

    def _is_one_move(self, one: LineUndo, other: LineUndo) -> bool:
        """Within one definition: lines that went to another may have a purpose there."""
        back, away = (one, other) if one.lines else (other, one)
        if back.path != away.path or back.at or away.lines or len(back.lines) != len(away.at):
            return False
        moved = self._new[away.path][away.at.start : away.at.stop]
        alike = [similarity(*pair) for pair in zip(back.lines, moved, strict=True)]
        known = definitions(away.path, self._content[away.path])
        is_near = innermost(known, max(1, back.at.start)) == innermost(known, away.at.start + 1)
        return is_near and max(alike) == 1 and min(alike) >= ALIKE

    @cached_property
    def single_lines(self) -> list[LineUndo]:
        """One-line edits: what is left of the change once moves and renames are accounted for."""
        added = [(path, n) for path in self._new for span in self._spans[path] for n in span.new]
        removed = [
            (path, span, n) for path in self._old for span in self._spans[path] for n in span.old
        ]
        now = Counter(self._new[path][n].strip() for path, n in added)
        lost = []
        for path, span, n in removed:
            line = self._old[path][n]
            spellings = (
                line,
                renamed(line, self._names_at(path, span.new)),
                renamed(line, self._names),
            )
            if kept := next((text.strip() for text in spellings if now[text.strip()] > 0), None):
                now[kept] -= 1
            elif _is_code(line):
                lost.append((path, span, n))
        novel = [
            (p, n)
            for p, n in added
            if now[self._new[p][n].strip()] > 0 and _is_code(self._new[p][n])
        ]
        novel.sort(key=lambda place: -self._located.nearness(place[0], (place[1] + 1,) * 2, ""))
        found = [
            edit
            for place in novel[:_MAX_LINES]
            for edit in self._replacing(*place, lost[:_MAX_LOST])
        ]
        where = {self._new[path][n].strip(): (path, n) for path, n in added}
        found += [edit for place in lost[:_MAX_LINES] for edit in self._reinserting(*place, where)]
        return sorted(dict.fromkeys(found), key=lambda edit: -edit.promise)

    def _replacing(
        self, path: str, n: int, lost: Sequence[tuple[str, Span, int]]
    ) -> Iterator[LineUndo]:
        """A new line gives way to the lost line most like it, from wherever that was, or goes."""
        line, at = self._new[path][n], range(n, n + 1)
        names = self._names_at(path, at)

        def likeness(place: tuple[str, Span, int]) -> float:
            home, span, number = place
            in_place = home == path and n in span.new
            same_row = in_place and n - span.new.start == number - span.old.start
            return similarity(self._old[home][number], line) + 0.2 * in_place + 0.2 * same_row

        best = max(lost, key=likeness, default=None)
        if best and likeness(best) >= ALIKE:
            old = renamed(self._old[best[0]][best[2]], names)
            yield from self._edits(path, at, [_laid_out_like(line, old)], likeness(best))
        yield from self._edits(path, at, [], -2.5)

    def _reinserting(
        self, path: str, span: Span, n: int, where: dict[bytes, tuple[str, int]]
    ) -> Iterator[LineUndo]:
        """A lost line goes back after the line that it followed, wherever that is now."""
        line, above = self._old[path][n], self._old[path][max(0, n - 1)]
        home, number = path, span.new.start - 1
        if n > span.old.start:
            home, number = where.get(renamed(above, self._names).strip(), ("", 0))
        if home in self._content:
            at = range(number + 1, number + 1)
            if n > span.old.start and line.startswith(_indent(above)):
                line = _indent(self._new[home][number]) + line.removeprefix(_indent(above))
            penalty = -2 if span.new else 0
            yield from self._edits(home, at, [renamed(line, self._names_at(home, at))], penalty)

    def _edits(
        self, path: str, at: range, lines: Sequence[bytes], bonus: float = 0
    ) -> list[LineUndo]:
        """The edit with its promise, unless it changes nothing or reaches into inline tests."""
        current = self._new[path][at.start : at.stop]
        if list(lines) == current or at.start >= self._inline_tests.get(path, at.start + 1):
            return []
        both = [*current, *lines]
        promise = self._located.nearness(path, line_numbers(at), decode(b"".join(both))) + bonus
        promise += 0.5 / len(both) + (0.5 if current and lines else 0)
        is_inert = is_document(path) or not any(map(_is_code, both))
        return [LineUndo(path, at, tuple(lines), promise - 10 * is_inert)]

    @cached_property
    def _inline_tests(self) -> dict[str, int]:
        """Where a source file's own tests begin; by convention they run to the end."""
        return {
            path: content.count(b"\n", 0, found.start())
            for path, content in self._content.items()
            if (language := language_of(path)) and language.inline_tests
            if (found := re.search(language.inline_tests, content))
        }

    @cached_property
    def _renames(self) -> list[tuple[bytes, bytes]]:
        return self._patch.renames(self._files)

    @cached_property
    def _names(self) -> dict[bytes, bytes]:
        return dict(reversed(self._renames))

    def _names_at(self, path: str, at: range) -> dict[bytes, bytes]:
        """The renames that hold in the definition around these lines: the old name is gone."""
        if not self._renames or path not in self._content:
            return {}
        if (path, at) not in self._scopes:
            around = innermost(definitions(path, self._content[path]), at.start + 1)
            fits = around and at.stop <= around.lines[1]
            first, last = around.lines if around and fits else (at.start + 1, at.stop)
            code = filter(_is_code, self._new[path][first - 1 : last])
            used = set(NAME.findall(b"".join(code)))
            gone = [(old, new) for old, new in reversed(self._renames) if old not in used]
            self._scopes[path, at] = dict(sorted(gone, key=lambda swap: swap[1] in used))
        return self._scopes[path, at]


def best_first(parts: Iterable[Part]) -> list[Part]:
    return sorted(parts, key=lambda part: -part.promise)


def _is_within(part: Part, hunk: LineUndo) -> bool:
    if not isinstance(part, LineUndo) or part.path != hunk.path:
        return False
    return hunk.at.start <= part.at.start and part.at.stop <= hunk.at.stop


def _touch(one: LineUndo, other: LineUndo) -> bool:
    is_apart = one.at.stop < other.at.start or other.at.stop < one.at.start
    return one.path == other.path and not is_apart


def _restores_control(part: Part, hunk: LineUndo) -> bool:
    if not isinstance(part, LineUndo):
        return False
    return part.at.stop < hunk.at.stop and any(map(_CONTROL.match, part.lines))


def _is_code(line: bytes) -> bool:
    return bool(line.strip()) and not is_comment(decode(line))


def _indent(line: bytes) -> bytes:
    return line[: len(line) - len(line.lstrip())]


def _laid_out_like(model: bytes, line: bytes) -> bytes:
    return _indent(model) + line.strip() + model[len(model.rstrip()) :]
