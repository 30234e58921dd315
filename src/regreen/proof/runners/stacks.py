"""Which test a command was in when its time ran out, by the stacks that its processes then gave."""

import re
from dataclasses import replace

from regreen.ecosystems.roles import is_test_path
from regreen.ecosystems.runner import Case, Place, Runner, find_start, runners
from regreen.ecosystems.tasks import Read, followed
from regreen.evidence import Command, Evidence, Failure, Location
from regreen.frozen import frozen

_MOST_FRAMES = 20


@frozen
class Hang:
    test: Case
    frames: tuple[Location, ...]  # the project's own, the innermost first

    def shown_in(self, evidence: Evidence) -> Evidence:
        """The output says only that the command was stopped."""
        test, last = self.test, evidence.total_lines
        stack = [f"  at {frame.path}:{frame.line} {frame.symbol or ''}" for frame in self.frames]
        message = f"{test.name or test.file} hangs: it was still running at the time limit"
        excerpt = "\n".join([message, *map(str.rstrip, stack)])
        failure = Failure(
            test.runner,
            "test",
            message,
            (last, last),
            excerpt,
            f"hang in {test.id}",
            confidence=1.0,
            tests=(test.name,) if test.name else (),
            test_file=test.file,
            frames=self.frames,
        )
        said = f"{message}, at {self.frames[0].path}:{self.frames[0].line}"
        shown = replace(evidence, failures=(failure,), brief=excerpt, observation=said)
        return replace(shown, category="test", retry=False, retry_reason=None, compression=None)


def started_by(command: Command, read: Read) -> list[Runner]:
    starts = (find_start(call.words) for call in followed(read, command.argv, command.directory))
    return [start.tool for start in starts if start and isinstance(start.tool, Runner)]


def find_hang(text: str, command: Command, place: Place) -> Hang | None:
    """A stack that runs through a file of tests. Each is printed with its innermost frame first."""
    named = started_by(command, lambda path: (place.read(path) or b"").decode(errors="replace"))
    for runner in runners():
        if not (form := runner.stack):
            continue
        for stack in re.split(form.heading, text)[1:]:
            if runner in named or (form.mark and re.search(form.mark, stack)):
                frames = [*filter(None, (_own(m, place) for m in re.finditer(form.frame, stack)))]
                if in_tests := [frame for frame in frames if is_test_path(frame.path)]:
                    return Hang(_test(runner, in_tests[-1]), tuple(frames[:_MOST_FRAMES]))
    return None


def _own(frame: re.Match[str], place: Place) -> Location | None:
    path = frame["path"].removeprefix(f"{place.root}/").removeprefix(f"{place.checkout}/")
    file = place.tracked(path)
    return Location(file, int(frame["line"]), frame["symbol"]) if file else None


def _test(runner: Runner, outermost: Location) -> Case:
    """It stands for its file, as the stack does not say what the runner would call it."""
    name = outermost.symbol if (outermost.symbol or "").startswith("test") else ""
    file = outermost.path
    scope = file if runner.written or runner.junit else ""
    return Case(runner.name, scope, name or "", "failed", file, broken=True, hung=True)
