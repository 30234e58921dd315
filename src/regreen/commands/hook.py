"""`check` at the two moments when an agent says that it is done: a turn's end, and a commit."""

import hashlib
import os
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from regreen import git
from regreen.commands.check import CheckResult, check
from regreen.errors import InputError
from regreen.evidence import Finding
from regreen.frozen import frozen
from regreen.repo.repository import find_root, open_repository
from regreen.settings import home

_KEPT_SECONDS = 30 * 24 * 3600


@frozen
class Session:
    """What is remembered of one agent's work in one checkout."""

    root: Path
    id: str

    def remembered(self, name: str) -> str | None:
        with suppress(FileNotFoundError):
            return self._file(name).read_text()
        return None

    def remember(self, name: str, text: str) -> None:
        home().mkdir(mode=0o700, parents=True, exist_ok=True)
        self._file(name).parent.mkdir(exist_ok=True)
        self._file(name).write_text(text)

    def _file(self, name: str) -> Path:
        digest = hashlib.sha256(ascii((str(self.root), self.id)).encode()).hexdigest()[:24]
        return home() / "hooks" / f"{digest}.{name}"


def begin(session: Session) -> None:
    """Note where the agent starts, so that what it commits is judged too."""
    with open_repository(session.root) as repository:
        if (head := repository.resolve("HEAD")) and not session.remembered("base"):
            session.remember("base", head)
    for file in home().glob("hooks/*"):
        with suppress(FileNotFoundError):
            if time.time() - file.stat().st_mtime > _KEPT_SECONDS:
                file.unlink()


def at_stop(
    session: Session, start: Path, base: str | None, command: Sequence[str]
) -> CheckResult | None:
    """None where there is nothing to judge: no change, or none since the last that passed."""
    with open_repository(session.root) as repository:
        noted = session.remembered("base")
        base = base or (noted and repository.resolve(noted)) or repository.resolve("HEAD")
        if base is None:
            return None
        before, after = repository.tree(base).id, repository.working_tree().id
    question = ascii((before, after, command))
    if before == after or session.remembered("passed") == question:
        return None
    result = check(start, base=base, command=command)
    if result.outcome == "passed":
        session.remember("passed", question)
    return result


def is_new(session: Session, findings: Sequence[Finding]) -> bool:
    """Whether the agent has yet to be told of these findings. From now on it has been."""
    found = ascii(sorted({(each.constraint, each.path, each.severity) for each in findings}))
    told = session.remembered("told")
    session.remember("told", found)
    return told != found


def at_commit(command: Sequence[str], flags: Mapping[str, object]) -> CheckResult | None:
    """Judges what is staged, and nothing else. None for a first commit: it weakens nothing."""
    if (root := find_root(Path.cwd())) is None:
        raise InputError("this is not a git repository: run the hook in one")
    if git.run(root, "rev-parse", "--verify", "HEAD").exit_code:
        return None
    # With git's own variables: `commit -a` stages into an index of its own.
    written = git.run(None, "write-tree", env=os.environ)
    if written.exit_code:
        raise InputError("git cannot read what is staged: resolve the conflicts first")
    return check(root, command=command, flags=flags, tree=written.stdout.decode().strip())
