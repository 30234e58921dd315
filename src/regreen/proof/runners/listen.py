"""Making a command report its tests, and reading the report."""

import os
import re
import shlex
import threading
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from functools import cache, cached_property, partial
from operator import itemgetter
from pathlib import Path

from regreen import shell
from regreen.ecosystems.format import pattern
from regreen.ecosystems.roles import listed
from regreen.ecosystems.runner import (
    Case,
    Hook,
    Outcome,
    Place,
    Runner,
    Variable,
    find_start,
    runners,
    wrappers,
)
from regreen.errors import InputError
from regreen.evidence import Command
from regreen.logs import count_tests, read_junit
from regreen.proof.runners.report import Report, merged
from regreen.proof.runners.stacks import Hang, find_hang
from regreen.redact import MASK
from regreen.text import without_escapes
from regreen.workspace import Copy

_MAX_REPORT_BYTES = 256 * 1024**2
_LAST_WORDS = 256 * 1024  # bytes


class Listener:
    """The hooks and reports of one run, in a folder that the sandbox shares."""

    def __init__(
        self,
        copy: Copy,
        name: str,
        command: Command,
        only: Sequence[Case],
        seconds: float,
        extra: Callable[[Place], Hook] | None = None,
    ) -> None:
        """`only` narrows the run where the runner allows it; the report says what did run."""
        folder, tree = copy.reports / name, copy.tree
        folder.mkdir()
        self._copy = copy
        where = (copy.root, tree.repository.root, command.directory)
        self._place = Place(*where, tree.entries, folder, tree.read, seconds)
        self._pipes: dict[str, bytearray] = {}
        variables: dict[Variable, None] = {}
        for runner in runners():
            if runner.listen:
                own = [_as_wanted(case) for case in only if case.runner == runner.name]
                hook = runner.listen(self._place, own)
                variables |= dict.fromkeys(hook.variables)
                self._pipes |= {hook.pipe: bytearray()} if hook.pipe else {}
                listed = {f"only-{runner.name}.tsv": _listed(own, copy.root)} if own else {}
                self._write({**hook.files, **listed})
                if hook.rewrite:
                    command = _rewritten(command, runner, *hook.rewrite)
        if extra:
            hook = extra(self._place)
            variables |= dict.fromkeys(hook.variables)
            self._write(hook.files)
        self.command = with_variables(command, list(variables))

    def _write(self, files: Mapping[str, bytes]) -> None:
        for name, content in files.items():
            (self._place.folder / name).parent.mkdir(parents=True, exist_ok=True)
            (self._place.folder / name).write_bytes(content)

    def calls(self) -> bytes:
        """What the extra hook reported."""
        return b"\n".join(map(_read_report, sorted(self._place.folder.glob("*.calls"))))

    @contextmanager
    def listening(self) -> Iterator[None]:
        """A command that starts over gets new pipes, and what it sent before is dropped."""
        with ExitStack() as stack:

            def open_pipes() -> None:
                stack.close()
                for name, content in self._pipes.items():
                    content.clear()
                    (self._place.folder / name).unlink(missing_ok=True)
                    stack.enter_context(_drained(self._place.folder / name, content))

            open_pipes()
            earlier, self._copy.on_restart = self._copy.on_restart, open_pipes
            try:
                yield
            finally:
                self._copy.on_restart = earlier

    def report(self, output: Path) -> Report:
        place = self._place
        piped = (part for pipe in self._pipes.values() for part in pipe.split(b"<?xml")[1:])
        sessions = [_whole(partial(self._junit_cases, b"<?xml" + part)) for part in piped]
        for runner in runners():
            if runner.written:
                for path in sorted(place.folder.glob(f"*.{runner.name}")):
                    read = partial(runner.written, _read_report(path), runner.name, place)
                    sessions.append(_whole(read))
        lines = telling_lines(output)
        # A failed test's own output is shown too, and may quote a runner that it started.
        if all(case.outcome != "failed" for session in sessions for case in session):
            sessions += [list(each.printed(lines, place)) for each in runners() if each.printed]
        if not any(sessions):
            left = _fresh_junit_files(self._copy.path, place.paths)
            sessions = [_whole(partial(self._junit_cases, xml)) for xml in left]
        return Report(merged(sessions), count_tests(lines))

    def hang(self, output: Path) -> Hang | None:
        """For a command that was stopped at its time limit."""
        with output.open("rb") as stream:
            stream.seek(max(0, output.stat().st_size - _LAST_WORDS))
            texts = [stream.read(), *map(_read_report, sorted(self._place.folder.glob("*.stack")))]
        return find_hang(b"\n".join(texts).decode(errors="replace"), self.command, self._place)

    @cached_property
    def _junit_readers(self) -> list[Callable[[str, str, Outcome], Case | None]]:
        return [runner.junit(self._place) for runner in runners() if runner.junit]

    def _junit_cases(self, xml: bytes) -> Iterator[Case]:
        """Each test goes to the first runner that knows it for its own."""
        for test in read_junit(xml).cases:
            outcome: Outcome = "failed" if test.outcome == "error" else test.outcome
            cases = (read(test.classname, test.name, outcome) for read in self._junit_readers)
            yield next(filter(None, cases))


