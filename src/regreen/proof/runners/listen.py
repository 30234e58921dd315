"""Making a command report its tests. Variables do it, as they reach through any wrapper."""

import json
import os
import re
import shlex
import shutil
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from regreen.errors import InputError
from regreen.evidence import Command
from regreen.proof.runners import printed, written
from regreen.proof.runners.report import Case, Report, Runner, merged
from regreen.workspace import Copy

# pytest expands these in a path. They are set only inside a test, so a nested run writes elsewhere.
_PYTEST_PIPE = "pytest${PYTEST_CURRENT_TEST}${REGREEN_INSIDE_A_RUNNER}"
_PASSED_BY_TOX = "testenv.pass_env+=PYTEST_ADDOPTS,PYTHONPATH,NODE_OPTIONS,GOFLAGS"
_MAX_PIPED_BYTES = 256 * 1024**2
_READERS: dict[Runner, Callable[[bytes, Runner, Path], Iterator[Case]]] = {
    "jest": written.jest_cases,
    "vitest": written.jest_cases,
    "mocha": written.hook_cases,
    "unittest": written.hook_cases,
}


class Listener:
    """The hooks and reports of one run, in a folder that the sandbox shares."""

    def __init__(self, copy: Copy, name: str) -> None:
        self._copy = copy
        self._root = copy.root
        self._folder = copy.reports / name
        self._folder.mkdir()
        self._piped = bytearray()

    def instrumented(self, command: Command, only: Sequence[Case] = ()) -> Command:
        """`only` narrows the run where the runner allows it; the report says what did run."""
        here = Path(__file__).parent
        shutil.copy(here / "node_hook.cjs", self._folder)
        shutil.copy(here / "python_hook.py", self._folder / "sitecustomize.py")
        files = sorted({str(self._root / case.file) for case in only if case.file})
        (self._folder / "only.json").write_text(json.dumps({"files": files}))
        pytest = [f"--junitxml={self._folder / _PYTEST_PIPE}", *_pytest_filter(only)]
        additions = (
            ("PYTEST_ADDOPTS", shlex.join(pytest), " "),
            ("PYTHONPATH", str(self._folder), os.pathsep),
            ("NODE_OPTIONS", f"--require={json.dumps(str(self._folder / 'node_hook.cjs'))}", " "),
            ("GOFLAGS", " ".join(["-test.v=true", *_go_filter(only)]), " "),
            ("TOX_OVERRIDE", _PASSED_BY_TOX, ";"),
        )
        hooked = command
        for name, value, separator in additions:
            joined = separator.join(filter(None, (value, command.env.get(name))))
            argv = _prefixed(hooked, name, value + separator)
            hooked = replace(hooked, argv=argv, env=hooked.env | {name: joined})
        # Where a path went into the words, records still show the command as it was given.
        return hooked if hooked.argv == command.argv else replace(hooked, script=command.text)

    @contextmanager
    def listening(self) -> Iterator[None]:
        """pytest writes to a pipe: a file would keep only the last of several sessions."""
        os.mkfifo(self._folder / _PYTEST_PIPE)
        with (self._folder / _PYTEST_PIPE).open("r+b", buffering=0) as pipe:
            ending = os.urandom(16)
            reader = threading.Thread(target=self._drain, args=(pipe.read, ending), daemon=True)
            reader.start()
            try:
                yield
            finally:
                pipe.write(ending)
                reader.join()

    def _drain(self, read: Callable[[int], bytes], ending: bytes) -> None:
        recent = b""
        while ending not in recent:
            chunk = read(65536)
            recent = recent[-len(ending) :] + chunk
            if len(self._piped) < _MAX_PIPED_BYTES:
                self._piped += chunk.replace(ending, b"")

    def report(self, output: Path, directory: str) -> Report:
        tracked = self._copy.tree.entries
        find_module = written.module_finder(tracked, directory)
        piped = [b"<?xml" + part for part in bytes(self._piped).split(b"<?xml")[1:]]
        sessions = [_whole(partial(written.junit_cases, xml, find_module)) for xml in piped]
        for runner, read in _READERS.items():
            for path in sorted(self._folder.glob(f"*.{runner}")):
                content = written.read_report(path)
                sessions.append(_whole(partial(read, content, runner, self._root)))
        lines = printed.telling_lines(output)
        # A failed test's own output is shown too, and may quote a runner that it started.
        if all(case.outcome != "failed" for session in sessions for case in session):
            sessions += [
                [
                    *printed.go_cases(lines),
                    *printed.cargo_cases(lines),
                    *printed.ctest_cases(lines),
                ],
                [*printed.tap_cases(lines, str(self._copy.tree.repository.root))],
            ]
        if not any(sessions):
            left = written.fresh_junit_files(self._copy.path, tracked)
            sessions = [_whole(partial(written.junit_cases, xml, find_module)) for xml in left]
        return Report(merged(sessions), printed.counted(lines))


def _whole(read: Callable[[], Iterable[Case]]) -> list[Case]:
    """A report that is cut short or malformed reports nothing."""
    with suppress(ValueError, LookupError, TypeError, RecursionError, InputError):
        return list(read())
    return []


def _prefixed(command: Command, name: str, prefix: str) -> tuple[str, ...]:
    """The command's words, with `prefix` kept in front wherever they set the variable anew."""
    if command.script is None:
        return tuple(re.sub(f"^{name}=", lambda found: found[0] + prefix, w) for w in command.argv)
    assignment = re.compile(rf"(?m)(^|^export |^env |&& |; ){name}=(?!\S*\$\{{?{name})")
    script = assignment.sub(lambda found: found[0] + shlex.quote(prefix), command.argv[-1])
    return (*command.argv[:-1], script)


def _pytest_filter(only: Sequence[Case]) -> list[str]:
    tests = [case for case in only if case.runner == "pytest"]
    names = {c.name.split("[")[0].split("::")[-1] or Path(c.scope).name for c in tests}
    return ["-k", " or ".join(sorted(names))] if names and len(names) < 200 else []


def _go_filter(only: Sequence[Case]) -> list[str]:
    names = {case.name.split("/")[0] for case in only if case.runner == "go"}
    return [f"-run=^({'|'.join(sorted(names))})$"] if names and "" not in names else []