def telling_lines(output: Path) -> list[str]:
    """The lines that a runner may have printed about its tests."""
    with output.open(encoding="utf-8", errors="replace") as stream:
        blocks = iter(lambda: stream.read(1 << 20) + stream.readline(4096), "")
        return [line for block in blocks for line in _telling_in(without_escapes(block))]


def _telling_in(block: str) -> Iterator[str]:
    """A test may print millions of lines, so the loop over them stays out of Python."""
    lines = map(str.rstrip, map(itemgetter(slice(4096)), block.split("\n")))
    return filter(_telling().match, lines)


@cache
def _telling() -> re.Pattern[str]:
    return re.compile(
        "|".join([pattern("totals").pattern, *(r.prints for r in runners() if r.prints)])
    )


def _as_wanted(test: Case) -> Case:
    """Under the name that its runner has for it. With none that would find it, all of its file."""
    is_unnamed = (test.broken and not test.hung) or MASK.search(test.name)
    return replace(test, name="" if is_unnamed else test.title.replace("\t", " "))


def _listed(tests: Sequence[Case], root: Path) -> bytes:
    """For a hook to read: a line for each test, with its file, a tab and its name."""
    rows = (f"{root / test.file if test.file else ''}\t{test.name}\n" for test in tests)
    return "".join(rows).encode(errors="replace")


def with_variables(command: Command, variables: list[Variable]) -> Command:
    names = list(dict.fromkeys(variable.name for variable in variables))
    passing = [wrapper.passes(names) for wrapper in wrappers() if wrapper.passes]
    hooked = command
    for variable in (*variables, *passing):
        values = filter(None, (variable.value, hooked.env.get(variable.name)))
        env = hooked.env | {variable.name: variable.separator.join(values)}
        hooked = replace(hooked, argv=_prefixed(hooked.argv, variable), env=env)
    # Where a path went into the words, records still show the command as it was given.
    return hooked if hooked.argv == command.argv else replace(hooked, script=command.text)


def _rewritten(command: Command, runner: Runner, old: str, new: str) -> Command:
    script = shell.inline_script(command.argv)
    text = shlex.join(command.argv) if script is None else script
    for call in reversed(shell.calls(text)):
        if (start := find_start(call.words)) and start.tool is runner:
            first, last = call.span
            text = text[:first] + re.sub(old, lambda _: new, text[first:last]) + text[last:]
    if script is None:
        return replace(command, argv=tuple(shlex.split(text)))
    argv = tuple(text if word == script else word for word in command.argv)
    return replace(command, argv=argv, script=command.script and text)


def _prefixed(argv: tuple[str, ...], variable: Variable) -> tuple[str, ...]:
    """The command's words, with the value kept in front wherever they set the variable anew."""
    name, prefix = variable.name, variable.value + variable.separator
    script = shell.inline_script(argv)
    if script is None:
        return tuple(re.sub(f"^{name}=", lambda found: found[0] + prefix, w) for w in argv)
    if f"{name}=" not in script:
        return argv
    starts = []
    for call in shell.calls(script):
        starts += [each.start for each in call.assignments if each.name == name]
        if call.words[:1] == ("env",):
            found = re.compile(rf"\s{name}=").finditer(script, *call.span)
            starts += [each.end() for each in found]
    changed = script
    for start in sorted(starts, reverse=True):
        if not re.match(rf"\S*\$\{{?{name}", script[start:]):
            changed = changed[:start] + shlex.quote(prefix) + changed[start:]
    return tuple(changed if word == script else word for word in argv)


@contextmanager
def _drained(path: Path, content: bytearray) -> Iterator[None]:
    """A pipe at `path`: a file would keep only the last of several sessions."""
    os.mkfifo(path)
    ending = os.urandom(16)

    def drain(read: Callable[[int], bytes]) -> None:
        recent = b""
        while ending not in recent:
            chunk = read(65536)
            recent = recent[-len(ending) :] + chunk
            if len(content) < _MAX_REPORT_BYTES:
                content.extend(chunk.replace(ending, b""))

    with path.open("r+b", buffering=0) as pipe:
        reader = threading.Thread(target=drain, args=(pipe.read,), daemon=True)
        reader.start()
        try:
            yield
        finally:
            pipe.write(ending)
            reader.join()


def _whole(read: Callable[[], Iterable[Case]]) -> list[Case]:
    """A report that is cut short or malformed reports nothing."""
    with suppress(ValueError, LookupError, TypeError, RecursionError, InputError):
        return list(read())
    return []


def _fresh_junit_files(root: Path, tracked: Collection[str]) -> Iterator[bytes]:
    """Reports that the run left in its copy. One that came with the source proves nothing."""
    for parent, folders, names in os.walk(root):
        folders[:] = sorted(set(folders).difference(listed("no_reports")))
        for path in (Path(parent, name) for name in sorted(names) if name.endswith(".xml")):
            if str(path.relative_to(root)) not in tracked:
                content = _read_report(path)
                if b"<testsuite" in content[:1024]:
                    yield content


def _read_report(path: Path) -> bytes:
    """The project's code could have put anything at this path."""
    if path.is_symlink() or not path.is_file() or path.stat().st_size > _MAX_REPORT_BYTES:
        return b""
    return path.read_bytes()
